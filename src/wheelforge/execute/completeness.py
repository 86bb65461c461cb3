"""Tells which native parts a wheel lacks, and why.

Many projects carry on when an extension fails to compile, or leave it out for want of a library.
Two things show it: the build's log, and a wheel that the project itself published.
"""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelforge.audit.platforms import parse_platform
from wheelforge.core.errors import PrerequisiteError, WheelforgeError
from wheelforge.core.events import Reporter
from wheelforge.core.findings import Finding
from wheelforge.core.targets import Target
from wheelforge.execute.diagnosis import diagnose
from wheelforge.finish.trim.kinds import installed_path
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.spec import BuildSpec
from wheelforge.resolve.metadata import remote_archive
from wheelforge.sources.downloads import fetch_listed
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.index import project_files

MISSING, LEFT_OUT = "native-part-missing", "native-part-left-out"

_LARGEST_DOWNLOAD = 32 << 20  # from a server that gives out no ranges
_MODULE = re.compile(r"((?:\w+/)*(?!lib\w*\.so)\w+)(?:\.(?:cpython-[\w-]+|abi3[\w-]*))?\.so")
_LIBRARY = re.compile(r"(?:\w+/)*lib(?!.*\.(?:cpython-|abi3))[\w+.-]+\.so[\d.]*")
# Modules for the project's own tests, and mypyc's helpers, whose names hold a hash.
_NOT_FOR_USERS = re.compile(r"(?:^|[._/])(?:tests?|testing)(?:[._/]|$)|\._test|__mypyc$")
_FOR_SOME_CPUS = re.compile(
    r"(?i)(?:^|[._])(?:avx\w*|s?sse[\d_]*|aesni|shani|p?clmul|fma3?|x86\w*|amd64|neon|sve2?|pmull"
    r"|aarch64|arm(?:64|v\d\w*)|cuda\w*|rocm)(?:[._]|$)"
)
_IN_A_SOURCE = re.compile(r"\.(?:c|cc|cpp|cxx|h|hpp|pyx|pxd):\d+:\d+: ")


def published_parts(spec: BuildSpec, fetcher: Fetcher) -> list[str]:
    """The native parts of this release's nearest published wheel. Raises if it cannot be read."""
    project = spec.body.source.pypi
    # A project on this machine may share its name with a stranger's, or be a secret.
    if not project or spec.checkout:
        return []
    files = project_files(project, fetcher, Reporter())
    ranked = [
        (rank, file.name, file)
        for file in files
        if file.is_wheel and Version(file.version) == Version(spec.version)
        for tag in parse_wheel_filename(file.name)[3]
        if (rank := _distance(tag, spec.target))
    ]
    if not ranked:
        return []
    parts = native_parts(_members(min(ranked, key=lambda each: each[:2])[2], fetcher))
    return [part for part in parts if not _FOR_SOME_CPUS.search(part)]


def native_parts(members: Collection[str]) -> list[str]:
    """Extension modules by their dotted names, and the package's own libraries by their paths."""
    names = sorted(map(installed_path, members))
    modules = (match[1].replace("/", ".") for match in map(_MODULE.fullmatch, names) if match)
    parts = [*modules, *filter(_LIBRARY.fullmatch, names)]
    return [part for part in dict.fromkeys(parts) if not _NOT_FOR_USERS.search(part)]


def missing_parts(
    spec: BuildSpec, members: Collection[str], published: Sequence[str], errors: Mapping[str, str]
) -> Iterator[Finding]:
    """`members` are those of the backend's wheel, and `errors` those that its build survived."""
    own = native_parts(members)
    failed = {
        name: error
        for name, error in errors.items()
        if name and not _NOT_FOR_USERS.search(name) and not _is_among(name, own)
    }
    if not (own or failed) and _IN_A_SOURCE.search(errors.get("", "")):
        failed[spec.name] = errors[""]  # before setuptools was asked, or without it
    # Where the wheel has native code, a library may have been linked in or vendored instead.
    absent = [part for part in published if part not in own and not (own and _is_library(part))]
    for part in absent if published else failed:
        error = next((said for name, said in failed.items() if _is_among(name, [part])), "")
        if error:
            message = f"It failed to compile, and the build went on: {error}"
            yield _missing(spec, part, message, error)
        elif spec.body.audit.expect or (spec.local_version and spec.features):
            yield Finding(LEFT_OUT, "note", part, "Published wheels have it; the recipe does not.")
        else:
            hint = next(iter(failed.values()), errors.get("", ""))
            cause = f"Its log says: {hint}" if hint else "Its log shows no error."
            message = f"Published wheels have it, and the build left it out. {cause}"
            yield _missing(spec, part, message, hint, may_be_meant=True)


def _missing(
    spec: BuildSpec, part: str, message: str, error: str, *, may_be_meant: bool = False
) -> Finding:
    log = f"`wheelforge logs {spec.name} --abi {spec.target.abi.name}`"
    finding = Finding(MISSING, "warning", part, message, f"See why with {log}.")
    if known := diagnose([error], spec):
        return replace(finding, remedy=f"{known[0].message} {known[0].remedy}")
    if may_be_meant and spec.origin == "recipe":
        meant = "If that is meant, name the modules that it must have in the recipe's audit.expect."
        return replace(finding, remedy=f"{finding.remedy} {meant}")
    return finding


def _is_among(extension: str, parts: Sequence[str]) -> bool:
    """setuptools names an extension without the package that `ext_package` puts it in."""
    stems = (part.removesuffix(".so").replace("/", ".") for part in parts)
    return any(f".{stem}".endswith(f".{extension}") for stem in stems)


def _is_library(part: str) -> bool:
    return posixpath.basename(part).startswith("lib") and bool(_LIBRARY.fullmatch(part))


def _distance(tag: Tag, target: Target) -> tuple[bool, ...] | None:
    """None for a wheel of another system, which has modules of its own."""
    platform = parse_platform(tag.platform)
    if not (platform and tag.interpreter.startswith(("cp", "py"))):
        return None
    other_python = tag.abi not in (target.python_tag, "abi3", "none")
    other_cpu = platform.machine != target.abi.machine
    return other_cpu, platform.libc != "glibc", other_python, platform.machine != "aarch64"


def _members(file: IndexFile, fetcher: Fetcher) -> list[str]:
    if archive := remote_archive(file, fetcher.network):
        return archive.namelist()
    if (file.size or 0) > _LARGEST_DOWNLOAD:
        raise PrerequisiteError(f"{file.name} is too large to download for a comparison.")
    try:
        with zipfile.ZipFile(fetch_listed(fetcher, file, Reporter())[0]) as archive:
            return archive.namelist()
    except zipfile.BadZipFile as error:
        raise WheelforgeError(f"{file.name} cannot be read: {error}.") from None

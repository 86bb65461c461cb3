"""One SBOM and one file of licence notices for all that a bundle holds."""

from __future__ import annotations

import contextlib
import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from wheelforge.buildenv.provision import InstalledPython, Provisioner
from wheelforge.core.hashing import hash_file
from wheelforge.execute.components import describe_source
from wheelforge.finish.sbom.component import Component
from wheelforge.finish.sbom.cyclonedx import read_sbom, render_sbom
from wheelforge.finish.sbom.licenses import license_text, read_metadata, stated_licenses
from wheelforge.finish.sbom.notices import render_notices
from wheelforge.finish.sbom.wheel import SBOM_NAME
from wheelforge.finish.trim.kinds import is_license
from wheelforge.plan.spec import BuildSpec, TargetPython
from wheelforge.system.atomic import write_text

SBOM_FILE, NOTICES_FILE = "sbom.cdx.json", "NOTICES.txt"

_VENDORED = re.compile(r"[^/]+\.libs/([^/]+?)(?:-[0-9a-f]{8})*(\.so[^/]*)")
_NOT_PROSE = (".json", ".xml", ".yaml", ".yml", ".csv", ".js", ".h", ".c", ".png", ".svg", ".gz")


def write_sbom_and_notices(
    site: Path,
    out: Path,
    name: str,
    *,
    runtime: Sequence[Component] = (),
    wheel_hashes: Mapping[str, str] | None = None,
) -> list[str]:
    """Describe the packages in `site`, whose RECORDs must be true, and the `runtime` beside them.

    `wheel_hashes` has the SHA-256 of each package's wheel, by its normalised name. Returns the
    names of whatever states no licence at all.
    """
    packages = [_package(each, wheel_hashes or {}) for each in sorted(site.glob("*.dist-info"))]
    parts = (*packages, *runtime)
    write_text(out / SBOM_FILE, render_sbom(Component(name, "", parts=parts), application=True))
    heading = f"{name} holds the following software, under these licences."
    write_text(out / NOTICES_FILE, render_notices(heading, parts, site))
    return [it.name for it in parts if not (it.licenses or it.license_files or it.notice)]


def describe_runtime(
    python: TargetPython,
    installed: InstalledPython,
    shipped: Sequence[Path],
    provisioner: Provisioner,
) -> list[Component]:
    """The target's Python, and the libraries that were linked into it or are `shipped` with it."""
    names = [path.name for path in shipped]
    if isinstance(python, BuildSpec):
        candidates = describe_source(python, provisioner).parts
    else:
        licence = tuple(installed.stdlib.glob("LICENSE.txt"))
        own = Component("cpython", _full_version(installed), ("Python-2.0",), license_files=licence)
        candidates = (own, *_conda_libraries(installed.prefix))
    found = [it for it in candidates if not it.sonames or any(map(it.supplies, names))]
    unexplained = (
        Component(path.name, "", sha256=hash_file(path))
        for path in shipped
        if not path.name.startswith("libpython") and not any(it.supplies(path.name) for it in found)
    )
    return [*found, *unexplained]


def _package(dist_info: Path, wheel_hashes: Mapping[str, str]) -> Component:
    from packageurl import PackageURL

    site, metadata = dist_info.parent, read_metadata(dist_info)
    name, version = canonicalize_name(metadata.get("Name", "")), metadata.get("Version", "")
    with (dist_info / "RECORD").open(encoding="utf-8", newline="") as record:
        files = sorted(row[0] for row in csv.reader(record) if row and (site / row[0]).is_file())
    named = {PurePosixPath(each).name for each in metadata.get_all("License-File", [])}
    texts = [
        site / file
        for file in files
        if (is_license(file) and not file.endswith(_NOT_PROSE))
        or (file.startswith(f"{dist_info.name}/") and PurePosixPath(file).name in named)
    ]
    parts = _listed_parts(dist_info, name)
    return Component(
        name=name,
        version=version,
        licenses=stated_licenses(metadata),
        origin=PackageURL("pypi", None, name, version).to_string(),
        sha256=wheel_hashes.get(name, ""),
        license_files=tuple(texts),
        notice=license_text(metadata),
        parts=(*parts, *_unlisted_libraries(site, files, parts)),
    )


def _listed_parts(dist_info: Path, package: str) -> list[Component]:
    """What the wheel's own SBOMs say, whoever wrote them. Where two agree, ours comes first."""
    parts: dict[tuple[str, str], Component] = {}
    for sbom in sorted(dist_info.glob("sboms/*"), key=lambda it: (it.name != SBOM_NAME, it.name)):
        with contextlib.suppress(ValueError, IsADirectoryError):  # another format
            for part in read_sbom(sbom.read_bytes()):
                parts.setdefault((part.name, part.version), part)
    return [part for part in parts.values() if canonicalize_name(part.name) != package]


def _unlisted_libraries(
    site: Path, files: list[str], parts: list[Component]
) -> Iterator[Component]:
    listed = {file for part in parts for file in part.files}
    for match in filter(None, map(_VENDORED.fullmatch, files)):
        if match[0] not in listed:
            sha256 = hash_file(site / match[0])
            yield Component(match[1] + match[2], "", sha256=sha256, files=(match[0],))


def _full_version(python: InstalledPython) -> str:
    header = python.include / "patchlevel.h"
    text = header.read_text(encoding="utf-8") if header.is_file() else ""
    match = re.search(r'#define PY_VERSION\s+"([^"]+)"', text)
    return match[1] if match else python.version


def _conda_libraries(prefix: Path) -> Iterator[Component]:
    for file in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(file.read_bytes())
        sonames = tuple(it[4:] for it in package["files"] if re.fullmatch(r"lib/[^/]+\.so.*", it))
        if sonames and package["name"] != "python":
            licenses = tuple(filter(None, [package.get("license")]))
            origin = f"pkg:conda/{package['name']}@{package['version']}"
            yield Component(package["name"], package["version"], licenses, origin, sonames=sonames)

"""Finds the modules among a distribution's files, and which of them a test should import."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from wheelforge.core.targets import Target

_FILE = re.compile(r"(?P<stem>\w+)(?:\.pyc?|(?:\.(?P<abi>[\w-]+))?\.so)")
_SUITE = re.compile(r"(?:^|\.)(?:tests|conftest|test\.test_\w+|test\.\w+(?=\.))(?=\.|$)")
_PROGRAM = re.compile(r"(?:^|\.)__main__$|^setup$")


@dataclass(frozen=True)
class Module:
    name: str  # with a leading dot if it is an extension that no import statement can reach
    file: PurePosixPath  # in the site
    distribution: str
    is_extension: bool
    is_main: bool = False  # what users of the distribution import first


@dataclass
class ModuleList:
    modules: list[Module] = field(default_factory=list)  # in the order of their import
    skipped: dict[str, str] = field(default_factory=dict)


def list_modules(
    files: Mapping[str, Collection[PurePosixPath]],
    site: Path,
    target: Target,
    exempt: Mapping[str, str],
) -> ModuleList:
    """`files` holds each distribution's own."""
    listed, roots = ModuleList(), _roots(site)
    for distribution, owned in files.items():
        found: dict[str, Module] = {}
        for file in sorted(owned, key=lambda file: _rank(file, target)):
            if module := _module(file, distribution, site, roots):
                found.setdefault(module.name, module)
        is_suite = all(_SUITE.search(name) for name in found)  # then the tests are the package
        wanted = []
        for name, module in found.items():
            if above := next((each for each in exempt if is_within(name, each)), None):
                listed.skipped[above] = exempt[above]
            elif module.is_extension:
                wanted.append(module)
            elif _PROGRAM.search(name):
                listed.skipped[name] = "it is a program"
            elif not is_suite and (suite := _SUITE.search(name)):
                listed.skipped[name[: suite.end()]] = "it is part of a test suite"
            else:
                wanted.append(module)
        main = _main_names(wanted, distribution)
        listed.modules += [replace(each, is_main=each.name in main) for each in wanted]
    # An extension may count on a library that its Python wrapper loads first.
    listed.modules.sort(key=lambda m: (not m.is_main, _is_leaf_extension(m), m.name.split(".")))
    return listed


def is_within(name: str, package: str) -> bool:
    return f"{name.lstrip('.')}.".startswith(f"{package}.")


def _is_leaf_extension(module: Module) -> bool:
    return module.is_extension and not module.file.name.startswith("__init__.")


def _roots(site: Path) -> list[PurePosixPath]:
    """The folders that .pth files put on the path, and last the site itself."""
    lines = (line.strip() for file in site.glob("*.pth") for line in file.read_bytes().splitlines())
    added = {PurePosixPath(line.decode(errors="replace")) for line in lines}
    return [*sorted((each for each in added if each.parts), reverse=True), PurePosixPath()]


def _rank(file: PurePosixPath, target: Target) -> tuple[bool, bool, PurePosixPath]:
    """Of files with one name, Python takes its own ABI's extension first, and bytecode last."""
    foreign = ".cpython-" in file.name and f".cpython-{target.python_tag[2:]}" not in file.name
    return foreign, file.suffix != ".so", file


def _module(
    file: PurePosixPath, distribution: str, site: Path, roots: Iterable[PurePosixPath]
) -> Module | None:
    if not (named := _FILE.fullmatch(file.name)) or "__pycache__" in file.parts:
        return None
    root = next(root for root in roots if file.is_relative_to(root))
    parts = [*file.relative_to(root).parts[:-1], named["stem"]]
    if parts[-1] == "__init__":
        parts.pop()
    is_extension = file.suffix == ".so"
    if not parts or (is_extension and not _has_init(site / file, parts[-1], bool(named["abi"]))):
        return None
    if all(re.fullmatch(r"\w+", part) for part in parts):
        return Module(".".join(parts), file, distribution, is_extension)
    return Module(f".{'.'.join(parts)}", file, distribution, True) if is_extension else None


def _has_init(file: Path, stem: str, has_abi_suffix: bool) -> bool:
    """Libraries for ctypes are often named like modules, but they make no module."""
    marks = [f"{prefix}_{stem}\0".encode() for prefix in ("PyInit", "PyModExport")]
    if has_abi_suffix or not stem.isascii():
        marks += [b"PyModule_Create2\0", b"PyModuleDef_Init\0"]
    content = file.read_bytes()
    return any(mark in content for mark in marks)


def _main_names(modules: Collection[Module], distribution: str) -> set[str]:
    names = {module.name for module in modules if not module.name.startswith(".")}
    tops = {
        name
        for name in names
        if not any(name.rsplit(".", up)[0] in names for up in range(1, name.count(".") + 1))
    }
    namesakes = {name for name in tops if _plain(name) == _plain(distribution)}
    shallowest = min((name.count(".") for name in tops), default=0)
    tops = {name for name in tops if name.count(".") == shallowest}
    return namesakes or {name for name in tops if not name.startswith("_")} or tops


def _plain(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()

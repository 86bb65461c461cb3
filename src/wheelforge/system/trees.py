"""The files of a user's folder that count as its content."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_NEVER_CONTENT = {".git", ".hg", ".tox", ".nox", "__pycache__", "wheelforge.lock"}
# A folder that holds one of these was made by a tool.
_TOOL_FOLDER_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "wheelforge-index.json")
# setuptools would pack the build machine's binaries from these into the wheel.
_SETUPTOOLS_LEFTOVERS = ("lib.", "temp.", "bdist.")
_USUAL_OUTPUTS = {".": (".whl",), "dist": (".whl", ".tar.gz"), "wheelhouse": (".whl",)}
PLAN_HEADER = '{\n "format": "wheelforge plan"'


def content_files(root: Path) -> Iterator[tuple[str, Path, bool]]:
    """Each file's name below `root`, its path, and whether it is to stay a link.

    Version control, environments, caches and the output of earlier builds are left out. A link
    that leaves `root` stands for what it leads to.
    """
    real, own_output = Path(os.path.realpath(root)), _own_output()

    def walk(
        folder: Path, at: PurePosixPath, above: tuple[Path, ...]
    ) -> Iterator[tuple[str, Path, bool]]:
        for path in sorted(folder.iterdir()):
            name, place = at / path.name, Path(os.path.realpath(path))
            if path.name in _NEVER_CONTENT or path.name.endswith(".egg-info"):
                continue
            if path.is_symlink() and _stays_inside(path, real):
                yield str(name), path, True
            elif place.is_dir():
                circular = any(each.is_relative_to(place) for each in above)
                if not circular and not _is_output_folder(place, name):
                    yield from walk(place, name, (*above, place))
            elif place.is_file() and not _is_output(path, name):
                status = place.stat()
                if (status.st_dev, status.st_ino) not in own_output:
                    yield str(name), place, False

    return walk(real, PurePosixPath(), (real,))


def _stays_inside(link: Path, root: Path) -> bool:
    if not link.is_relative_to(root) or link.readlink().is_absolute():
        return False
    written = os.path.normpath(link.parent.relative_to(root) / link.readlink())
    return Path(written).parts[:1] != ("..",) and Path(os.path.realpath(link)).is_relative_to(root)


def _is_output_folder(folder: Path, name: PurePosixPath) -> bool:
    return (
        any((folder / mark).exists() for mark in _TOOL_FOLDER_MARKS)
        or (str(name.parent) == "build" and name.name.startswith(_SETUPTOOLS_LEFTOVERS))
        or name.name == "second-build"
        or (name.parent.name == "bundle" and (folder / "bundle.json").exists())
    )


def _is_output(file: Path, name: PurePosixPath) -> bool:
    """Known by what lies beside it, since a package may well ship a wheel as data."""
    if name.name.endswith(_USUAL_OUTPUTS.get(str(name.parent), ())):
        return True
    if name.match("symbols/*.symbols.zip") or name.match("tests/*.tests.zip"):
        return True
    if name.name == "verified.toml":
        return file.with_name("recipe.toml").exists()
    wheel = name.name.removesuffix(".provenance.json")
    if wheel.endswith(".whl") and file.with_name(f"{wheel}.provenance.json").exists():
        return not any((each / "__init__.py").exists() for each in file.parents[: len(name.parts)])
    if name.suffix in (".json", ".plan", ""):
        with file.open("rb") as stream:
            return stream.read(len(PLAN_HEADER)) == PLAN_HEADER.encode()
    return False


def _own_output() -> set[tuple[int, int]]:
    """The files that this process prints to, as in `wheelforge build . > build.log`."""
    found = set()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            found.add((status.st_dev, status.st_ino))
    return found

"""Finds the specs that the changes since a git commit can affect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.toolchains import LOCK_FILE, load_toolchain
from wheelforge.catalog.verified import RECORDS_FILE
from wheelforge.core.errors import InputError
from wheelforge.plan.plan import Plan
from wheelforge.plan.spec import BuildSpec, LocalPath
from wheelforge.system.git import changed_files, git
from wheelforge.system.process import CommandError

_CONFIGURATION = ("wheelforge.toml", "pyproject.toml")


def affected(plan: Plan, ref: str, lists: Sequence[Path]) -> list[BuildSpec]:
    """Those with a changed input, and all that depend on one. `lists` bear on all of them."""
    top, files = _changes(ref)
    touched = {folder for file in files for folder in (file, *file.parents)}
    here = Path.cwd().resolve()
    settings = [folder / name for folder in (here, *here.parents) for name in _CONFIGURATION]
    if any(path in files and _configures_us(path) for path in settings) or any(
        path.resolve() in files for path in lists
    ):
        return list(plan.specs)
    found: dict[str, BuildSpec] = {}
    for spec in plan.specs:
        if (
            any(dependency.key in found for dependency in spec.dependencies)
            or any(path.resolve() in touched for path in _inputs(spec, top))
            or _recipe_changed(spec, files, touched)
        ):
            found[spec.key] = spec
    return list(found.values())


def _changes(ref: str) -> tuple[Path, set[Path]]:
    """The checkout, and what changed in it since it left `ref`: committed, uncommitted or new."""
    try:
        top = Path(git(Path.cwd(), "rev-parse", "--show-toplevel").splitlines()[-1]).resolve()
        base = git(top, "merge-base", "--end-of-options", ref, "HEAD").split()[-1]
        changed = changed_files(top, base)
        new = git(top, "ls-files", "--others", "--exclude-standard", "-z").split("\0")
    except CommandError as error:
        raise InputError(
            f"git cannot tell what changed since '{ref}'.",
            "Run this in a checkout, and name a commit that shares history with HEAD. In GitHub "
            "Actions, give actions/checkout `fetch-depth: 0`.",
            detail=error.detail,
        ) from None
    return top, {top / name for name in (*changed, *new) if name}


def _configures_us(path: Path) -> bool:
    return path.name == _CONFIGURATION[0] or (
        path.is_file() and b"tool.wheelforge" in path.read_bytes()
    )


def _recipe_changed(spec: BuildSpec, files: set[Path], touched: set[Path]) -> bool:
    if (
        not spec.recipe_files
        or (folder := spec.recipe_files.snapshot.path.resolve()) not in touched
    ):
        return False
    idle = [folder / RECORDS_FILE]
    idle += (
        []
        if spec.build_files and "README.md" in spec.build_files.digests
        else [folder / "README.md"]
    )
    return any(file.is_relative_to(folder) and file not in idle for file in files)


def _inputs(spec: BuildSpec, top: Path) -> Iterator[Path]:
    addons = [addon.name for addon in load_toolchain(spec.target.os).addons_for(spec.body)]
    # The second is for a wheelforge that was installed from this checkout.
    for toolchains in (bundled("toolchains"), top / "toolchains"):
        if (toolchains / LOCK_FILE).is_file():
            yield from (
                toolchains / name for name in ("common", spec.target.os, *addons, LOCK_FILE)
            )
    for snapshot in spec.snapshots:
        # One that a link leads to lies elsewhere in the checkout.
        places = ((snapshot.path / file.name).resolve() for file in snapshot.files)
        yield from (place for place in places if not place.is_relative_to(snapshot.path))
        if snapshot is not spec.build_files:
            yield snapshot.path
    for value in (spec.python, *spec.features.values()):
        if isinstance(value, LocalPath):
            yield value.path

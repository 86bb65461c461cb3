"""Fetches a build's sources and lays them out, patched."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.catalog.source import Source
from wheelforge.core.errors import WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.formats.archive import unpack
from wheelforge.plan.spec import BuildSpec
from wheelforge.sources.downloads import fetch_archive
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.git import fetch_commit
from wheelforge.store.store import Facts
from wheelforge.system.atomic import remove
from wheelforge.system.process import CommandError, run
from wheelforge.system.trees import copy_content

_LICENSE_NAMES = ["LICEN[CS]E*", "COPYING*", "COPYRIGHT*", "NOTICE*"]


@dataclass(frozen=True)
class FetchedSource:
    source: Source
    path: Path  # an archive or a folder
    pristine: bool = True  # a user's folder may hold leftovers of other builds


def fetch_sources(
    spec: BuildSpec, fetcher: Fetcher, reporter: Reporter
) -> tuple[FetchedSource, Mapping[str, FetchedSource]]:
    """The main source and the extra ones."""

    def fetch(source: Source) -> FetchedSource:
        if source.path:
            return FetchedSource(
                source, (spec.recipe_folder or Path()) / source.path, pristine=False
            )
        if source.git:
            return FetchedSource(source, fetch_commit(fetcher, source, reporter))
        archive = fetch_archive(fetcher, source, spec.version, reporter)
        return FetchedSource(source, _excerpt(archive, source, fetcher) if source.only else archive)

    main = spec.body.source
    return (
        FetchedSource(main, spec.checkout.path, pristine=False) if spec.checkout else fetch(main),
        {name: fetch(source) for name, source in spec.body.extra_sources.items()},
    )


def _excerpt(archive: Path, source: Source, fetcher: Fetcher) -> Path:
    """Kept, since finding a few folders in a large archive takes as long as unpacking it."""

    def extract(folder: Path) -> Facts:
        unpack(archive, folder / "tree", strip=source.strip, only=source.only)
        return {"label": f"part of {archive.name}"}

    key = hash_value([source.sha256, source.strip, source.only])
    return fetcher.store.ensure("downloads", key, extract).path / "tree"


def lay_out(fetched: FetchedSource, tree: Path, recipe_folder: Path | None, patch: Path) -> None:
    remove(tree)
    if fetched.path.is_file():
        unpack(fetched.path, tree, strip=fetched.source.strip, only=fetched.source.only)
    elif fetched.pristine:
        shutil.copytree(fetched.path, tree, symlinks=True)
    else:
        copy_content(fetched.path, tree)
    for name in fetched.source.patches:
        assert recipe_folder
        _apply(patch, recipe_folder / name, tree)


def find_licenses(tree: Path, patterns: Sequence[str] = ()) -> list[Path]:
    found = (file for pattern in patterns or _LICENSE_NAMES for file in tree.glob(pattern))
    return sorted(file for file in found if file.is_file())


def _apply(program: Path, patch: Path, tree: Path) -> None:
    options = ["--strip=1", "--forward", "--batch", "--no-backup-if-mismatch", "--reject-file=-"]
    try:
        run([program, *options, "--input", patch], cwd=tree)
    except CommandError as error:
        raise WorkError(
            f"The patch {patch} does not apply.",
            "Make it again against this version of the sources, with a/ and b/ path prefixes, "
            "or limit it to the versions it fits with a [[when]] block.",
            detail=error.detail,
        ) from error

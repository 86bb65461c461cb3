"""Fetches a build's sources and lays them out, patched."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.catalog.source import Source
from wheelforge.core.errors import InputError, WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.formats.archive import unpack
from wheelforge.plan.spec import BuildSpec
from wheelforge.sources.downloads import fetch_archive
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.git import fetch_commit
from wheelforge.store.store import Facts, Store
from wheelforge.system.atomic import remove
from wheelforge.system.process import CommandError, run
from wheelforge.system.snapshots import Snapshot, restore
from wheelforge.system.text import read_text

_LICENSE_NAMES = ["LICEN[CS]E*", "COPYING*", "COPYRIGHT*", "NOTICE*"]


@dataclass(frozen=True)
class FetchedSource:
    source: Source
    content: Path | Snapshot  # an archive, a folder in the store, or the user's own files


def fetch_sources(
    spec: BuildSpec, fetcher: Fetcher, reporter: Reporter
) -> tuple[FetchedSource, Mapping[str, FetchedSource]]:
    """The main source and the extra ones."""

    def fetch(source: Source) -> FetchedSource:
        if source.path:
            return FetchedSource(source, spec.sources[source.path])
        if source.git:
            return FetchedSource(source, fetch_commit(fetcher, source, reporter))
        archive = fetch_archive(fetcher, source, spec.version, reporter)
        return FetchedSource(source, _excerpt(archive, source, fetcher) if source.only else archive)

    main = spec.body.source
    return (
        FetchedSource(main, spec.checkout) if spec.checkout else fetch(main),
        {name: fetch(source) for name, source in spec.body.extra_sources.items()},
    )


def _excerpt(archive: Path, source: Source, fetcher: Fetcher) -> Path:
    """Kept, since finding a few folders in a large archive takes as long as unpacking it."""

    def extract(folder: Path) -> Facts:
        unpack(archive, folder / "tree", strip=source.strip, only=source.only)
        return {"label": f"part of {archive.name}"}

    key = hash_value([source.sha256, source.strip, source.only])
    return fetcher.store.ensure("downloads", key, extract).path / "tree"


def lay_out(
    fetched: FetchedSource,
    tree: Path,
    spec: BuildSpec,
    store: Store,
    patch: Path,
    series: Path | None = None,
) -> None:
    """`series` is a source in quilt's layout, whose patches go before the recipe's."""
    source, content = fetched.source, fetched.content
    remove(tree)
    with tempfile.TemporaryDirectory(dir=store.folder("tmp")) as temporary:
        if isinstance(content, Snapshot) and content.is_file:
            restore(content, archive := Path(temporary, content.path.name), store.snapshots)
            content = archive
        if isinstance(content, Snapshot):
            restore(content, tree, store.snapshots)
        elif content.is_file():
            unpack(content, tree, strip=source.strip, only=source.only)
        else:
            shutil.copytree(content, tree, symlinks=True)
        for file in _listed_patches(series) if series else ():
            _apply(patch, file, tree, file)
        if source.patches and spec.build_files:
            restore(spec.build_files, recipe := Path(temporary, "recipe"), store.snapshots)
            for name in source.patches:
                _apply(patch, recipe / name, tree, spec.build_files.path / name)


def find_licenses(tree: Path, patterns: Sequence[str] = ()) -> list[Path]:
    found = (file for pattern in patterns or _LICENSE_NAMES for file in tree.glob(pattern))
    return sorted(file for file in found if file.is_file())


def _listed_patches(tree: Path) -> list[Path]:
    listing = tree / "patches" / "series"
    if not listing.is_file():
        raise InputError(
            f"The extra source '{tree.name}' has no patches/series.",
            "Let patch-series name a source in quilt's layout, such as Debian's .debian.tar.xz.",
        )
    lines = (line.partition("#")[0].split() for line in read_text(listing).splitlines())
    return [listing.parent / words[0] for words in lines if words]


def _apply(program: Path, patch: Path, tree: Path, original: Path) -> None:
    options = ["--strip=1", "--forward", "--batch", "--no-backup-if-mismatch", "--reject-file=-"]
    try:
        run([program, *options, "--input", patch], cwd=tree)
    except CommandError as error:
        raise WorkError(
            f"The patch {original} does not apply.",
            "Make it again against this version of the sources, with a/ and b/ path prefixes, "
            "or limit it to the versions it fits with a [[when]] block.",
            detail=error.detail,
        ) from error

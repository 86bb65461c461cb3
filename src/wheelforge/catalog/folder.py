"""The files beside a recipe, and which of them a build is given."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wheelforge.catalog.schema import Body, RecipeFile
from wheelforge.system.snapshots import Snapshot, take_snapshot

RECIPE_FILE = "recipe.toml"
DESCRIPTIONS = (RECIPE_FILE, "README.md")


@dataclass(frozen=True)
class RecipeFolder:
    snapshot: Snapshot
    withheld: frozenset[str]  # tests, model scripts, descriptions and patches that nothing names

    def given_to(self, body: Body) -> Snapshot:
        """What that build can read, and so what its key covers."""
        sources = (body.source, *body.extra_sources.values())
        applied = {Path(patch).as_posix() for source in sources for patch in source.patches}
        return self.snapshot.only(lambda name: name in applied or name not in self.withheld)


def read_folder(folder: Path, recipe: RecipeFile, objects: Path | None) -> RecipeFolder:
    snapshot = take_snapshot(folder, objects)
    tests = [
        name for each in recipe.layers for name in (each.test.script, *each.test.files) if name
    ]
    patches = [patch for source in recipe.source_changes for patch in source.patches]
    apart = [*DESCRIPTIONS, *tests, *patches, *(recipe.model.all_files if recipe.model else ())]
    names = [file.name for file in snapshot.files if file.kind != "link"]
    others = [name for name in names if not _is_among(name, [*apart, *recipe.source_paths])]
    said = b"\n".join(
        [
            *((folder / name).read_bytes() for name in others if not name.endswith(".patch")),
            *(pattern.encode() for pattern in recipe.package.license_files),
            *(each.build.model_dump_json(exclude_defaults=True).encode() for each in recipe.layers),
        ]
    )
    unnamed = [each for each in apart if not _is_named(PurePosixPath(each), said)]
    withheld = {name for name in names if _is_among(name, unnamed)}
    return RecipeFolder(snapshot, frozenset(withheld))


def _is_among(name: str, places: list[str]) -> bool:
    return any(map(PurePosixPath(name).is_relative_to, places))


def _is_named(file: PurePosixPath, text: bytes) -> bool:
    ways = [file.name, *(["*.patch", '".patch"', "'.patch'"] if file.suffix == ".patch" else [])]
    return any(way.encode() in text for way in ways)

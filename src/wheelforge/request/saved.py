"""A plan as a file: the format that `plan --save` writes and `build --plan` reads."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Literal

import pydantic

from wheelforge.catalog.lock import Lock, LockedCondaEnv
from wheelforge.catalog.schema import Body, Package
from wheelforge.catalog.toolchains import OfficialPython
from wheelforge.catalog.values import AbiName, PythonVersion, VersionText
from wheelforge.core.errors import InputError
from wheelforge.plan.indexes import IndexFile, PackageIndexes
from wheelforge.plan.packages import Origin
from wheelforge.system.atomic import write_text
from wheelforge.system.git import GitState
from wheelforge.system.snapshots import SnapshotFile
from wheelforge.system.text import read_text

FORMAT, SCHEMA = "wheelforge plan", 1
REPLAN_REMEDY = "Save the plan again with `wheelforge plan --save`."


class _Saved(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)


class SavedPlace(_Saved):
    """Where a file or folder was, in each way that it may be found again."""

    path: str
    relative: str | None = None  # to the folder that the command ran in
    bundled: str | None = None  # the name of a recipe that comes with wheelforge


class SavedSnapshot(_Saved):
    place: SavedPlace
    files: tuple[SnapshotFile, ...]
    checkout: GitState | None = None


class SavedPath(_Saved):
    place: SavedPlace
    digest: str


class SavedRecipe(_Saved):
    snapshot: int
    withheld: list[str]
    keeps_records: bool


class SavedPython(_Saved):
    """Exactly one of these."""

    conda: LockedCondaEnv | None = None
    official: OfficialPython | None = None
    prefix: SavedPath | None = None
    build: int | None = None


class SavedBuild(_Saved):
    """Numbers are places in the plan's lists. A build refers only to earlier ones."""

    key: str
    package: Package
    version: VersionText
    local_version: str | None
    target: int
    toolchain: str
    body: Body
    features: dict[str, bool | str | SavedPath]
    lacks: tuple[str, ...]
    recipe: SavedRecipe | None
    recipe_hash: str
    checkout: int | None
    sources: dict[str, int]
    python: SavedPython | None
    libraries: list[int]
    wheels: list[int]
    shares_libraries: bool
    tested_after: list[int]
    on_demand: bool  # a Python, or one of its libraries, that only a bundle's test needs


class SavedPackage(_Saved):
    name: str
    version: VersionText
    origin: Origin
    reason: str
    file: IndexFile | None
    cpu_minutes: float | None
    lacks: tuple[str, ...]
    requires: list[str]
    needed_by: list[str]
    declared: list[str] | None


class SavedTarget(_Saved):
    abi: AbiName
    python: PythonVersion
    api: int | None
    toolchain: str | None
    interpreter: SavedPython | None
    tree: list[SavedPackage] | None


class SavedPlan(_Saved):
    format: Literal["wheelforge plan"]
    schema_: Literal[1] = pydantic.Field(alias="schema")
    wheelforge: str
    targets: list[SavedTarget]
    builds: list[SavedBuild]
    snapshots: list[SavedSnapshot]
    indexes: PackageIndexes  # without credentials
    credentials_in: list[SavedPlace]  # the requirements files that hold those
    omitted: list[str]
    lock: Lock | None


def write_plan(saved: SavedPlan, path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Name the file to save the plan in.")
    document = saved.model_dump(mode="json", by_alias=True, exclude_unset=True)
    write_text(path, json.dumps(document, indent=1) + "\n")


def read_plan(path: Path) -> SavedPlan:
    remedy = (
        "Name a file that `wheelforge plan --save` wrote; what --json prints is only a summary."
    )
    text = read_text(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a whole JSON file.", remedy, detail=str(error)) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved plan.", remedy)
    if isinstance(schema := document.get("schema"), int) and schema > SCHEMA:
        message = f"{path}: schema {schema} is newer than this wheelforge, which reads {SCHEMA}."
        raise InputError(message, "Upgrade wheelforge.")
    try:
        return SavedPlan.model_validate(document)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} is damaged at {where}: {first['msg']}.", REPLAN_REMEDY) from None

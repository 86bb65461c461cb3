"""How the steps of each package's compile were spread over its time, in an earlier build."""

from __future__ import annotations

from collections.abc import Iterable
from operator import eq
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt

from wheelforge.catalog.documents import Table, load_document
from wheelforge.system.atomic import write_text

TIMELINES_FILE = "timelines.toml"


class Timeline(Table):
    job_seconds: PositiveInt  # from the first step to the end of the build, times its jobs
    steps_left: list[int] = Field(min_length=2)  # at even intervals of that time


class _TimelinesFile(Table):
    schema_: Literal[1]
    packages: dict[str, Timeline] = Field(default={})


def timeline_key(package: str, abi: str, version: str) -> str:
    return f"{package}@{abi}@{version}"


def nearest_key(wanted: str, known: Iterable[str]) -> str | None:
    """Of the same build; or else of the same package, and if possible the same ABI."""

    def parts_in_common(key: str) -> list[bool]:
        return list(map(eq, key.split("@"), wanted.split("@")))

    return max((key for key in known if parts_in_common(key)[0]), key=parts_in_common, default=None)


def read_timelines(folder: Path) -> dict[str, Timeline]:
    path = folder / TIMELINES_FILE
    return dict(load_document(path, _TimelinesFile).packages) if path.is_file() else {}


def write_timelines(folder: Path, timelines: dict[str, Timeline]) -> None:
    import tomlkit

    tables = {name: timelines[name].model_dump(by_alias=True) for name in sorted(timelines)}
    text = tomlkit.dumps({"schema": 1, "packages": tables})
    write_text(folder / TIMELINES_FILE, f"# Written by wheelforge, to tell the time left.\n{text}")

"""Converts a model to the form that its runtime loads best, and quantises it."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.release.model.harness import run_on_build_machine
from wheelforge.release.model.runtime import find_runtime
from wheelforge.request.options import Options
from wheelforge.sources.fetcher import Fetcher
from wheelforge.system.atomic import copy_file
from wheelforge.system.http import Network
from wheelforge.system.machine import require_build_machine


@dataclass(frozen=True)
class PreparedModel:
    model: Path
    files: Sequence[Path]  # all that was written, the model first
    runtime: str
    quantize: str | None
    size: int
    original_size: int  # with its external data
    difference: float | None  # from the original's answer, if both could be run and compared


def prepare_model(
    model: Path,
    out: Path,
    options: Options,
    reporter: Reporter,
    *,
    quantize: str | None = None,
    calibration: Path | None = None,
    requirement: str | None = None,
) -> PreparedModel:
    if calibration and quantize != "int8":
        raise InputError("--calibration is for int8 only.", "Add --quantize int8, or leave it out.")
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is not a folder.", "Name a folder.")
    runtime = find_runtime(model, Catalog(options.catalog), requirement)
    if not runtime.scripts.prepare:
        raise InputError(
            f"{runtime.name} has no tools that prepare a {model.suffix} model.",
            "Quantise it where it is exported. `wheelforge model check` runs it as it is.",
        )
    require_build_machine()
    request = {
        "step": "prepare",
        "model": str(model),
        "quantize": quantize,
        "calibration": calibration and str(calibration),
    }
    with (
        options.open_store() as store,
        tempfile.TemporaryDirectory(dir=store.folder("tmp")) as temporary,
    ):
        fetcher = Fetcher(
            store, Network(options.downloads_folder, options.offline), options.indexes
        )
        work, about = Path(temporary), reporter.about(model.name)
        made = run_on_build_machine(runtime, runtime.recipe_version, request, work, fetcher, about)
        others = sorted({file.name for file in (work / "files").iterdir()} - {made["model"]})
        files = [out / name for name in (made["model"], *others)]
        for file in files:
            copy_file(work / "files" / file.name, file)
    sources = [model, *(model.parent / name for name in made["data"])]
    return PreparedModel(
        model=files[0],
        files=files,
        runtime=made["runtime"],
        quantize=quantize,
        size=files[0].stat().st_size,
        original_size=sum(file.stat().st_size for file in sources),
        difference=made["difference"],
    )

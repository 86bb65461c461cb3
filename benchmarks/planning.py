"""Times `wheelforge plan`. Name one of the two measurements to run it alone.

tree       A large machine-learning tree on an empty cache, beside `uv pip compile`. It fails if
           planning takes more than 3 times as long, or keeps more than 150 MB.
catalogue  Catalogues of 50 and of 500 recipes, each needing up to three others. It fails if the
           larger takes more than 12 times as long.
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from wheelforge.sources.registries import python_indexes

TREE, TREE_RATIO, TREE_BYTES, TREE_ROUNDS = "executorch", 3, 150_000_000, 3
SIZES, WANTED_RATIO, ROUNDS = (50, 500), 12, 5
RECIPE = """schema = 1
package = {{ name = "{name}", version = "1.0" }}
source = {{ pypi = "{name}", sha256 = "{number:064x}" }}
needs.wheels = {needs}
"""


def write_catalog(folder: Path, size: int) -> list[str]:
    chance, names = random.Random(0), [f"package-{number}" for number in range(size)]
    for number, name in enumerate(names):
        needs = chance.sample(names[:number], min(number, 3))
        (folder / name).mkdir()
        (folder / name / "recipe.toml").write_text(
            RECIPE.format(name=name, number=number, needs=needs)
        )
    return names


def planning_seconds(size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "wheelforge", "plan", *write_catalog(Path(folder), size)]
        command += ["--catalog", folder, "--abi", "linux-aarch64"]
        times = []
        for _ in range(ROUNDS):
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
    return min(times)


def catalogue_is_fast() -> bool:
    small, large = map(planning_seconds, SIZES)
    print(f"{SIZES[0]} recipes {small:.2f} s, {SIZES[1]} recipes {large:.2f} s")
    print(f"ratio {large / small:.1f}")
    return large / small <= WANTED_RATIO


class ColdRun(NamedTuple):
    seconds: float
    cpu_seconds: float
    kept: int
    output: str


def cold_run(command: list[str]) -> ColdRun:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "requirements.txt").write_text(TREE)
        cache = Path(folder, "cache")
        env = {**os.environ, "WHEELFORGE_CACHE": str(cache), "UV_CACHE_DIR": str(cache)}
        env |= {"UV_DEFAULT_INDEX": python_indexes()[0]}
        started, used = time.perf_counter(), cpu()
        done = subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.PIPE)
        seconds = time.perf_counter() - started
        kept = sum(file.lstat().st_size for file in cache.rglob("*") if not file.is_dir())
    return ColdRun(seconds, cpu() - used, kept, done.stdout.decode())


def tree_is_fast() -> bool:
    ours = [sys.executable, "-m", "wheelforge", "plan", "-r", "requirements.txt", "--json"]
    ours += ["--abi", "linux-aarch64", "--python", "3.13"]
    theirs = [find_uv_bin(), "pip", "compile", "requirements.txt", "--python-version", "3.13"]
    theirs += ["--python-platform", "aarch64-manylinux_2_28", "--quiet"]
    # In turns, so that both meet the same network and the same load.
    plans, compiles = zip(
        *((cold_run(ours), cold_run(theirs)) for _ in range(TREE_ROUNDS)), strict=True
    )
    print(f"{TREE}: {len(json.loads(plans[0].output)['packages'])} packages")
    medians = []
    for name, runs in (("wheelforge plan", plans), ("uv pip compile", compiles)):
        medians.append(statistics.median(run.seconds for run in runs))
        cpu = statistics.median(run.cpu_seconds for run in runs)
        kept = max(run.kept for run in runs) / 1e6
        print(f"{name}: {medians[-1]:.1f} s, {cpu:.1f} s of CPU, keeps {kept:.0f} MB")
    print(f"ratio {medians[0] / medians[1]:.2f}")
    return medians[0] <= TREE_RATIO * medians[1] and all(run.kept <= TREE_BYTES for run in plans)


def main() -> int:
    measurements = {"tree": tree_is_fast, "catalogue": catalogue_is_fast}
    met = [measurements[name]() for name in sys.argv[1:] or measurements]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

"""Cold caches and timed builds, for the benchmarks beside this file."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wheelforge.core.events import Reporter, StageEnded
from wheelforge.execute.pipeline import run_plan
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store
from wheelforge.system.atomic import link
from wheelforge.tools.reproduce import empty_cache


@dataclass
class Timed:
    seconds: float  # of the whole process
    backends: dict[str, float]  # of each package's own build system
    cpu_seconds: float  # of the whole process
    backend_cpu_seconds: float  # of the last package's build system
    wheel: Path


def planned(package, abi, store):
    return make_plan(Options(specs=[package], abi=[abi]), store, Reporter()).specs[-1]


@contextmanager
def cold_cache(package, abi):
    """It has the machine's downloads, tools, target Python and libraries, and nothing else."""
    with Store() as store:
        plan = make_plan(Options(specs=[package], abi=[abi]), store, Reporter())
        warm = [spec for spec in plan.specs if spec.is_library]
        if not all(store.get("builds", spec.build_key) for spec in warm):
            sys.exit(f"Build {package} for {abi} first, so that what it needs is in the cache.")
        with empty_cache(store) as empty:
            for spec in warm:
                link(empty.path("builds", spec.build_key), store.path("builds", spec.build_key))
            yield empty.root.parent


def timed_build(cache, package, abi, **options):
    """As `wheelforge build --no-test` with these fields of Options, in a process of its own."""
    request = json.dumps({"specs": [package], "abi": [abi], **options})
    environ = {**os.environ, "WHEELFORGE_CACHE": str(cache)}
    started, used = time.perf_counter(), _children_cpu_seconds()
    answer = subprocess.check_output([sys.executable, __file__, request], cwd=cache, env=environ)
    seconds, cpu_seconds = time.perf_counter() - started, _children_cpu_seconds() - used
    backends, backend_cpu_seconds, wheel = json.loads(answer)
    return Timed(seconds, backends, cpu_seconds, backend_cpu_seconds, cache / wheel)


def _children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def _build(request):
    backends = Counter()

    def note(event):
        if isinstance(event, StageEnded) and event.stage.startswith("build"):
            backends[event.subject.split()[0]] += event.seconds

    options = Options(
        **request | {"catalog": list(map(Path, request.get("catalog", ())))}, test=False
    )
    with Store() as store:
        outcomes = run_plan(
            make_plan(options, store, Reporter()), options.settings, store, Reporter(note)
        )
    for error in filter(None, (outcome.error for outcome in outcomes)):
        sys.exit(f"{error.message}\n{error.detail}")
    print(json.dumps([backends, outcomes[-1].cpu_seconds, str(outcomes[-1].wheel)]))


if __name__ == "__main__":
    _build(json.loads(sys.argv[1]))

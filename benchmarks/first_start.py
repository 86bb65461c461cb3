"""The CPU time of an app's first start under qemu: from sources, and from `bundle --compile`.

usage: python benchmarks/first_start.py [APP...]

Each APP is the name of a script in ci/bundle/apps; the default is chart. The time is the emulator's
own, from its start to the script's end. Both sides use the same Python, whose standard library is
already compiled, and the side with sources is spared writing its bytecode.
"""

import sys
import tempfile
from pathlib import Path

from wheelforge import api
from wheelforge.buildenv.provision import Provisioner
from wheelforge.runners.smoke import SmokeTest, run_smoke_test
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store

APPS = Path(__file__).parents[1] / "ci/bundle/apps"
TIMER = "import time\nimport {}\nprint(time.process_time())\n"


def first_start(plan: api.Plan, app: Path, folder: Path, *, compiled: bool) -> float:
    (bundle,) = api.bundle(plan, api.Options(out=folder, test=False), compile=compiled)
    (timer := folder / "timer.py").write_text(TIMER.format(app.stem))
    planned = plan.interpreters[bundle.target]
    test = SmokeTest(
        bundle.target,
        planned.toolchain,
        planned.python,
        wheels=(),
        trees=[bundle.paths["site_packages"]],
        script=timer,
        files=[app],
        timeout=3600,
        import_all=False,
        compile=False,
    )
    with Store() as store:
        verdict = run_smoke_test(
            test, None, Provisioner(Fetcher(store), None, api.Reporter()), None
        )
    if verdict.status != "passed":
        sys.exit(f"{verdict.reason}\n{verdict.output}")
    return float(verdict.output.split()[-1])


def main(names: list[str]) -> None:
    print("| App | From sources | With --compile | Ratio |")
    for app in (APPS / f"{name}.py" for name in names or ["chart"]):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (listing := folder / "requirements.txt").write_text(
                "\n".join(app.read_text().partition("\n")[0].split()[2:])
            )
            plan = api.plan(api.Options(requirements=[listing], abi=["linux-aarch64"]))
            slow, quick = (first_start(plan, app, folder, compiled=it) for it in (False, True))
        print(f"| {app.stem} | {slow:.1f} s | {quick:.1f} s | {quick / slow:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

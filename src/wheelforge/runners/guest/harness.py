"""Runs inside the target's Python: the script, then pytest, then the imports.

It imports little, since the standard library may have been shrunk to what the script uses.
"""

from __future__ import annotations

import os
import site
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
FOLDER = os.path.dirname(HERE)
_WARM_UP, _FEWEST, _MOST, _SECONDS = 2, 5, 200, 3.0


def report(event: str, value: object = None) -> None:
    """Each line is written at once, so that a crash leaves the earlier ones."""
    with open(f"{FOLDER}/report", "ab") as file:
        file.write(ascii((event, value)).encode() + b"\n")


def run_file(path: str, name: str) -> dict[str, Any]:
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = path
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    try:
        exec(code, vars(module))
    except SystemExit as ending:
        if ending.code:
            raise
    return vars(module)


def measure(name: str, call: Callable[[], object]) -> dict[str, Any]:
    import statistics

    times: list[float] = []
    while len(times) < _WARM_UP + _MOST:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if len(times) >= _WARM_UP + _FEWEST and sum(times[_WARM_UP:]) >= _SECONDS:
            break
    low, median, high = statistics.quantiles(times[_WARM_UP:], method="inclusive")
    runs = len(times) - _WARM_UP
    return {"name": name, "first": times[0], "median": median, "spread": high - low, "runs": runs}


def run_script(name: str, *, benchmark: bool) -> None:
    sys.path.insert(0, f"{FOLDER}/test")
    script = sys.argv[0] = f"{FOLDER}/test/{name}"
    defined = run_file(script, "__main__")
    if benchmark:
        cases = {key[6:]: case for key, case in defined.items() if key.startswith("bench_")}
        cases = cases or {name: lambda: run_file(script, "__main__")}
        report("latencies", [measure(key, case) for key, case in cases.items()])
    if f"{FOLDER}/test" in sys.path:
        sys.path.remove(f"{FOLDER}/test")


def run_pytest(arguments: list[str]) -> None:
    options = ["-p", "no:cacheprovider", "-q", "--tb=short", f"--rootdir={FOLDER}/site"]
    if status := __import__("pytest").main([*options, "--pyargs", *arguments]):
        sys.exit(status)


class LibraryCache:
    """Answers `ctypes.util.find_library` as ldconfig would, which an emulated Linux cannot run."""

    def __init__(self, sonames: dict[str, str]) -> None:
        self._sonames = sonames

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "ctypes.util":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_answer(module: Any) -> None:
            load(module)
            module.find_library = self._sonames.get

        spec.loader.exec_module = load_and_answer
        return spec


def main() -> None:
    plan = run_file(f"{HERE}/plan.py", "_wheelforge_plan")["PLAN"]
    # Packages that happen to be installed in the target's Python are not the wheel's requirements.
    theirs = {HERE, *site.getsitepackages()} - set(os.environ["PYTHONPATH"].split(":"))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) not in theirs]
    report("started", sys.version.split()[0])
    site.addsitedir(f"{FOLDER}/site")
    os.environ["PYTHONPATH"] = f"{os.environ['PYTHONPATH']}:{FOLDER}/site".lstrip(":")
    if plan["sonames"]:
        sys.meta_path.insert(0, LibraryCache(plan["sonames"]))
    if plan["modules"]:
        imports = run_file(f"{HERE}/imports.py", "_wheelforge_imports")
        initialized = imports["watch_extensions"]()
    # First, so that the script can watch a package's first import.
    if plan["script"]:
        run_script(plan["script"], benchmark=plan["benchmark"])
    if plan["pytest"] is not None:
        run_pytest(plan["pytest"])
    if plan["modules"]:
        imports["import_all"](plan["modules"], initialized, FOLDER, plan["patience"], report)
    else:
        report("finished")


if __name__ == "__main__":
    this = sys.modules["__main__"]  # the script takes its place, and must not free it
    main()

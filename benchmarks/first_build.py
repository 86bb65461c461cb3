"""Times a first build beside the same by an earlier release, both at once with one job each.

    python benchmarks/first_build.py EARLIER FOLDER [--package NAME] [--abi ABI]

EARLIER is the `wheelforge` program of the other release's own install. Each side starts from an
empty cache in FOLDER, so tools, dependencies and tests count. It exits with 1 unless this release
saves a quarter of the CPU time.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

WANTED_SAVING = 0.25


def first_build(program, folder, package, abi):
    """CPU seconds of the whole process, and the result of each package that it built."""
    folder.mkdir(parents=True)
    command = [*program, "build", package, "--abi", abi, "--jobs", "1", "--json"]
    environ = {**os.environ, "WHEELFORGE_CACHE": str(folder / "cache")}
    with (folder / "result.json").open("w+") as result, (folder / "log.txt").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environ, stdout=result, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"The build failed. See {log.name}.")
        result.seek(0)
        built = {each["name"]: each for each in json.load(result)["packages"]}
    return usage.ru_utime + usage.ru_stime, built


def print_row(label, *cells):
    print(f"{label:28}", *(f"{cell:>10}" for cell in cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("earlier", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--package", default="onnxruntime")
    parser.add_argument("--abi", default="arm64-v8a")
    given = parser.parse_args()
    if given.folder.exists():
        parser.error(f"{given.folder} exists. Name a new folder, so that both caches start empty.")
    programs = {"earlier": [given.earlier.absolute()], "this": [sys.executable, "-m", "wheelforge"]}
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(
                first_build, program, given.folder.resolve() / side, given.package, given.abi
            )
            for side, program in programs.items()
        ]
    totals, results = zip(*(run.result() for run in runs), strict=True)

    print_row("CPU seconds", *programs)
    for name in {**results[1], **results[0]}:
        print_row(name, *(round(each.get(name, {}).get("cpu_seconds") or 0) for each in results))
    print_row("all, with tools", *map(round, totals))
    print_row("bytes of the wheel", *(each[given.package]["size"] for each in results))
    saving = 1 - totals[1] / totals[0]
    print(f"saved: {saving:.1%}")
    return int(saving < WANTED_SAVING)


if __name__ == "__main__":
    sys.exit(main())

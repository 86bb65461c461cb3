"""Times `wheelforge audit` beside `auditwheel show` on one wheel, turn and turn about.

    python benchmarks/audit_speed.py [WHEEL] [--rounds N]

Without a wheel it downloads SciPy's for manylinux aarch64. It exits with 1 unless the audit takes
at most a tenth of auditwheel's time, and under 300 MB.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WANTED_RATIO, MEMORY_LIMIT = 10, 300e6


def measure(command):
    """Wall seconds, CPU seconds and peak resident bytes of one whole process."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} exited with {process.returncode}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return wall, usage.ru_utime + usage.ru_stime, peak


def summarise(results):
    """Other work on the machine only ever adds time, so the best run is the truest."""
    walls, cpus, peaks = zip(*results, strict=True)
    return min(walls), min(cpus), max(peaks)


def default_wheel():
    # In a process of its own, since a child's peak memory starts from its parent's.
    script = "from support.published import published; print(published('scipy'))"
    tests = Path(__file__).parents[1] / "tests"
    return Path(
        subprocess.check_output([sys.executable, "-c", script], cwd=tests, text=True).strip()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("wheel", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    wheel = arguments.wheel or default_wheel()
    runs = {"wheelforge audit": [], "auditwheel show": []}
    with tempfile.TemporaryDirectory() as bytecode:
        # Both run with compiled bytecode, as after `pip install`; round 0 writes it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = bytecode
        for _ in range(1 + arguments.rounds):
            for name, results in runs.items():
                results.append(measure([sys.executable, "-m", *name.split(), wheel]))

    print(f"{wheel.name}\nbest of {arguments.rounds}; load average {os.getloadavg()[0]:.1f}")
    ours, theirs = (summarise(results[1:]) for results in runs.values())
    for name, (wall, cpu, peak) in zip(runs, (ours, theirs), strict=True):
        print(f"{name:18}{wall:6.2f} s wall {cpu:6.2f} s CPU {peak / 1e6:5.0f} MB")
    wall_ratio, cpu_ratio = theirs[0] / ours[0], theirs[1] / ours[1]
    print(f"{'ratio':18}{wall_ratio:6.1f} x wall {cpu_ratio:6.1f} x CPU")
    return min(wall_ratio, cpu_ratio) < WANTED_RATIO or ours[2] >= MEMORY_LIMIT


if __name__ == "__main__":
    sys.exit(main())

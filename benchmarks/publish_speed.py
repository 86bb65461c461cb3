"""Times `wheelforge publish` of one wheel into an index of 5,000, and into an empty one.

    python benchmarks/publish_speed.py [--rounds N] [--s3]

Each time is a whole process, audit included. The index is in a folder, or with --s3 on a SeaweedFS
that is started on loopback. It exits with 1 unless the median of every shape is under 2 s.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.publishing import wheel
from support.servers import s3_environment, seaweedfs

from wheelforge.core.events import Reporter
from wheelforge.release.publish.record import RECORD, IndexRecord
from wheelforge.release.publish.static import StaticIndex
from wheelforge.release.publish.wheels import load_wheels
from wheelforge.store.store import Store
from wheelforge.system.remote import open_remote

WHEELS, LIMIT = 5000, 2.0
SHAPES = {"empty": 0, "1 project": 1, "250 projects": 250, "5,000 projects": 5000}


def fill(folder, projects):
    """Publishes real wheels into `folder`/index."""
    paths = [wheel(folder / "dist", f"p{n % projects}", f"1.{n}") for n in range(WHEELS)]
    wheels = load_wheels(paths, Reporter())
    StaticIndex(open_remote(str(folder / "index"))).publish(wheels, Reporter())


def copy_what_publishing_reads(index, remote):
    """The rest would take minutes to upload, and a publisher never lists or opens it."""
    for pattern in ("*.*", "simple/index.*", "simple/p0/*"):
        for file in index.glob(pattern):
            remote.write(file.relative_to(index).as_posix(), file)


def measure(path, address):
    """Wall and CPU seconds."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, used = time.perf_counter(), cpu()
    command = [sys.executable, "-m", "wheelforge", "publish", path, "--to", address]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started, cpu() - used


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--s3", action="store_true")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if arguments.s3:
            os.environ.update(s3_environment("http://127.0.0.1:9"))
            os.environ.update(stack.enter_context(seaweedfs(root, stack.enter_context(Store()))))
        addresses = {}
        for shape, projects in SHAPES.items():
            index = root / str(projects) / "index"
            addresses[shape] = f"s3://bucket/{projects}" if arguments.s3 else str(index)
            if projects:
                fill(index.parent, projects)
                if arguments.s3:
                    copy_what_publishing_reads(index, open_remote(addresses[shape]))
        times = {shape: [] for shape in SHAPES}
        for number in range(arguments.rounds):
            path = wheel(root, "p0", f"2.{number}")
            for shape, address in addresses.items():
                times[shape].append(measure(path, address))
        for shape, address in addresses.items():
            held = len(IndexRecord.parse(open_remote(address).read(RECORD), address).wheels)
            assert held == arguments.rounds + (WHEELS if SHAPES[shape] else 0)

    medians = {s: [statistics.median(each) for each in zip(*times[s], strict=True)] for s in SHAPES}
    for shape, (wall, cpu) in medians.items():
        print(f"{shape:16}{wall:5.2f} s, {cpu:5.2f} s of CPU, {wall / medians['empty'][0]:4.1f} x")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    sys.exit(any(wall >= LIMIT for wall, _ in medians.values()))


if __name__ == "__main__":
    main()

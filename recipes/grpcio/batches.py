"""Compile gRPC's C++ several files at a time, since each file spends most of its time on the
same headers. Private names may clash, and differently in each release, so a batch that the
compiler refuses is split and tried again.
"""

import hashlib
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from distutils.ccompiler import CCompiler
from distutils.errors import CompileError
from pathlib import Path

BATCH = 10  # more would pass the recipe's memory-per-job
BATCHED = ("src/core/", "third_party/abseil-cpp/", "third_party/re2/")


def monkeypatch_compile_maybe():
    CCompiler.compile = compile_in_batches


def is_needed(source):
    # gRPC leaves Android's names to the system's resolver.
    is_android = "ANDROID_API_LEVEL" in os.environ
    return not (is_android and source.startswith("third_party/cares/"))


def batches_of(sources):
    together = sorted(each for each in sources if each.startswith(BATCHED) and each.endswith(".cc"))
    alone = [[each] for each in sources if each not in together]
    return [together[start : start + BATCH] for start in range(0, len(together), BATCH)] + alone


def compile_in_batches(
    self,
    sources,
    output_dir=None,
    macros=None,
    include_dirs=None,
    debug=0,
    extra_preargs=None,
    extra_postargs=None,
    depends=None,
):
    _, _, postargs, options, _ = self._setup_compile(
        str(output_dir), macros, include_dirs, sources, depends, extra_postargs
    )
    arguments = self._get_cc_args(options, debug, extra_preargs)
    batches = batches_of(list(dict.fromkeys(filter(is_needed, sources))))
    done = itertools.count(1)

    def objects_of(batch):
        stem = Path(output_dir, hashlib.sha256(" ".join(batch).encode()).hexdigest()[:16])
        source, made = Path(batch[0]), f"{stem}.o"
        if len(batch) > 1:
            source = stem.with_suffix(".cc")
            source.write_text("".join(f'#include "{each}"\n' for each in batch))
        try:
            flags = [*postargs, "-MD", "-Wfatal-errors"]
            self._compile(made, str(source), source.suffix, arguments, flags, options)
        except CompileError:
            if len(batch) == 1:
                raise
            middle = len(batch) // 2
            return objects_of(batch[:middle]) + objects_of(batch[middle:])
        return [made]

    def step(batch):
        objects = objects_of(batch)
        sys.stdout.write(f"[{next(done)}/{len(batches)}] {batch[0]}\n")
        return objects

    with ThreadPoolExecutor(int(os.environ["GRPC_PYTHON_BUILD_EXT_COMPILER_JOBS"])) as pool:
        return [each for objects in pool.map(step, batches) for each in objects]

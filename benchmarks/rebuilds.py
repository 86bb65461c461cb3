"""Builds numpy from an empty cache, then with a one-line patch, then with another trim rule.

    python benchmarks/rebuilds.py ABI [WHEEL]

The times are CPU times. OpenBLAS comes from the machine's cache, so the cold time is numpy's alone.
WHEEL is the same numpy from another folder and cache, whose bytes the first build must repeat.
It exits with 1 if a limit is missed.
"""

import difflib
import shutil
import sys
import tarfile
from pathlib import Path

import tomlkit
from timed_builds import cold_cache, planned, timed_build

from wheelforge.core.events import Reporter
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.trees import fetch_sources
from wheelforge.store.store import Store

OUR_SHARE, PATCH_SHARE = 0.05, 0.10
PATCHED = "numpy/_core/src/multiarray/multiarraymodule.c"
OLD, NEW = "need at least one array to concatenate", "there is nothing to concatenate"


def write_patched_recipe(catalog, abi):
    with Store() as store:
        spec = planned("numpy", abi, store)
        with tarfile.open(fetch_sources(spec, Fetcher(store), Reporter())[0].content) as sdist:
            before = sdist.extractfile(f"numpy-{spec.version}/{PATCHED}").read().decode()
    folder = shutil.copytree(spec.recipe_folder, catalog / "numpy")
    after = before.replace(OLD, NEW, 1)
    assert after != before
    sides = (text.splitlines(keepends=True) for text in (before, after))
    patch = difflib.unified_diff(*sides, f"a/{PATCHED}", f"b/{PATCHED}")
    (folder / "one-line.patch").write_text("".join(patch))
    recipe = tomlkit.parse((folder / "recipe.toml").read_text())
    recipe["source"]["patches"] = ["one-line.patch"]
    (folder / "recipe.toml").write_text(tomlkit.dumps(recipe))


def main(abi, earlier=None):
    with cold_cache("numpy", abi) as cache:
        write_patched_recipe(cache / "patched", abi)
        cold = timed_build(cache, "numpy", abi)
        same = not earlier or cold.wheel.read_bytes() == Path(earlier).read_bytes()
        if not same:
            shutil.copy(cold.wheel, f"{earlier}.second")
        patched = timed_build(cache, "numpy", abi, catalog=["patched"])
        trimmed = timed_build(cache, "numpy", abi, drop=["numpy/f2py/"])

    ours = cold.cpu_seconds / cold.backend_cpu_seconds - 1
    patch = patched.cpu_seconds / cold.cpu_seconds
    print(f"cold: {cold.cpu_seconds:.0f} s")
    print(f"all but the backend: {ours:.1%} of the backend's time")
    print(f"one-line patch: {patched.cpu_seconds:.0f} s, {patch:.1%} of cold")
    print(f"another trim rule: {trimmed.cpu_seconds:.1f} s, {len(trimmed.backends)} builds")
    if earlier:
        print("the same bytes as WHEEL" if same else f"other bytes, kept in {earlier}.second")
    quick = patch <= PATCH_SHARE and ours <= OUR_SHARE
    return int(not (quick and same and not trimmed.backends))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))

"""Builds numpy from an empty cache, then with a one-line patch, then with another trim rule.

    python benchmarks/rebuilds.py ABI [WHEEL] [--whole]

With --whole the cold build includes OpenBLAS, as a user's first does, and the patch is held to its
limit. Without, OpenBLAS comes from the machine's cache, and what we add to numpy's backend is.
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
        with tarfile.open(fetch_sources(spec, Fetcher(store), Reporter())[0].path) as sdist:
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


def main(abi, earlier=None, *, whole):
    with cold_cache("numpy", abi, cold=["openblas"] if whole else []) as cache:
        write_patched_recipe(cache / "patched", abi)
        cold = timed_build(cache, "numpy", abi)
        same = not earlier or cold.wheel.read_bytes() == Path(earlier).read_bytes()
        if not same:
            shutil.copy(cold.wheel, f"{earlier}.second")
        patched = timed_build(cache, "numpy", abi, catalog=["patched"])
        trimmed = timed_build(cache, "numpy", abi, drop=["numpy/f2py/"])

    backend = cold.backends["numpy"]
    ours = cold.seconds - backend
    print(f"cold: {cold.seconds:.0f} s")
    if not whole:
        print(f"all but the backend: {ours:.1f} s, {ours / backend:.1%} of the backend's time")
    print(f"one-line patch: {patched.seconds:.0f} s, {patched.seconds / cold.seconds:.1%} of cold")
    print(f"another trim rule: {trimmed.seconds:.1f} s, {len(trimmed.backends)} builds")
    if earlier:
        print("the same bytes as WHEEL" if same else f"other bytes, kept in {earlier}.second")
    quick = patched.seconds <= PATCH_SHARE * cold.seconds if whole else ours <= OUR_SHARE * backend
    return int(not (quick and same and not trimmed.backends))


if __name__ == "__main__":
    if not (arguments := [each for each in sys.argv[1:] if each != "--whole"]):
        sys.exit(__doc__)
    sys.exit(main(*arguments, whole="--whole" in sys.argv))

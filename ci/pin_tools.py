"""Write toolchains/conda.lock.toml: the file and hash of every conda-forge package in use.

A kit that is already pinned keeps its pins, since new ones change every build key. Pass --update
to solve them all again.
"""

import sys
from collections.abc import Iterator

import tomlkit
from packaging.specifiers import SpecifierSet

from wheelforge.buildenv.conda import solve_conda_env
from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.schema import Sections
from wheelforge.catalog.toolchains import LOCK_FILE, CondaEnv, load_toolchain
from wheelforge.core.targets import make_target
from wheelforge.plan.conditions import Case, evaluate
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store


def kits_in_use() -> Iterator[CondaEnv]:
    for toolchain in map(load_toolchain, ("linux", "android")):
        yield toolchain.conda_env(toolchain.common.tools)
        yield from map(toolchain.conda_env, toolchain.common.python.values())
        for abi in toolchain.declared.abis.values():
            yield from map(toolchain.conda_env, (abi.compiler, abi.emulator.packages))
            if abi.conda_platform:
                for python in toolchain.declared.python.values():
                    yield toolchain.conda_env(python.conda, abi.conda_platform)
        for name in toolchain.declared.abis:
            for body in bodies(name):
                if all(name in addon.declared.abis for addon in toolchain.addons_for(body)):
                    yield from filter(None, [toolchain.tools_for(body, name)])


def bodies(abi: str) -> Iterator[Sections]:
    """What may ask for tools: any Rust project, and each recipe with up to one feature on.

    A recipe counts at the versions that it names, and at the oldest that it serves.
    """
    yield Sections.model_validate({"needs": {"rust": True}})
    for recipe in Catalog():
        bounds = SpecifierSet(recipe.file.package.serves or "")
        oldest = [bound.version for bound in bounds if bound.operator == ">="]
        for version in (*recipe.versions, *oldest):
            for features in ((), *((name,) for name in recipe.file.features)):
                body = evaluate(recipe.file, Case(make_target(abi), version, features))
                if not body.unsupported:
                    yield body


def main() -> None:
    update = "--update" in sys.argv[1:]
    kits = sorted({kit for kit in kits_in_use() if kit.specs}, key=lambda k: (k.platform, k.specs))
    with Store() as store:
        tables = [
            {
                "platform": kit.platform,
                "specs": list(kit.specs),
                "packages": dict(
                    kit.pins if kit.pins and not update else solve_conda_env(kit, Fetcher(store))
                ),
            }
            for kit in kits
        ]
    text = tomlkit.dumps({"schema": 1, "kits": tables})
    (bundled("toolchains") / LOCK_FILE).write_text(f"# Written by ci/pin_tools.py.\n{text}")


if __name__ == "__main__":
    main()

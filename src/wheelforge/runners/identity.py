"""All of the runner that can change a verdict, for the key under which one is remembered."""

from __future__ import annotations

from pathlib import Path

from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.plan.spec import ToolchainSpec
from wheelforge.runners.roots import Root


def runner_identity(toolchain: ToolchainSpec, root: Root | None) -> str:
    here = Path(__file__).parent
    sources = (file for folder in (here, here / "guest") for file in sorted(folder.iterdir()))
    code = [hash_file(file) for file in sources if file.suffix in (".py", ".c")]
    system = root and [str(root.path), root.description, hash_file(root.linker)]
    return hash_value([code, toolchain.abi.emulator.model_dump(), toolchain.abi.glibc, system])

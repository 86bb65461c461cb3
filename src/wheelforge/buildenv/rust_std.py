"""Compiles Rust's standard library, for a target that conda-forge has no recent one for."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from wheelforge.buildenv.cargo_vendor import vendored_crates
from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.store.store import Facts
from wheelforge.system.atomic import copy_file, link, remove, write_text
from wheelforge.system.process import clean_environment, run
from wheelforge.system.text import read_text

# The library uses unstable features, which this unlocks for it alone.
_BOOTSTRAP = {"RUSTC_BOOTSTRAP": "1"}
_FLAGS = (
    # Keeps its own dependencies, such as libc, apart from a project's crates of the same names.
    "-Zforce-unstable-if-unmarked",
    # Projects optimise at link time.
    "-Cembed-bitcode=yes",
)


def compiled_std(target: str, conda_env: Path, provisioner: Provisioner) -> Path:
    """The folder of its .rlib files. `conda_env` holds Rust and rust-src."""

    def make(folder: Path) -> Facts:
        with provisioner.reporter.stage("compile Rust's standard library"):
            work = folder.resolve() / "work"  # rustc sees the real path, and must hide that one
            for library in _compile(target, conda_env, work, provisioner):
                library.rename(folder / library.name)
        remove(work)
        return {"label": f"rust-std {target}"}

    key = hash_value(["rust-std", target, conda_env.name, hash_file(Path(__file__))])
    return provisioner.store.ensure("tools", key, make, provisioner.reporter).path


def _compile(target: str, conda_env: Path, work: Path, provisioner: Provisioner) -> list[Path]:
    # In a workspace of its own, unlike with -Zbuild-std, no path enters the names of its symbols.
    source = work / "library"
    shutil.copytree(conda_env / "lib/rustlib/src/rust/library", source)
    crates = vendored_crates([source / "Cargo.toml"], conda_env, provisioner.fetcher, **_BOOTSTRAP)
    link(work / "vendor", crates / "vendor")
    copy_file(crates / "config.toml", work / "cargo" / "config.toml")
    # No wheel loads libstd.so, and only that would need the target's linker.
    manifest = source / "std" / "Cargo.toml"
    write_text(manifest, read_text(manifest).replace('["dylib", "rlib"]', '["rlib"]'))
    environ = clean_environment(
        PATH=f"{conda_env / 'bin'}{os.pathsep}{os.defpath}",
        CARGO_HOME=str(work / "cargo"),
        CARGO_ENCODED_RUSTFLAGS="\x1f".join([*_FLAGS, f"--remap-path-prefix={work}=/rust"]),
        CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER="x86_64-conda-linux-gnu-gcc",
        **_BOOTSTRAP,
    )
    command: list[str | Path] = [conda_env / "bin" / "cargo", "build", "--release", "--frozen"]
    command += [f"--target={target}", "--package=sysroot", "--features=backtrace,panic-unwind"]
    run(command, cwd=source, env=environ)
    return list((source / "target" / target / "release" / "deps").glob("*.rlib"))

"""Points Cargo at the target, its standard library and the project's crates."""

from __future__ import annotations

import shutil
from pathlib import Path

from wheelforge.buildenv.cargo_vendor import vendored_crates
from wheelforge.buildenv.provision import Provisioner
from wheelforge.buildenv.rendering import Renderer
from wheelforge.buildenv.rust_std import compiled_std
from wheelforge.buildenv.workspace import Workspace
from wheelforge.system.atomic import copy_file, link


def prepare_rust(
    workspace: Workspace, renderer: Renderer, conda_env: Path, provisioner: Provisioner
) -> dict[str, str]:
    """Return what the environment needs."""
    environ: dict[str, str] = renderer.table("rust-environment.toml")
    link(workspace.root / "rust", conda_env)
    target = environ["CARGO_BUILD_TARGET"]
    if not (conda_env / "lib" / "rustlib" / target).is_dir():
        std = workspace.root / "rust-std"
        link(std, compiled_std(target, conda_env, provisioner))
        environ["CARGO_ENCODED_RUSTFLAGS"] += f"\x1f-L{std}"
    if manifests := _top_manifests(workspace.source):
        crates = vendored_crates(manifests, conda_env, provisioner.fetcher)
        # Not a link: a crate may name its headers by a real path, and the wrapper drops others.
        shutil.copytree(crates / "vendor", workspace.root / "vendor", dirs_exist_ok=True)
        copy_file(crates / "config.toml", Path(environ["CARGO_HOME"], "config.toml"))
    return environ


def _top_manifests(source: Path) -> list[Path]:
    """Each that has a lock file; where none has, the one nearest the top."""
    manifests = sorted(source.rglob("Cargo.toml"), key=lambda file: (len(file.parts), file))
    locked = [file for file in manifests if file.with_name("Cargo.lock").is_file()]
    tops = [f for f in locked if not any(o.parent in f.parent.parents for o in locked)]
    return tops or manifests[:1]

"""Points Cargo at the target, and gathers a project's crates so that it compiles offline."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from wheelforge.buildenv.rendering import Renderer
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Facts
from wheelforge.system import http
from wheelforge.system.atomic import copy_file, link, write_text
from wheelforge.system.process import CommandError, clean_environment, run

# Where the user's own Cargo finds its registries.
_REGISTRY_SETTINGS = ("CARGO_HOME", "CARGO_HTTP_", "CARGO_REGISTRIES_", "CARGO_NET_")


def prepare_rust(
    workspace: Workspace, renderer: Renderer, conda_env: Path, fetcher: Fetcher
) -> dict[str, str]:
    """Return what the environment needs."""
    environ: dict[str, str] = renderer.table("rust-environment.toml")
    link(workspace.root / "rust", conda_env)
    if manifests := _top_manifests(workspace.source):
        crates = _vendored(manifests, conda_env, fetcher)
        # Not a link: a crate may name its headers by a real path, and the wrapper drops others.
        shutil.copytree(crates / "vendor", workspace.root / "vendor", dirs_exist_ok=True)
        # Cargo takes the folder "vendor" that this names to lie beside CARGO_HOME.
        copy_file(crates / "config.toml", Path(environ["CARGO_HOME"], "config.toml"))
    return environ


def _top_manifests(source: Path) -> list[Path]:
    """Each that has a lock file; where none has, the one nearest the top."""
    manifests = sorted(source.rglob("Cargo.toml"), key=lambda file: (len(file.parts), file))
    locked = [file for file in manifests if file.with_name("Cargo.lock").is_file()]
    tops = [f for f in locked if not any(o.parent in f.parent.parents for o in locked)]
    return tops or manifests[:1]


def _vendored(manifests: list[Path], conda_env: Path, fetcher: Fetcher) -> Path:
    """Cargo checks each crate against the hash in Cargo.lock, which the source's own hash pins."""

    def vendor(folder: Path) -> Facts:
        first, *others = manifests
        command: list[str | Path] = [conda_env / "bin" / "cargo", "vendor"]
        command += ["--respect-source-config", "--versioned-dirs"]
        command += ["--manifest-path", first, *(f"--sync={other}" for other in others)]
        settings = {k: v for k, v in os.environ.items() if k.startswith(_REGISTRY_SETTINGS)}
        if fetcher.network.offline:
            settings["CARGO_NET_OFFLINE"] = "true"
        try:
            env = clean_environment(RUSTC=str(conda_env / "bin" / "rustc"), **settings)
            output = run(command, cwd=folder, env=env).output
        except CommandError as error:
            raise PrerequisiteError(
                f"Cannot get the crates that {first} needs.",
                "Check the network and Cargo's configuration. Offline, crates must be in a cache.",
                detail=http.redact(error.detail),
            ) from None
        (folder / "vendor").mkdir(exist_ok=True)
        _, start, rest = output.partition("[source.")
        write_text(folder / "config.toml", start + rest)
        return {"label": "crates"}

    pins = [file.with_name("Cargo.lock") for file in manifests]
    key = hash_value(["crates", [hash_file(f) for f in (*manifests, *pins) if f.is_file()]])
    return fetcher.store.ensure("downloads", key, vendor).path

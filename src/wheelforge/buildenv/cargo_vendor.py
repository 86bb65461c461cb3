"""Gathers the crates that Cargo manifests need, so that they compile offline."""

from __future__ import annotations

import os
from pathlib import Path

from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Facts
from wheelforge.system import http
from wheelforge.system.atomic import write_text
from wheelforge.system.process import CommandError, clean_environment, run

# Where the user's own Cargo finds its registries.
_REGISTRY_SETTINGS = ("CARGO_HOME", "CARGO_HTTP_", "CARGO_REGISTRIES_", "CARGO_NET_")


def vendored_crates(
    manifests: list[Path], conda_env: Path, fetcher: Fetcher, **environ: str
) -> Path:
    """A folder with `vendor`, and a `config.toml` that looks for it beside CARGO_HOME.

    Cargo checks each crate against the hash in Cargo.lock, which the source's own hash pins.
    """

    def vendor(folder: Path) -> Facts:
        first, *others = manifests
        command: list[str | Path] = [conda_env / "bin" / "cargo", "vendor"]
        command += ["--respect-source-config", "--versioned-dirs"]
        command += ["--manifest-path", first, *(f"--sync={other}" for other in others)]
        settings = {k: v for k, v in os.environ.items() if k.startswith(_REGISTRY_SETTINGS)}
        if fetcher.network.offline:
            settings["CARGO_NET_OFFLINE"] = "true"
        try:
            env = clean_environment(RUSTC=str(conda_env / "bin" / "rustc"), **settings | environ)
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

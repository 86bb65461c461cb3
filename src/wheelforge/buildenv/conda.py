"""Installs environments of conda-forge packages, without conda."""

from __future__ import annotations

import os
import re
import struct
from pathlib import Path

from wheelforge.catalog.toolchains import CondaEnv
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.sources.downloads import fetch_file
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.registries import conda_channel
from wheelforge.store.store import Facts
from wheelforge.system import http
from wheelforge.system.atomic import remove, write_text
from wheelforge.system.machine import CONDA_VIRTUAL_PACKAGES, require_build_machine
from wheelforge.system.workers import Workers

_DOWNLOADS_AT_ONCE = 6


def provision_conda_env(env: CondaEnv, fetcher: Fetcher, reporter: Reporter) -> Path:
    """Return the environment's prefix, installing it on first use."""

    def install(staging: Path) -> Facts:
        import asyncio

        require_build_machine()
        archives = download_conda_env(env, fetcher, reporter)
        prefix = fetcher.store.path("tools", env.key)
        asyncio.run(_link(archives, env.platform, staging, prefix))
        _forget_own_rpath(staging, prefix)
        _match_dates_to_bytecode(staging)
        return {"label": f"{' '.join(env.specs)} ({env.platform})"}

    return fetcher.store.ensure("tools", env.key, install, reporter).path


def download_conda_env(env: CondaEnv, fetcher: Fetcher, reporter: Reporter) -> list[Path]:
    def download(pin: tuple[str, str]) -> Path:
        file, sha256 = pin
        name = file.rpartition("/")[2]
        return fetch_file(fetcher, name, sha256, lambda: [f"{conda_channel()}/{file}"], reporter)

    with Workers(_DOWNLOADS_AT_ONCE) as pool:
        return list(pool.map(download, env.pins or solve_conda_env(env, fetcher)))


def solve_conda_env(env: CondaEnv, fetcher: Fetcher) -> list[tuple[str, str]]:
    """The file and hash of each package that the environment's specs come to today."""
    import asyncio

    import rattler
    from rattler import exceptions

    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in CONDA_VIRTUAL_PACKAGES.items()
    ]
    wanted = ", ".join(env.specs)
    try:
        solving = rattler.solve(
            [conda_channel()],
            env.specs,
            gateway=rattler.Gateway(fetcher.store.folder("conda")),
            platforms=[rattler.Subdir(env.platform), rattler.Subdir("noarch")],
            virtual_packages=virtual,
        )
        records = asyncio.run(solving)
    except (exceptions.SolverError, exceptions.InvalidMatchSpecError) as error:
        remedy = "Correct needs.tools in the recipe."
        raise InputError(
            f"conda-forge cannot supply {wanted}.", remedy, detail=str(error)
        ) from None
    except exceptions.GatewayError as error:
        raise PrerequisiteError(
            f"Cannot ask conda-forge for {wanted}.",
            http.NETWORK_REMEDY,
            detail=http.redact(str(error)),
        ) from None
    return sorted((f"{r.subdir}/{r.file_name}", (r.sha256 or b"").hex()) for r in records)


async def _link(archives: list[Path], subdir: str, staging: Path, prefix: Path) -> None:
    import rattler
    from rattler import exceptions

    unpacked = staging / ".unpacked"
    try:
        await rattler.install(
            [await rattler.RepoDataRecord.from_package_archive(path) for path in archives],
            target_prefix=staging,
            alternative_target_prefix=prefix,
            cache_dir=unpacked,
            platform=rattler.Subdir(subdir),
            execute_link_scripts=False,
            show_progress=False,
        )
    except exceptions.InstallerError as error:
        raise PrerequisiteError(
            f"Cannot install build tools in {prefix}.",
            "Check the disk's free space, or set WHEELFORGE_CACHE to a shorter path elsewhere.",
            detail=str(error),
        ) from None
    remove(unpacked)


def _forget_own_rpath(staging: Path, prefix: Path) -> None:
    """conda-forge's GCC would write its own lib folder into everything it links."""
    for specs in staging.glob("lib/gcc/*/*/specs"):
        text = specs.read_text(encoding="utf-8")
        write_text(specs, re.sub(rf"-rpath {re.escape(str(prefix))}/lib", "", text))


def _match_dates_to_bytecode(staging: Path) -> None:
    """Packing rounds some Pythons' dates up, and qemu would then compile every import anew."""
    for bytecode in staging.glob("lib/python3.??/**/__pycache__/*.pyc"):
        source = bytecode.parents[1] / f"{bytecode.name.partition('.')[0]}.py"
        _magic, by_hash, date, size = struct.unpack_from("<4I", bytecode.read_bytes())
        if not by_hash and source.is_file():
            found = source.stat()
            if found.st_size == size and abs(found.st_mtime - date) <= 1:
                os.utime(source, (date, date))

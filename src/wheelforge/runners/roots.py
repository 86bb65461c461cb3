"""Chooses the Android libraries that a test runs on."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.targets import DEFAULT_API, Target
from wheelforge.plan.settings import BuildSettings


class NoRunnerError(PrerequisiteError):
    """Nothing here can run the target's code. A build goes on without its test, and says so."""


@dataclass(frozen=True)
class Root:
    """The libraries of the system that is emulated."""

    path: Path
    description: str
    library_path: tuple[str, ...]
    linker: Path

    def search_path(self, first: Sequence[Path]) -> str:
        """The variable that has the linker look in `first`, and then in the root."""
        return f"LD_LIBRARY_PATH={os.pathsep.join([*map(str, first), *self.library_path])}"


def find_root(target: Target, settings: BuildSettings, provisioner: Provisioner) -> Root | None:
    """None on Linux, where the toolchain brings the C library."""
    if target.os != "android":
        return None
    from wheelforge.runners.android_root import find_android_root, prepare_android_root
    from wheelforge.runners.android_root.root import linker_path

    chosen, roots = settings.android_root, provisioner.store.folder("roots")
    source = chosen or find_android_root(target.abi, os.environ, roots, target.api or DEFAULT_API)
    source = source or _downloaded(target, settings, provisioner)
    try:
        root = prepare_android_root(source, target.abi, roots, provisioner.reporter)
    except (InputError, PrerequisiteError) as error:
        if chosen:
            raise
        # Nobody named it for this build: WHEELFORGE_ANDROID_ROOT, say, serves only one ABI.
        raise NoRunnerError(error.message.rstrip("."), error.remedy) from error
    if root.api and target.api and root.api < target.api:
        raise NoRunnerError(
            f"it is for API {target.api}, and {source} has only API {root.api}",
            "Pass --android-root the libraries of a newer Android.",
        )
    return Root(root.path, root.identity, root.library_path, root.path / linker_path(target.abi))


def _downloaded(target: Target, settings: BuildSettings, provisioner: Provisioner) -> str:
    from wheelforge.runners.android_root.download import no_root_remedy, offer_system_image

    roots, network = provisioner.store.folder("roots"), provisioner.fetcher.network
    message = f"there is no Android root for {target.abi.name}"
    try:
        source = offer_system_image(
            target, roots, network, provisioner.reporter, accepted=settings.accept_image_license
        )
    except PrerequisiteError as error:
        raise NoRunnerError(f"{message}. {error.message.rstrip('.')}", error.remedy) from error
    if not source:
        raise NoRunnerError(message, no_root_remedy(target))
    return source

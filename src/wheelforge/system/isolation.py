"""Prefixes that give a command a namespace of its own.

Each is empty where namespaces are forbidden, as on Ubuntu 24.04 and in many containers.
"""

from __future__ import annotations

import functools
import os
import shutil
from contextlib import suppress
from pathlib import Path

from wheelforge.system.process import SYSTEM_PATH, run

# Kernel settings: the value that forbids user namespaces, and one that allows them.
_SWITCHES = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}


def without_network() -> tuple[str, ...]:
    return _unshared("--net")


def with_low_process_ids() -> tuple[str, ...]:
    prefix = _unshared("--pid", "--fork", "--kill-child")
    # The first process of a namespace ignores most signals, so a shell takes that place.
    return prefix and (*prefix, "/bin/sh", "-c", '"$@"; exit $?', "sh")


def why_no_namespaces(settings: Path = Path("/proc/sys")) -> tuple[str, str]:
    """The cause of an empty prefix, as a clause, and its remedy."""
    if not _unshare():
        return "the program unshare is not installed", "Install util-linux."
    cause = "this system forbids unprivileged user namespaces"
    for name, (forbidding, allowing) in _SWITCHES.items():
        with suppress(OSError):
            if settings.joinpath(*name.split(".")).read_text().strip() == forbidding:
                return cause, f"`sudo sysctl {name}={allowing}` allows them."
    return cause, "A container allows them when it is started with a seccomp profile that does."


def _unshare() -> str | None:
    return shutil.which("unshare", path=os.pathsep.join(SYSTEM_PATH))


@functools.cache
def _unshared(*wanted: str) -> tuple[str, ...]:
    if not (unshare := _unshare()):
        return ()
    # A privileged user needs no user namespace, and in one would lose access to others' files.
    for options in (wanted, (*wanted, "--map-current-user")):
        if run([unshare, *options, "true"], check=False).status == 0:
            return (unshare, *options, "--")
    return ()

"""Settings that make compiles faster, such as caches and a farm. They change no result."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from dataclasses import dataclass

from wheelforge.core.errors import PrerequisiteError

_PASSED_ON = ("CCACHE_DIR", "CCACHE_MAXSIZE", "CCACHE_DISABLE", "CCACHE_DEPEND", "CCACHE_LOGFILE")
_LAUNCHER_SETTINGS = ("DISTCC_", "ICECC_")
# Compilers make many small allocations, and run once. glibc ignores a setting that it lacks.
_MALLOC = {"hugetlb": 1, "tcache_count": 4096, "top_pad": 16 << 20, "mmap_threshold": 32 << 20}
_TUNABLES = ":".join(f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items())


@dataclass(frozen=True)
class Acceleration:
    environ: dict[str, str]
    needs_network: bool


def acceleration_settings(caller: Mapping[str, str]) -> Acceleration:
    environ = {name: caller[name] for name in _PASSED_ON if name in caller}
    environ["GLIBC_TUNABLES"] = _TUNABLES
    remote = caller.get("WHEELFORGE_CCACHE_REMOTE", "")
    launcher = caller.get("WHEELFORGE_COMPILER_LAUNCHER", "").split()
    if remote:
        environ["CCACHE_REMOTE_STORAGE"] = f"file:{remote}" if remote.startswith("/") else remote
    if launcher:
        # Behind the compiler cache, so that only its misses travel.
        environ["CCACHE_PREFIX"] = " ".join([_located(launcher[0]), *launcher[1:]])
        environ |= {name: caller[name] for name in caller if name.startswith(_LAUNCHER_SETTINGS)}
    caches = (remote, bazel_cache(caller))
    on_a_server = any(cache and not cache.startswith(("/", "file:")) for cache in caches)
    return Acceleration(environ, needs_network=bool(launcher) or on_a_server)


def bazel_cache(caller: Mapping[str, str]) -> str:
    return caller.get("WHEELFORGE_BAZEL_CACHE", "").strip()


def _located(program: str) -> str:
    if found := shutil.which(program):
        return found
    raise PrerequisiteError(
        f"WHEELFORGE_COMPILER_LAUNCHER names {program}, which is not on PATH.",
        "Install it, give its full path, or unset the variable.",
    )

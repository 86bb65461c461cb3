"""What every ARM Linux system has, made of the toolchain's pinned packages."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

_SONAME = re.compile(r"lib(.+)\.so\.\d+")
_RUNTIMES = ("libstdc++.so.6", "libgcc_s.so.1", "libatomic.so.1", "libz.so.1", "libexpat.so.1")
_LIBRARY_FOLDERS = ("lib", "lib64", "usr/lib", "usr/lib64")


def lay_out_linux_root(root: Path, sysroot: Path, data: Path, spare: Iterable[Path]) -> list[Path]:
    """Link to the sysroot's libraries, and to the time zones and certificates of the conda
    environment `data`. `spare` are folders with what the sysroot may lack.

    Returns what the links lead to.
    """
    links = {name: sysroot / name for name in _LIBRARY_FOLDERS}
    runtimes = [file for at in spare for name in _RUNTIMES if (file := at / name).exists()]
    # These two gain entries, and nothing may be made in the sysroot through a link.
    for folder in ("usr/lib", "usr/lib64"):
        inside = (*runtimes, *links.pop(folder).glob("*"))
        links |= {f"{folder}/{each.name}": each for each in inside if each.name != "ssl"}
    links["usr/share/zoneinfo"] = data / "share/zoneinfo"
    links["etc/localtime"] = data / "share/zoneinfo/UTC"
    for name in ("etc/ssl/certs/ca-certificates.crt", "usr/lib/ssl/cert.pem", "etc/ssl/cert.pem"):
        links[name] = data / "ssl/cacert.pem"
    for name, source in links.items():
        if source.exists():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to(source)
    user, group = os.getuid(), os.getgid()
    texts = {
        "passwd": f"user:x:{user}:{group}::{root.parent}:/bin/sh\n",
        "group": f"user:x:{group}:\n",
        "hosts": "127.0.0.1 localhost\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        "os-release": 'NAME="Linux"\nID=linux\nPRETTY_NAME="Linux"\n',
        "timezone": "Etc/UTC\n",
    }
    (root / "etc").mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (root / "etc" / name).write_text(text, encoding="utf-8")
    return [sysroot, *(each for each in links.values() if each.is_relative_to(data))]


def sonames(root: Path, others: Iterable[Path]) -> dict[str, str]:
    """What ldconfig would list: "m" gives "libm.so.6"."""
    folders = [*others, *(root / name for name in _LIBRARY_FOLDERS)]
    names = (file.name for folder in folders for file in sorted(folder.glob("lib*.so.*")))
    return {found[1]: found[0] for found in map(_SONAME.fullmatch, names) if found}

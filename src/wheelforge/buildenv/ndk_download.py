"""Downloads Google's NDK, once the user has accepted its licence."""

from __future__ import annotations

import shutil
import stat
import zipfile
from dataclasses import dataclass
from pathlib import Path

from wheelforge.buildenv.ndk import Ndk, UnusableNdkError, read_ndk
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.store.folders import ensure_folder
from wheelforge.system import http
from wheelforge.system.workers import raise_if_stopping

LICENCE_URL = "https://developer.android.com/studio/terms"
_PIN_REMEDY = "Correct the NDK's pin in toolchain.toml, or name an installed NDK with --ndk."


@dataclass(frozen=True)
class NdkPin:
    """The archive for Linux on x86_64."""

    revision: str
    url: str
    sha256: str


def download_ndk(pin: NdkPin, downloads: Path, network: http.Network, reporter: Reporter) -> Ndk:
    """Return the pinned NDK from `downloads`, fetching it first if it is not there."""
    home = downloads / pin.revision
    if not _is_ndk(home):
        ensure_folder(
            home, lambda scratch: _fetch(pin, scratch, network, reporter), _is_ndk, reporter
        )
    return read_ndk(home)


def _is_ndk(folder: Path) -> bool:
    try:
        read_ndk(folder)
    except UnusableNdkError:
        return False
    return True


def _fetch(pin: NdkPin, scratch: Path, network: http.Network, reporter: Reporter) -> Path:
    archive, unpacked = scratch / f"android-ndk-{pin.revision}.zip", scratch / "unpacked"
    network.download([pin.url], archive, pin.sha256, reporter)
    try:
        with zipfile.ZipFile(archive) as opened:
            _unpack(opened, unpacked.resolve(), reporter)
        root = next(unpacked.glob("*/source.properties"), unpacked / "absent").parent
        revision = read_ndk(root).revision
        if revision != pin.revision:
            raise UnusableNdkError(f"holds NDK {revision}, not {pin.revision}")
    except zipfile.BadZipFile as error:
        raise InputError(f"{http.redact(pin.url)} is not a zip: {error}.", _PIN_REMEDY) from None
    except UnusableNdkError as reason:
        raise InputError(f"{http.redact(pin.url)} {reason}.", _PIN_REMEDY) from None
    return root


def _unpack(archive: zipfile.ZipFile, folder: Path, reporter: Reporter) -> None:
    """ZipFile.extractall would drop the modes and write symlinks as text."""
    members = archive.infolist()
    for done, member in enumerate(members, 1):
        raise_if_stopping()
        path, mode = folder / member.filename, member.external_attr >> 16
        if not path.resolve().is_relative_to(folder):
            raise UnusableNdkError(f"has a member outside its folder: {member.filename}")
        (path if member.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            path.symlink_to(archive.read(member).decode())
        elif not member.is_dir():
            with archive.open(member) as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy, 1 << 20)
            path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        reporter.progress("unpacking the NDK", done, len(members))

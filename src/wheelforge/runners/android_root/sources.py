"""Turns a folder, a system image or a device into a root, and finds one when none is named."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO

from wheelforge.buildenv.ndk import sdk_folders
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import DEFAULT_API, Abi
from wheelforge.runners.adb import Device
from wheelforge.runners.android_root.disk import UnreadableImageError, system_partition
from wheelforge.runners.android_root.root import (
    SOURCES_REMEDY,
    AndroidRoot,
    ReadFile,
    assemble,
    is_runnable,
    lacks_icu_folder,
    open_root,
)
from wheelforge.runners.android_root.volumes import BootedSystem, FolderVolume, open_volume
from wheelforge.store.folders import ensure_folder

ROOT_VARIABLE = "WHEELFORGE_ANDROID_ROOT"
_LAYOUT = "v1"
_PREVIEW_API = 10_000  # what Android itself calls a level that has only a code name


def prepare_android_root(source: str, abi: Abi, roots: Path, reporter: Reporter) -> AndroidRoot:
    """Use a folder where it stands if qemu can; extract anything else under `roots`, once."""
    extracted = functools.partial(extract_root, abi=abi, roots=roots, reporter=reporter)
    if source == "adb" or source.startswith("adb:"):
        device = Device(source.partition(":")[2])
        return extracted(
            "the device",
            device.fingerprint,
            lambda scratch: functools.partial(device.read, scratch=scratch),
        )

    path = Path(source).expanduser()
    with _explained(path, abi):
        if is_runnable(path, abi) and not lacks_icu_folder(path, abi):
            return open_root(path, abi)
        if (path / "system.img").is_file():
            path /= "system.img"
        if path.is_dir():
            return extracted(
                str(path),
                _stamps(path, *path.glob("build.prop"), *path.glob("system/build.prop")),
                lambda scratch: BootedSystem(FolderVolume(path), scratch).read,
            )
        with path.open("rb") as image:
            return extracted(str(path), _stamps(path), functools.partial(read_image, image))


def extract_root(
    origin: str,
    key: object,
    connect: Callable[[Path], ReadFile],
    abi: Abi,
    roots: Path,
    reporter: Reporter,
) -> AndroidRoot:
    """`connect` is given a scratch folder, and is called only if `key` was never extracted."""

    def make(scratch: Path) -> Path:
        assemble(connect(scratch), abi, origin, scratch / "root", reporter)
        return scratch / "root"

    def is_whole(made: Path) -> bool:
        return is_runnable(made, abi) and not lacks_icu_folder(made, abi)

    folder = roots / f"{_LAYOUT}-{abi.name}-{hash_value(key)[:16]}"
    ensure_folder(folder, make, is_whole, reporter)
    return open_root(folder, abi)


def read_image(image: IO[bytes], scratch: Path) -> ReadFile:
    return BootedSystem(open_volume(system_partition(image), scratch), scratch).read


def find_android_root(
    abi: Abi, environ: Mapping[str, str], roots: Path, api: int = DEFAULT_API
) -> str | None:
    """A source for `prepare_android_root`. A device is never used unasked."""
    if named := environ.get(ROOT_VARIABLE):
        return named
    images = [
        (_image_api(image), image)
        for sdk in sdk_folders(environ)
        for image in sdk.glob(f"system-images/android-*/*/{abi.name}/system.img")
    ]
    # The oldest system that the wheel promises to run on is the strictest test.
    if suitable := [(level, image) for level, image in images if level >= api]:
        return str(min(suitable)[1])
    earlier = [
        folder
        for folder in roots.glob(f"{_LAYOUT}-{abi.name}-*")
        if is_runnable(folder, abi) and (open_root(folder, abi).api or api) >= api
    ]
    return str(max(earlier, key=lambda folder: folder.stat().st_mtime)) if earlier else None


def _image_api(image: Path) -> int:
    level = re.match(r"android-(\d+)", image.parents[2].name)
    return int(level[1]) if level else _PREVIEW_API


def _stamps(*paths: Path) -> list[tuple[str, int, int]]:
    """Tell one image from another without reading gigabytes."""
    return [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


@contextlib.contextmanager
def _explained(path: Path, abi: Abi) -> Iterator[None]:
    remedy = SOURCES_REMEDY.format(abi=abi.name)
    try:
        yield
    except UnreadableImageError as reason:
        raise InputError(f"{path} {reason}.", remedy) from reason
    except OSError as error:
        message = f"Cannot read the Android root {path}: {error.strerror}."
        raise InputError(message, remedy) from error

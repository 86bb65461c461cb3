"""Makes a root from one of Google's system images, once the user has accepted its licence."""

from __future__ import annotations

import hashlib
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from wheelforge.buildenv.ndk_download import LICENCE_URL
from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.documents import Table, load_document
from wheelforge.catalog.values import AbiName, Sha1, Size, Url
from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import DEFAULT_API, Abi, Target
from wheelforge.runners.android_root.disk import UnreadableImageError
from wheelforge.runners.android_root.root import SOURCES_REMEDY, ReadFile
from wheelforge.runners.android_root.sources import extract_root, read_image
from wheelforge.system import http


class SystemImage(Table):
    api: int
    url: Url
    sha1: Sha1
    size: Size


class _ImagesFile(Table):
    schema_: Literal[1]
    images: dict[AbiName, SystemImage]


def pinned_image(target: Target) -> SystemImage | None:
    """None if it is older than the oldest system that the target's wheels run on."""
    file = bundled("toolchains") / "android" / "system-images.toml"
    image = load_document(file, _ImagesFile).images.get(target.abi.name)
    return image if image and image.api >= (target.api or DEFAULT_API) else None


def no_root_remedy(target: Target) -> str:
    own = "--android-root a folder, an SDK system image, or `adb` for a connected device"
    if pinned_image(target):
        return f"Pass --accept-android-licenses to have a system image downloaded, or give {own}."
    return f"Give {own}."


def offer_system_image(
    target: Target, roots: Path, network: http.Network, reporter: Reporter, *, accepted: bool
) -> str | None:
    """A source for `prepare_android_root`, if there is an image and its licence is accepted."""
    if not (image := pinned_image(target)) or network.offline:
        return None
    question = (
        f"Running {target.abi.name} wheels takes Android's libraries, and none were found.\n"
        f"Accept Google's licence ({LICENCE_URL}) and download a system image ({image.size})?"
    )
    if not (accepted or reporter.confirm(question)):
        return None
    reporter = reporter.about(f"Android system image for {target.abi.name}")
    with reporter.stage("download"):
        return str(download_root(image, target.abi, roots, network, reporter))


def download_root(
    image: SystemImage, abi: Abi, roots: Path, network: http.Network, reporter: Reporter
) -> Path:
    """Only the libraries are kept, a small part of the image."""
    name = image.url.rpartition("/")[2]

    def unusable(reason: object) -> PrerequisiteError:
        return PrerequisiteError(f"{name} {reason}.", SOURCES_REMEDY.format(abi=abi.name))

    with ExitStack() as opened:

        def connect(scratch: Path) -> ReadFile:
            network.download([image.url], archive := scratch / name, None, reporter)
            with archive.open("rb") as stream:
                if (found := hashlib.file_digest(stream, "sha1").hexdigest()) != image.sha1:
                    raise unusable(f"has the SHA-1 {found}, and not the pinned {image.sha1}")
            with zipfile.ZipFile(archive) as files:
                disk = Path(files.extract(f"{abi.name}/system.img", scratch))
            archive.unlink()
            return read_image(opened.enter_context(disk.open("rb")), scratch)

        try:
            return extract_root(name, image.sha1, connect, abi, roots, reporter).path
        except UnreadableImageError as reason:
            raise unusable(reason) from reason

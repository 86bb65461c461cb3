"""How a plan is carried out on this machine. Nothing here changes a wheel."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class BuildSettings:
    out: Path = Path("dist")
    jobs: int | None = None
    keep_going: bool = False
    test: bool = True
    require_test: bool = False
    ndk: Path | None = None
    android_root: str | None = None
    accept_ndk_license: bool = False
    accept_image_license: bool = False  # that of the SDK's system images
    downloads: Path | None = None  # the folder that `fetch` filled
    offline: bool = False

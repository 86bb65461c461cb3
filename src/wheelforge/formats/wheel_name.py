"""A wheel's file name, and the error for a file that cannot be used as a wheel."""

from __future__ import annotations

from dataclasses import dataclass

from packaging.tags import Tag, parse_tag
from packaging.utils import parse_wheel_filename

from wheelforge.formats.zip import BadZipError

_AGAIN = "Download or build it again."
_DISTRUST = "Do not install it. Get the wheel again from a source you trust."
_REMEDIES = {
    "missing": "Pass the path of a .whl file.",
    "filename": "Give it back its name: NAME-VERSION-PYTHON-ABI-PLATFORM.whl.",
    "not-zip": f"It may be an error page or a Git LFS pointer. {_AGAIN}",
    "empty": _AGAIN,
    "truncated": _AGAIN,
    "corrupt": _AGAIN,
    "metadata": "Build it again, or mend it with `wheel unpack` and `wheel pack`.",
    "method": "Pack it again with `wheel pack`.",
    "symlink": "Wheels cannot hold links: build it with a copy of the file in its place.",
    "bomb": _DISTRUST,
    "duplicate": _DISTRUST,
    "unsafe-name": _DISTRUST,
}


class BadWheelError(BadZipError):
    """A file that cannot be used as a wheel."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message, _REMEDIES[kind])


@dataclass(frozen=True)
class WheelName:
    """The parts of a file name, spelled as they were. `str()` gives the file name."""

    distribution: str
    version: str
    build: str
    python: str
    abi: str
    platform: str  # several are joined by dots

    @classmethod
    def parse(cls, filename: str) -> WheelName:
        try:
            parse_wheel_filename(filename)
        except ValueError as error:
            raise BadWheelError("filename", f"{filename} is not the name of a wheel.") from error
        distribution, version, *build, python, abi, platform = filename[:-4].split("-")
        return cls(distribution, version, "".join(build), python, abi, platform)

    @property
    def tags(self) -> frozenset[Tag]:
        return parse_tag(f"{self.python}-{self.abi}-{self.platform}")

    def __str__(self) -> str:
        build = [self.build] if self.build else []
        parts = [self.distribution, self.version, *build, self.python, self.abi, self.platform]
        return "-".join(parts) + ".whl"

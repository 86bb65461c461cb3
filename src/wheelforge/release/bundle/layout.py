"""Where things are in a bundle's folder, and which of its files are modules."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from wheelforge.formats.wheel_writer import files_under
from wheelforge.release.bundle.sbom import NOTICES_FILE, SBOM_FILE

SITE, ARCHIVE, REPORT, RECORD = "site-packages", "site-packages.zip", "report.html", "bundle.json"
HOME, JNI_LIBS, RUNTIME_ARCHIVE = "python", "jniLibs", "runtime.zip"
PREFIX = "prefix"  # what wheels install outside site-packages, when there is no HOME to hold it
REMOVALS = "removed.txt"
# By their keys in --json.
OUTPUTS = {
    "site_packages": SITE,
    "zip": ARCHIVE,
    "python_home": HOME,
    "jni_libs": JNI_LIBS,
    "runtime_zip": RUNTIME_ARCHIVE,
    "prefix": PREFIX,
    "removed": REMOVALS,
    "sbom": SBOM_FILE,
    "notices": NOTICES_FILE,
    "report": REPORT,
}

_MODULE = re.compile(r"((?:\w+/)*\w+)(\.pyc?|\.(?:abi3|cpython-[\w-]+)\.so|\.so)")


@dataclass(frozen=True)
class Layout:
    """Files are named by their path from `root`, the bundle's folder."""

    root: Path
    stdlib: str | None = None  # if the bundle has a runtime

    @property
    def site(self) -> Path:
        return self.root / SITE

    def files(self) -> list[str]:
        """All that may ship, less cached bytecode."""
        tops = (SITE, HOME, JNI_LIBS) if self.stdlib else (SITE,)
        names = (f"{top}/{name}" for top in tops for name in files_under(self.root / top))
        return [name for name in names if "/__pycache__/" not in name]

    def split(self, name: str) -> tuple[str, str]:
        """The entry of sys.path that holds a file, if any does, and its path from there."""
        entries = (SITE, f"{self.stdlib}/lib-dynload", self.stdlib) if self.stdlib else (SITE,)
        for entry in entries:
            if name.startswith(f"{entry}/"):
                return entry, name[len(entry) + 1 :]
        return "", name

    def module_of(self, name: str) -> str | None:
        entry, path = self.split(name)
        if not (entry and (match := _MODULE.fullmatch(path))):
            return None
        if match[2] == ".so":  # as often a plain library
            init = f"PyInit_{match[1].rpartition('/')[2]}".encode()
            if init not in (self.root / name).read_bytes():
                return None
        return match[1].removesuffix("/__init__").replace("/", ".")

"""What the rules need to know of a wheel, an installed tree or one ABI of an app."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from pathlib import Path
from typing import Literal

from packaging.tags import Tag, parse_tag

from wheelforge.audit.platforms import Platform
from wheelforge.core.errors import InputError
from wheelforge.formats.elf import ElfError, ElfFile
from wheelforge.formats.elf_model import DF_1_PIE, DT
from wheelforge.formats.wheel import RecordEntry

SITE = "/prefix/lib/python3/site-packages"  # where everything is imagined to be installed
STDLIB = "/prefix/lib/python3"
APP_LIBRARIES = "/app/lib"  # lib/<abi> of an APK, where the linker looks unasked
APP_DATA = "/app/data"  # the rest of an app, which only its own code could unpack
SAMPLE = re.compile(r"(^|/)(tests?|testdata|test_data|fixtures|examples?)/")
_MAX_TAGS = 256
LIBRARY_NAME = re.compile(r"\.so(\.\d+)*$")
LIBPYTHON = re.compile(r"libpython(\d)(?:\.(\d{1,3}))?([a-z]*)\.so((?:\.\d+)*)")
_PYTHON_SUFFIX = re.compile(r"\.(cpython-[^./]*|abi3t?(-[^./]*)?|pypy[^./]*|graalpy[^./]*)\.so$")
_CPU_WORD = re.compile(
    r"aarch64|arm64|armv\d\w?|arm|x86[_-]64|amd64|x64|x86|i[36]86|ppc64(le)?|s390x|musl|gnu"
)
_SCHEMES = {"purelib": SITE, "platlib": SITE, "scripts": "/prefix/bin", "data": "/prefix"}


class TooLargeError(InputError):
    """More than the audit will hold in memory."""


@dataclass(eq=False)
class NativeFile:
    path: str  # inside its wheel or folder
    elf: ElfFile
    digest: str
    atomics: int
    owner: Inventory = field(repr=False)

    @cached_property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @cached_property
    def location(self) -> str:
        return self.owner.locate(self.path)

    @property
    def in_app_libraries(self) -> bool:
        return posixpath.dirname(self.location) == APP_LIBRARIES

    @cached_property
    def init_functions(self) -> list[str]:
        prefixes = ("PyInit_", "PyInitU_", "PyModExport_", "PyModExportU_")
        return [name for name in self.elf.dynamic.exports if name.startswith(prefixes)]

    @cached_property
    def is_extension(self) -> bool:
        if has_python_suffix(self.name):
            return True
        plain = self.name.endswith(".so") and bool(self.init_functions)
        own_init = f"PyInit_{self.name[:-3]}" in self.init_functions
        return plain and (own_init or not self.name.startswith("lib"))

    @cached_property
    def is_program(self) -> bool:
        elf = self.elf
        if self.is_extension or (LIBRARY_NAME.search(self.name) and self.name[:3] != "lib"):
            return False
        if elf.type == "ET_EXEC" or elf.dynamic.tags.get(DT.FLAGS_1, 0) & DF_1_PIE:
            return True
        return bool(elf.interpreter) and not elf.soname and not LIBRARY_NAME.search(self.name)

    @property
    def is_static(self) -> bool:
        """A program that the kernel starts with no loader."""
        return self.is_program and self.elf.interpreter is None and not self.elf.needed


@dataclass(eq=False)
class Inventory:
    path: Path
    kind: Literal["wheel", "tree", "app", "aar", "library"]
    name: str = ""
    tags: frozenset[Tag] = frozenset()  # of the file name; of every WHEEL in a folder
    platform: Platform | None = None  # where something other than the tags decides it
    requires: frozenset[str] = frozenset()
    sizes: dict[str, int] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    binaries: list[NativeFile] = field(default_factory=list)
    malformed: dict[str, ElfError] = field(default_factory=dict)
    impostors: dict[str, bytes] = field(default_factory=dict)  # named as libraries; their heads
    other_systems: list[str] = field(default_factory=list)  # Mach-O and PE files
    sources: dict[str, bytes] = field(default_factory=dict)  # Python files, but for tests
    texts: dict[str, bytes] = field(default_factory=dict)  # metadata and manifests
    locations: dict[str, str] = field(default_factory=dict)  # of files that a packager placed
    library_folders: tuple[str, ...] = ()  # searched for every file, with no RUNPATH
    links: dict[str, str | None] = field(default_factory=dict)  # to a member, or out of the folder
    neighbours: Inventory | None = None  # what lies beside a bare library, and that it needs
    dist_infos: list[str] = field(default_factory=list)
    wheel: Message | None = None
    metadata: Message | None = None
    record: list[RecordEntry] | None = None
    weight: int = 0
    text_bytes: int = 0
    unread_sources: list[str] = field(default_factory=list)  # beyond the limits

    @property
    def is_wheel(self) -> bool:
        return self.kind == "wheel"

    @property
    def is_app(self) -> bool:
        """Whether Android's packaging, rather than Python's, placed its files."""
        return self.kind not in ("wheel", "tree")

    def locate(self, path: str) -> str:
        """Where on the device a file will be."""
        return self.locations.get(path) or installed_at(path)

    def import_path(self, path: str) -> str:
        """A file's path below site-packages, or nothing if it is elsewhere."""
        _, found, inside = self.locate(path).rpartition("/site-packages/")
        return inside if found else ""

    @cached_property
    def library_names(self) -> frozenset[str]:
        """Every name that one of its libraries goes by. Ask only once it has been read."""
        names = (posixpath.basename(path) for path in (*self.sizes, *self.links) if ".so" in path)
        sonames = (binary.elf.soname for binary in self.binaries if binary.elf.soname)
        return frozenset((*filter(LIBRARY_NAME.search, names), *sonames))

    @cached_property
    def top_names(self) -> frozenset[str]:
        """What `import` finds in it. A file such as distutils-precedence.pth counts as a module."""
        paths = map(self.import_path, self.sizes)
        return frozenset(re.split(r"-.*\.pth$|[./]", path, maxsplit=1)[0] for path in paths)

    @cached_property
    def libpythons(self) -> list[str]:
        """The interpreter, where an app brings its own. Ask only once it has been read."""
        names = (binary.name for binary in self.binaries if binary.in_app_libraries)
        return sorted(filter(LIBPYTHON.fullmatch, names)) if self.kind == "app" else []

    @cached_property
    def needed(self) -> set[str]:
        """Every name that one of its files needs. Ask only once it has been read."""
        return {name for binary in self.binaries for name in binary.elf.needed}


def has_python_suffix(name: str) -> bool:
    return bool(_PYTHON_SUFFIX.search(name))


def without_cpu(text: str) -> str:
    return _CPU_WORD.sub("", text)


def installed_at(member: str) -> str:
    first, _, rest = member.partition("/")
    scheme, _, inside = rest.partition("/")
    if first.endswith(".data") and scheme in _SCHEMES:
        return normalise(f"{_SCHEMES[scheme]}/{inside}")
    return f"{SITE}/{member}"


def normalise(location: str) -> str:
    return re.sub(
        r"^/prefix/lib/python3\.\d+t?/", "/prefix/lib/python3/", posixpath.normpath(location)
    )


def tags_in(wheel: Message) -> frozenset[Tag]:
    """The well-formed tags of a WHEEL file."""
    tags: set[Tag] = set()
    for line in wheel.get_all("Tag", [])[:_MAX_TAGS]:
        with suppress(ValueError):
            tags |= parse_tag(text) if (text := str(line).strip()).count(".") < 16 else set()
    return frozenset(tags)

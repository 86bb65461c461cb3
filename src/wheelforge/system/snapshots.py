"""A user's file or folder as it was at one moment: what is keyed, and then compiled."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from wheelforge.core.errors import InputError
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.system import git
from wheelforge.system.atomic import link, remove
from wheelforge.system.trees import content_files

MOST_FILES = 200_000
# Later than 1980, where zip's dates begin, and earlier than anything that a build writes.
_FIRST_TIME = 1_000_000_000
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "meson.build", "CMakeLists.txt")
_ASKS_GIT = re.compile(
    rb"(?i)scm|vcs|versioneer|versioning|dunamai|miniver|pbr|(?<![.a-z])git(?!hub|lab|ignore|[+:@])"
)


class SnapshotFile(NamedTuple):
    name: str
    kind: Literal["file", "executable", "link"]
    content: str  # its sha256, or where a link leads
    age: int = 0  # its place in the order of the files' times


@dataclass(frozen=True)
class Snapshot:
    """Its content counts in keys; its place does not. A lone file has the name ""."""

    path: Path
    files: tuple[SnapshotFile, ...]
    checkout: git.GitState | None = None  # for a project that asks git for its version or files

    @property
    def is_file(self) -> bool:
        return [file.name for file in self.files] == [""]

    @property
    def digests(self) -> dict[str, str]:
        return {file.name: file.content for file in self.files}

    @cached_property
    def digest(self) -> str:
        """Of names and bytes alone, so it is the same in every copy."""
        return self.files[0].content if self.is_file else hash_value(self.digests)

    @cached_property
    def key(self) -> str:
        """Of all that a build can tell from the restored folder."""
        return hash_value([self.files, self.checkout and astuple(self.checkout)])

    def only(self, wanted: Callable[[str], bool]) -> Snapshot:
        return replace(self, files=tuple(file for file in self.files if wanted(file.name)))


def take_snapshot(path: Path, objects: Path | None = None) -> Snapshot:
    """Names, bytes, links and modes. With `objects`, the bytes are kept there, by their hash."""
    return Snapshot(path, tuple(_read(path, objects)))


def snapshot_sources(path: Path, objects: Path | None = None) -> Snapshot:
    """With the order of the files' times, and git's state if the project asks for it."""
    times = _read(path, objects)
    if not path.is_dir():
        return Snapshot(path, (next(iter(times))._replace(kind="file"),))
    committed = git.committed_files(path)
    ages = _ages(times, committed)
    asks_git = committed and any(
        (path / name).is_file() and _ASKS_GIT.search((path / name).read_bytes())
        for name in _BUILD_FILES
    )
    files = tuple(file._replace(age=ages[file.name]) for file in times)
    return Snapshot(path, files, git.read_state(path) if asks_git else None)


def restore(snapshot: Snapshot, destination: Path, objects: Path | None = None) -> None:
    """Lay it out from the kept bytes, or else from the user's files if they are still the same."""
    remove(destination)
    state = snapshot.checkout
    top = folder = destination
    if state and state.prefix:
        # The project may look for the top of its checkout, above its own folder.
        remove(top := destination.with_name(f"{destination.name}-checkout"))
        link(destination, folder := top / state.prefix)
    (folder.parent if snapshot.is_file else folder).mkdir(parents=True, exist_ok=True)
    for file in snapshot.files:
        copy = folder / file.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.kind == "link":
            copy.symlink_to(file.content)
        else:
            _copy_checked(file, snapshot.path / file.name, objects, copy)
            copy.chmod(0o755 if file.kind == "executable" else 0o644)
        os.utime(copy, (_FIRST_TIME + 2 * file.age,) * 2, follow_symlinks=False)
    if state:
        git.recreate(state, snapshot.path, top)


def first_change(snapshot: Snapshot, objects: Path | None = None) -> Path | None:
    """A file that was changed, added or removed since. Times and modes do not count."""
    then, now = snapshot.digests, take_snapshot(snapshot.path, objects).digests
    for name in sorted(then | now):
        if then.get(name) != now.get(name):
            return snapshot.path / name
    if (state := snapshot.checkout) and not git.has_history(snapshot.path, state):
        return snapshot.path / ".git"
    return None


def _read(path: Path, objects: Path | None) -> dict[SnapshotFile, int]:
    """Each file, and its time."""
    try:
        walk = content_files(path) if path.is_dir() else iter([("", path, False)])
        found = list(itertools.islice(walk, MOST_FILES + 1))
        if len(found) > MOST_FILES:
            raise InputError(
                f"{path} holds more than {MOST_FILES:,} files, counting those behind its links.",
                "Name the project's own folder, or an sdist of it.",
            )
        return {_describe(*each, objects): each[1].lstat().st_mtime_ns for each in found}
    except PermissionError as error:
        remedy = "Make it readable, or move it out of the project."
        raise InputError(f"Cannot read {error.filename}.", remedy) from None


def _describe(name: str, file: Path, is_link: bool, objects: Path | None) -> SnapshotFile:
    if is_link:
        return SnapshotFile(name, "link", str(file.readlink()))
    digest = hash_file(file)
    if objects and not (objects / digest).exists():
        shutil.copyfile(file, copy := objects / f"{uuid.uuid4().hex}.part")
        digest = hash_file(copy)  # the copy is what counts, should the file be changing
        copy.replace(objects / digest)
    return SnapshotFile(name, "executable" if file.stat().st_mode & 0o100 else "file", digest)


def _ages(times: Mapping[SnapshotFile, int], committed: Collection[str]) -> dict[str, int]:
    """Committed files that follow each other go by name, as in a new clone: so clones agree."""
    ordered = sorted((time, file.name in committed, file.name) for file, time in times.items())
    ages, clock = dict[str, int](), itertools.count()
    for moment, group in itertools.groupby(ordered, lambda each: None if each[1] else each[0]):
        names = sorted(name for _, _, name in group)
        ticks = clock if moment is None else itertools.repeat(next(clock))
        ages |= zip(names, ticks, strict=False)
    return ages


def _copy_checked(file: SnapshotFile, original: Path, objects: Path | None, copy: Path) -> None:
    kept = objects and objects / file.content
    for source in filter(None, (kept, original)):
        if source.is_file():
            shutil.copyfile(source, copy)
            if hash_file(copy) == file.content:
                return
            if source == kept:
                source.unlink(missing_ok=True)
    raise InputError(f"{original} has changed since the build was planned.", "Plan it again.")

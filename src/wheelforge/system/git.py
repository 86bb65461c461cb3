"""What git knows of a user's folder, and a repository that tells a copy of it the same."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from wheelforge.core.errors import PrerequisiteError
from wheelforge.system.atomic import write_text
from wheelforge.system.process import CommandError, clean_environment, run

_NAMES_AT_ONCE = 500


@dataclass(frozen=True)
class GitState:
    """All that a version can be worked out from. Names start at the top of the checkout."""

    prefix: str  # of the folder in the checkout
    head: str
    branch: str | None
    tags: tuple[str, ...]  # as the lines of packed-refs
    shallow: tuple[str, ...]
    added: tuple[str, ...]  # staged, and not in HEAD
    modified: tuple[str, ...]


def git(folder: Path, *arguments: str) -> str:
    env = clean_environment(PATH=os.environ.get("PATH", os.defpath), GIT_OPTIONAL_LOCKS="0")
    return run(["git", "--literal-pathspecs", *arguments], cwd=folder, env=env).output


def changed_files(folder: Path, *arguments: str) -> list[str]:
    with tempfile.NamedTemporaryFile() as listing:  # apart from git's warnings
        options = ("--name-only", "--no-renames", "--no-relative", "-z", f"--output={listing.name}")
        git(folder, "diff", *options, *arguments)
        return _names(os.fsdecode(listing.read()))


def committed_files(folder: Path) -> set[str]:
    """Those below `folder` that are as HEAD has them; none outside a checkout."""
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return set()
    try:
        modified = changed_files(folder, "--relative", "HEAD")
        return set(_names(git(folder, "ls-files", "-z"))).difference(modified)
    except (CommandError, PrerequisiteError):
        return set()  # git is missing, there is no commit yet, or the checkout is someone else's


def read_state(folder: Path) -> GitState:
    head, branch = git(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()[-2:]
    tags = git(folder, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    shallow = _git_path(folder, "shallow")
    return GitState(
        prefix=git(folder, "rev-parse", "--show-prefix").rstrip("/\n"),
        head=head,
        branch=branch if branch.startswith("refs/") else None,
        tags=tuple(tags.splitlines()),
        shallow=tuple(shallow.read_text().split()) if shallow.exists() else (),
        added=tuple(changed_files(folder, "--diff-filter=A", "HEAD")),
        modified=tuple(changed_files(folder, "HEAD")),
    )


def has_history(folder: Path, state: GitState) -> bool:
    """Whether this checkout, which may be another clone, holds the commits of that state."""
    if not committed_files(folder):
        return False
    now = read_state(folder)
    return (now.head, now.shallow) == (state.head, state.shallow) and {*state.tags} <= {*now.tags}


def recreate(state: GitState, original: Path, top: Path) -> None:
    """Make `top` a checkout in that state. It reads the original's objects, which never change."""
    kind = ["--object-format=sha256"] if len(state.head) == 64 else []
    git(top, "-c", "init.defaultRefFormat=files", "init", "--quiet", "--template=", *kind)
    files = {
        "objects/info/alternates": [str(_git_path(original, "objects"))],
        "packed-refs": [*state.tags, *([f"{state.head} {state.branch}"] if state.branch else [])],
        "HEAD": [f"ref: {state.branch}" if state.branch else state.head],
        "shallow": list(state.shallow),
    }
    for name, lines in files.items():
        if lines:
            write_text(top / ".git" / name, "".join(f"{line}\n" for line in lines))
    git(top, "read-tree", "HEAD")
    _update_index(top, "--add", [name for name in state.added if (top / name).is_file()])
    # What the copy leaves out, or holds in place of a link, is no change of the user's.
    _update_index(top, "--skip-worktree", sorted(set(changed_files(top)) - set(state.modified)))


def _update_index(top: Path, option: str, names: list[str]) -> None:
    for start in range(0, len(names), _NAMES_AT_ONCE):
        git(top, "update-index", option, "--", *names[start : start + _NAMES_AT_ONCE])


def _git_path(folder: Path, name: str) -> Path:
    return (folder / git(folder, "rev-parse", "--git-path", name).splitlines()[-1]).resolve()


def _names(listing: str) -> list[str]:
    return [name for name in listing.split("\0") if name]

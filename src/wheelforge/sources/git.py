"""The tree of one git commit, kept in the store."""

from __future__ import annotations

import os
from pathlib import Path

from wheelforge.catalog.source import Source
from wheelforge.core.errors import PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_value
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Facts
from wheelforge.system import http
from wheelforge.system.atomic import remove
from wheelforge.system.process import CommandError, clean_environment, run


def commit_key(source: Source) -> str:
    return hash_value([source.commit, source.submodules])


def fetch_commit(fetcher: Fetcher, source: Source, reporter: Reporter) -> Path:
    def check_out(folder: Path) -> Facts:
        tree, failures = folder / "tree", []
        for url in source.git:
            try:
                _check_out(url, source, tree)
            except CommandError as error:
                failures.append(http.redact(f"{url}: {error.detail}"))
                remove(tree)
            else:
                for metadata in list(tree.rglob(".git")):
                    remove(metadata)
                return {"label": f"commit {source.commit}"}
        raise PrerequisiteError(
            f"Cannot fetch commit {source.commit}.",
            "Check the network, and that the repository has that commit.",
            detail="\n".join(failures),
        )

    return fetcher.store.ensure("downloads", commit_key(source), check_out, reporter).path / "tree"


def _check_out(url: str, source: Source, tree: Path) -> None:
    assert source.commit
    tree.mkdir()
    ssh = {name: os.environ[name] for name in ("SSH_AUTH_SOCK", "PATH") if name in os.environ}
    env = clean_environment(GIT_TERMINAL_PROMPT="0", **ssh)

    def git(*arguments: str) -> None:
        run(["git", "-c", "core.autocrlf=false", *arguments], cwd=tree, env=env)

    git("init", "--quiet")
    git("remote", "add", "--", "origin", url)
    try:
        git("fetch", "--quiet", "--depth=1", "origin", source.commit)
    except CommandError:
        git("fetch", "--quiet", "--tags", "origin")  # some servers give out only what refs name
    git("checkout", "--quiet", "--detach", source.commit)
    if source.submodules:
        git("submodule", "update", "--quiet", "--init", "--recursive", "--depth=1")

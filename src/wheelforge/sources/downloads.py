"""Files by hash: each is downloaded once, into the store."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from wheelforge.catalog.source import Source
from wheelforge.core.errors import InputError, PrerequisiteError, WheelforgeError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.plan.indexes import IndexFile, Pin
from wheelforge.sources.crates import crate_url
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.index import parse_filename, project_files
from wheelforge.sources.registries import debian_mirrors, debian_snapshots, maven_repositories
from wheelforge.store.store import Facts

Locator = Callable[[], Iterable[str]]


def fetch_file(
    fetcher: Fetcher, name: str, sha256: str, locate: Locator, reporter: Reporter
) -> Path:
    """`locate` is called only if the file is nowhere at hand, since it may need the network."""

    def locations() -> Iterator[str]:
        yield from locate()

    def download(folder: Path) -> Facts:
        fetcher.network.download(locations(), folder / name, sha256, reporter)
        return {"file": name, "label": name}

    entry = fetcher.store.ensure("downloads", sha256, download, reporter)
    return entry.path / str(entry.facts["file"])


def fetch_listed(fetcher: Fetcher, file: IndexFile, reporter: Reporter) -> tuple[Path, str]:
    """A file of an index, and its hash, which the index need not have told."""
    if file.sha256:
        locate = (lambda: [file.url]) if file.url else (lambda: _by_name(file.name, fetcher))
        path, sha256 = fetch_file(fetcher, file.name, file.sha256, locate, reporter), file.sha256
    else:
        with tempfile.TemporaryDirectory(dir=fetcher.store.folder("tmp")) as temporary:
            fetcher.network.download([file.url], copy := Path(temporary, file.name), None, reporter)
            sha256 = hash_file(copy)
            path = fetch_file(fetcher, file.name, sha256, lambda: [copy.as_uri()], reporter)
    return path, sha256


def fetch_pin(fetcher: Fetcher, pin: Pin, reporter: Reporter) -> Path:
    return fetch_listed(fetcher, IndexFile(pin.file, "", "", pin.sha256), reporter)[0]


def archive_name(source: Source) -> str:
    places = (source.wheel or "", *source.debian, source.maven or "", *source.url)
    names = [unquote(urlsplit(at).path).rpartition("/")[2] for at in places]
    other = f"{source.crate.replace('@', '-')}.crate" if source.crate else f"{source.pypi}-source"
    return next(filter(None, names), other)


def fetch_archive(fetcher: Fetcher, source: Source, version: str, reporter: Reporter) -> Path:
    assert source.sha256
    name = archive_name(source)
    return fetch_file(
        fetcher, name, source.sha256, lambda: _locations(source, version, fetcher), reporter
    )


def _by_name(name: str, fetcher: Fetcher) -> list[str]:
    parsed = parse_filename(name)
    urls = [
        file.url
        for file in project_files(parsed[0] if parsed else "", fetcher)
        if file.name == name
    ]
    if not urls:
        raise PrerequisiteError(
            f"No index has {name}, which the lock file pins.",
            "Add the index that had it, or lock again with `wheelforge fetch --update`.",
        )
    return urls


def _locations(source: Source, version: str, fetcher: Fetcher) -> Iterator[str]:
    """A registry that cannot be asked is no failure while another kind of location remains."""
    failures: list[WheelforgeError] = []
    found = False
    locators: tuple[Callable[[], list[str]], ...] = (
        lambda: _on_python_index(source, version, fetcher),
        lambda: [url for file in source.debian for url in in_debian_pool(file)],
        lambda: [crate_url(source, fetcher.network)] if source.crate else [],
        lambda: [f"{at}/{source.maven}" for at in maven_repositories()] if source.maven else [],
        lambda: source.url,
        lambda: _in_debian_snapshots(source),  # last, since it is slow and rationed
    )
    for locate in locators:
        try:
            urls = locate()
        except WheelforgeError as error:
            failures.append(error)
            continue
        found = found or bool(urls)
        yield from urls
    if not found:
        raise failures[0]


def _on_python_index(source: Source, version: str, fetcher: Fetcher) -> list[str]:
    if not source.pypi:
        return []
    files = project_files(source.pypi, fetcher)
    matches = [file for file in files if file.sha256 == source.sha256]
    # An index may list no hashes; and if the pin is wrong, the download says what it should be.
    if source.wheel:
        matches = matches or [file for file in files if file.name == source.wheel]
    else:
        matches = matches or [f for f in files if not f.is_wheel and f.version == version]
    if not matches:
        raise InputError(
            f"The index has no file of {source.pypi} with the hash {source.sha256}."
            if files
            else f"The index has no project named {source.pypi}.",
            "Check pypi, sha256 and the version in the recipe, and pip's index-url.",
        )
    return [file.url for file in matches]


def in_debian_pool(file: str) -> Iterator[str]:
    initial = file[:4] if file.startswith("lib") else file[0]
    for mirror in debian_mirrors():
        component = "updates/main" if "security" in urlsplit(mirror).path else "main"
        yield f"{mirror}/pool/{component}/{initial}/{file}"


def _in_debian_snapshots(source: Source) -> list[str]:
    if not source.debian_snapshot:
        return []
    return [f"{debian_snapshots()}/file/{source.debian_snapshot}/{quote(archive_name(source))}"]

import hashlib
import subprocess

import pytest
from support.projects import write_files

from wheelforge.catalog.source import Source
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.sources import registries
from wheelforge.sources.downloads import fetch_archive
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.git import fetch_commit
from wheelforge.store.store import Store

BODY = b"archive"
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "cache") as store:
        yield store


@pytest.fixture
def registry(files_server, monkeypatch):
    monkeypatch.setenv("WHEELFORGE_INDEX_URL", f"{files_server.url}/simple/")
    monkeypatch.setenv("WHEELFORGE_DEBIAN_MIRROR", f"{files_server.url}/debian")
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    return files_server


def fetch(store, **keys):
    source = Source.model_validate({"sha256": SHA256, **keys})
    return fetch_archive(Fetcher(store), source, "1.0", Reporter()).read_bytes()


def list_on_index(server, sha256=SHA256):
    server.files["/simple/demo/"] = f'<a href="/f#sha256={sha256}">demo-1.0.tar.gz</a>'.encode()
    server.files["/f"] = BODY


def test_an_sdist_is_found_by_name_and_downloaded_once(store, registry):
    list_on_index(registry)
    assert fetch(store, pypi="Demo") == fetch(store, pypi="Demo") == BODY
    assert registry.requests.count("/f") == 1


def test_a_wrong_pin_is_told_the_true_hash(store, registry):
    list_on_index(registry)
    with pytest.raises(InputError, match="pinned hash") as raised:
        fetch(store, pypi="demo", sha256="0" * 64)
    assert SHA256 in raised.value.detail


@pytest.mark.parametrize("path", ["z/zlib/zlib_1.orig.tar.gz", "libf/libffi/libffi_3.orig.tar.gz"])
def test_a_debian_file_is_found_in_the_pool(store, registry, path):
    registry.files[f"/debian/pool/main/{path}"] = BODY
    assert fetch(store, debian=path.partition("/")[2]) == BODY


def test_each_kind_of_location_stands_in_for_the_one_before(store, registry):
    registry.files["/upstream.tar.gz"] = BODY
    url = f"{registry.url}/upstream.tar.gz"
    assert fetch(store, pypi="absent", debian="absent/absent_1.orig.tar.gz", url=url) == BODY


def test_debian_mirrors_come_from_apt(tmp_path, monkeypatch):
    monkeypatch.delenv("WHEELFORGE_DEBIAN_MIRROR", raising=False)
    monkeypatch.setattr(registries, "APT_FOLDER", tmp_path)
    with pytest.raises(PrerequisiteError) as raised:
        registries.debian_mirrors()
    assert "WHEELFORGE_DEBIAN_MIRROR" in raised.value.remedy
    write_files(
        tmp_path,
        {
            "sources.list": "# deb http://127.0.0.1/old/debian x main\n"
            "deb [arch=amd64] http://127.0.0.1/debian/ stable main\n",
            "sources.list.d/a.sources": "Types: deb\nURIs: http://127.0.0.1/ubuntu\n",
            "sources.list.d/b.list": "deb http://127.0.0.1/vendor stable main\n",
        },
    )
    assert registries.debian_mirrors() == ["http://127.0.0.1/debian", "http://127.0.0.1/ubuntu"]


def test_a_commit_is_fetched_though_its_branch_moved_on(store, tmp_path):
    repository = tmp_path / "repository"

    def commit(text):
        write_files(repository, {"file": text})
        identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", text]):
            subprocess.run(["git", *arguments], cwd=repository, check=True)
        return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repository, text=True)

    pinned = commit("first").strip()
    commit("second")
    urls = [str(tmp_path / "absent"), repository.as_uri()]
    tree = fetch_commit(Fetcher(store), Source(git=urls, commit=pinned), Reporter())
    assert {file.name: file.read_text() for file in tree.iterdir()} == {"file": "first"}
    with pytest.raises(PrerequisiteError, match="Cannot fetch commit"):
        fetch_commit(Fetcher(store), Source(git=urls, commit="1" * 40), Reporter())

import hashlib
import json
import subprocess
from urllib.parse import urlsplit

import pytest
from support.projects import write_files

from wheelforge.catalog.source import Source
from wheelforge.catalog.toolchains import load_toolchain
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


def test_the_security_archive_is_beside_the_mirror(store, registry):
    registry.files["/debian-security/pool/updates/main/d/demo/demo_1.orig.tar.gz"] = BODY
    assert fetch(store, debian="demo/demo_1.orig.tar.gz") == BODY


def test_a_file_that_debian_deleted_comes_from_its_snapshots(store, registry, monkeypatch):
    monkeypatch.setenv("WHEELFORGE_DEBIAN_SNAPSHOTS", f"{registry.url}/snapshots/")
    sha1 = hashlib.sha1(BODY).hexdigest()
    registry.files[f"/snapshots/file/{sha1}/demo_1.orig.tar.gz"] = BODY
    assert fetch(store, debian="demo/demo_1.orig.tar.gz", **{"debian-snapshot": sha1}) == BODY
    assert registry.requests[0].startswith("/debian/pool/")


@pytest.mark.parametrize(
    ("template", "path"),
    [
        ("/dl/", "/dl/Demo/1.2.3/download"),
        ("/{lowerprefix}/{crate}-{version}/{sha256-checksum}", f"/de/mo/Demo-1.2.3/{SHA256}"),
    ],
)
def test_a_crate_comes_from_cargos_registry(store, registry, tmp_path, monkeypatch, template, path):
    config = f"""[source]
    crates-io.replace-with = "ours"
    ours.registry = "sparse+{registry.url}/index/"
    """
    write_files(tmp_path, {"config.toml": config})
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    registry.files["/index/config.json"] = json.dumps({"dl": registry.url + template}).encode()
    registry.files[path] = BODY
    assert fetch(store, crate="Demo@1.2.3") == BODY


def test_a_server_that_is_no_index_of_crates_is_named(store, registry, monkeypatch):
    monkeypatch.setenv("WHEELFORGE_CRATES_INDEX", registry.url)
    with pytest.raises(PrerequisiteError, match="not an index of crates"):
        fetch(store, crate="demo@1.2.3")


def test_apts_debian_mirrors_come_first_and_no_other_repository_counts(tmp_path, monkeypatch):
    monkeypatch.delenv("WHEELFORGE_DEBIAN_MIRROR", raising=False)
    monkeypatch.setattr(registries, "APT_FOLDER", tmp_path)
    defaults = registries.debian_mirrors()
    assert [urlsplit(url).path for url in defaults] == ["/debian", "/debian-security"]
    write_files(
        tmp_path,
        {
            "sources.list": "# deb http://127.0.0.1/old/debian stable main\n"
            "deb [arch=amd64] http://127.0.0.1/debian-remote/ bookworm-updates main\n"
            "deb http://127.0.0.1/debian-mirrors/ubuntu noble main universe\n",
            "sources.list.d/a.sources": "URIs: http://127.0.0.1/ubuntu\nSuites: noble\n"
            "Components: main\n\nURIs: http://127.0.0.1/debian2\n# why\nSuites: trixie\n"
            "Components: main\n",
            "sources.list.d/b.list": "deb http://127.0.0.1/vendor stable main\n"
            "deb http://127.0.0.1/vendor/debian bookworm stable\n",
        },
    )
    ours = ["http://127.0.0.1/debian-remote", "http://127.0.0.1/debian2"]
    assert registries.debian_mirrors() == [*ours, *defaults]
    monkeypatch.setenv("WHEELFORGE_DEBIAN_MIRROR", "http://127.0.0.1/chosen/")
    assert registries.debian_mirrors() == ["http://127.0.0.1/chosen"]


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


@pytest.mark.parametrize("system", ["android", "linux"])
def test_every_source_of_a_toolchain_has_a_location_that_lasts(system):
    declared = load_toolchain(system).declared
    pythons = [each for choices in declared.python.values() for each in choices.official.values()]
    sources = [source for python in pythons for source in python.archives]
    sources += [source for abi in declared.abis.values() for source in abi.sysroot]
    assert sources and [source for source in sources if not source.lasts] == []

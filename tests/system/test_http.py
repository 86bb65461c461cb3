import gzip
import hashlib

import pytest
from support.files_server import CUT, STALL

from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.system import http

BODY = b"source" * 1000
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(http, "RETRY_DELAYS", (0, 0, 0))


@pytest.mark.parametrize("faults", [[429], [500, 503], [CUT], [STALL]])
def test_a_passing_fault_is_retried(files_server, tmp_path, monkeypatch, faults):
    monkeypatch.setattr(http, "TIMEOUT", (5, 1))
    files_server.files["/a"], files_server.faults["/a"] = BODY, list(faults)
    http.Network().download([f"{files_server.url}/a"], tmp_path / "a", SHA256)
    assert (tmp_path / "a").read_bytes() == BODY
    assert len(files_server.requests) > len(faults)


def test_later_locations_stand_in_for_missing_and_wrong_files(files_server, tmp_path):
    files_server.files |= {"/wrong": b"other", "/right": BODY}
    urls = [f"{files_server.url}/{name}" for name in ("missing", "wrong", "right", "unused")]
    events = []
    http.Network().download(urls, tmp_path / "a", SHA256, Reporter(events.append))
    assert files_server.requests == ["/missing", "/wrong", "/right"]
    assert (events[-1].done, events[-1].total) == (len(BODY), len(BODY))


def test_a_wrong_hash_names_both_sums_and_leaves_nothing(files_server, tmp_path):
    files_server.files["/a"] = b"other"
    with pytest.raises(InputError, match=SHA256) as raised:
        http.Network().download([f"{files_server.url}/a"], tmp_path / "a", SHA256)
    assert hashlib.sha256(b"other").hexdigest() in raised.value.detail
    assert not list(tmp_path.iterdir())


def test_a_lasting_fault_is_named_without_the_password(files_server, tmp_path):
    files_server.files["/a"], files_server.faults["/a"] = BODY, [500] * 9
    url = files_server.url.replace("//", "//user:secret@") + "/a"
    with pytest.raises(PrerequisiteError) as raised:
        http.Network().download([url], tmp_path / "a", SHA256)
    assert "HTTP 500" in raised.value.detail
    assert "secret" not in raised.value.detail


def test_a_tarball_labelled_as_encoded_is_saved_as_stored(files_server, tmp_path):
    packed = files_server.files["/a.tar.gz"] = gzip.compress(BODY)
    files_server.headers["Content-Encoding"] = "gzip"
    sha256 = hashlib.sha256(packed).hexdigest()
    http.Network().download([f"{files_server.url}/a.tar.gz"], tmp_path / "a", sha256)
    assert (tmp_path / "a").read_bytes() == packed

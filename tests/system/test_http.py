import gzip
import hashlib
import ssl
import subprocess

import pytest
from support.files_server import CUT, STALL, serving

from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.system import http, retries

BODY = b"source" * 1000
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF", 0)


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


@pytest.mark.parametrize("fault", [503, CUT])
def test_a_page_and_a_download_are_tried_equally_often(files_server, tmp_path, fault):
    files_server.files["/a"], files_server.faults["/a"] = BODY, [fault] * 11
    url, network = f"{files_server.url}/a", http.Network()
    with pytest.raises(PrerequisiteError):
        network.download([url], tmp_path / "a", SHA256)
    assert len(files_server.requests) == retries.RETRIES + 1
    files_server.faults["/a"] = [fault] * retries.RETRIES
    assert network.get(url, {}).content == BODY


@pytest.mark.parametrize("password", ["hun/ter2", "hun[ter2", "hun#ter2", "hun?ter2"])
def test_a_password_that_breaks_its_address_is_refused_unseen(files_server, password):
    url = files_server.url.replace("//", f"//me:{password}@")
    with pytest.raises(InputError, match="cannot be read") as raised:
        http.Network().get(url, {})
    assert "ter2" not in str(vars(raised.value)) + http.redact(url)
    assert not files_server.requests


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "see http://token@host/a and http://host/b@1",
            "see http://****@host/a and http://host/b@1",
        ),
        ("http://me:a@b@host/", "http://****@host/"),
        ("http://host/t/secret/channel", "http://host/t/****/channel"),
        ("http://host/a?x=1&X-Amz-Signature=secret", "http://host/a?x=1&X-Amz-Signature=****"),
    ],
)
def test_every_kind_of_credential_is_hidden(text, shown):
    assert http.redact(text) == shown


def test_only_a_trusted_certificate_of_the_right_host_is_accepted(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=x"
    )
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    with serving(context) as server:
        server.files["/a"] = BODY
        with pytest.raises(PrerequisiteError, match="not trusted"):
            http.Network().get(f"{server.url}/a", {})
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert http.Network().get(f"{server.url}/a", {}).content == BODY
        with pytest.raises(PrerequisiteError, match="not trusted"):
            http.Network().get(f"{server.url}/a".replace("127.0.0.1", "localhost"), {})

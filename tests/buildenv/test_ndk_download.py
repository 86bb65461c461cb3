import hashlib
import io
import os
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.fake_ndk import make_fake_ndk

from wheelforge.buildenv.ndk_download import NdkPin, download_ndk
from wheelforge.core.errors import InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.system import http, process

REVISION = "27.3.13750724"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def serve(server, body):
    server.body = body
    url = f"http://127.0.0.1:{server.server_port}/ndk.zip"
    return NdkPin(REVISION, url, hashlib.sha256(body).hexdigest())


def zip_fake_ndk(tmp_path, revision=REVISION, extra=None):
    root = make_fake_ndk(tmp_path / "android-ndk-r27d", revision)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path in sorted(root.rglob("*")):
            name = str(path.relative_to(tmp_path))
            if path.is_symlink():
                link = zipfile.ZipInfo(name)
                link.external_attr = path.lstat().st_mode << 16
                archive.writestr(link, str(path.readlink()))
            else:
                archive.write(path, name)
        if extra:
            archive.writestr(extra, "")
    return buffer.getvalue()


def get(pin, tmp_path):
    return download_ndk(pin, tmp_path / "ndks", http.Network(), Reporter())


def left_behind(tmp_path):
    return [path.name for path in (tmp_path / "ndks").iterdir() if path.suffix != ".lock"]


def test_keeps_modes_and_symlinks(tmp_path, server):
    ndk = get(serve(server, zip_fake_ndk(tmp_path)), tmp_path)
    assert (ndk.bin / "clang++").readlink().name == "clang"
    assert process.run([ndk.bin / "clang++"]).output == "fake clang\n"
    assert not os.access(ndk.root / "source.properties", os.X_OK)
    assert left_behind(tmp_path) == [REVISION]


def test_downloads_once_for_concurrent_and_later_builds(tmp_path, server):
    pin = serve(server, zip_fake_ndk(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: get(pin, tmp_path), range(4)))
    assert found == {get(pin, tmp_path)}
    assert server.requests == 1


def test_replaces_a_damaged_copy_and_an_interrupted_one(tmp_path, server):
    pin = serve(server, zip_fake_ndk(tmp_path))
    (get(pin, tmp_path).bin / "clang-real").unlink()
    (tmp_path / f"ndks/.{REVISION}.part/unpacked").mkdir(parents=True)
    assert (get(pin, tmp_path).bin / "clang").is_file()
    assert left_behind(tmp_path) == [REVISION]


def test_wrong_hash(tmp_path, server):
    pin = replace(serve(server, zip_fake_ndk(tmp_path)), sha256="0" * 64)
    with pytest.raises(InputError, match="pinned hash"):
        get(pin, tmp_path)
    assert left_behind(tmp_path) == []


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (lambda folder: b"<html>", "not a zip"),
        (lambda folder: zip_fake_ndk(folder, "26.1.1"), "holds NDK 26.1.1"),
        (lambda folder: zip_fake_ndk(folder, extra="../stray"), "outside its folder"),
    ],
)
def test_a_pin_of_the_wrong_file(tmp_path, server, archive, cause):
    with pytest.raises(InputError, match=cause):
        get(serve(server, archive(tmp_path)), tmp_path)
    assert left_behind(tmp_path) == []


def test_unwritable_cache(tmp_path, server):
    (tmp_path / "ndks").touch()
    with pytest.raises(PrerequisiteError, match="Cannot make"):
        get(serve(server, b""), tmp_path)

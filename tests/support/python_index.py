"""A Python index on loopback: JSON pages, and optionally a password, metadata files and ranges."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from packaging.utils import canonicalize_name
from support.elf_fixtures import make_wheel

PURE = "py3-none-any"
ELSEWHERE = "win_amd64"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server.index, self.path.strip("/").rpartition("/")[2]
        index.requests.append(self.path)
        token = index.password and base64.b64encode(f"user:{index.password}".encode()).decode()
        if token and self.headers["Authorization"] != f"Basic {token}":
            self.send_error(401)
        elif index.outage:
            self._send(*index.outage)
        elif self.path.startswith("/simple/") and name in index.pages:
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": index.pages[name]}
            self._send(200, json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        elif name not in index.files:
            self.send_error(404)
        elif index.ranges and self.headers["Range"]:
            start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self._send(206, index.files[name][start : end + 1])
        else:
            self._send(200, index.files[name])

    do_HEAD = do_GET

    def _send(self, status, body, kind="application/octet-stream"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Cache-Control", "no-cache")
        self.send_header("Cache-Control", "max-age=600")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.server.index.sent += len(body)
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class PythonIndex:
    def __init__(self, folder, port):
        self.folder, self.url = folder, f"http://127.0.0.1:{port}/simple/"
        self.pages, self.files, self.requests, self.sent = {}, {}, [], 0
        self.password, self.ranges, self.serves_metadata = None, False, False
        self.outage = None  # a status, a body and its type: the answer to every request

    @property
    def environ(self):
        quiet = dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", "PIP_FIND_LINKS"), "")
        return {"WHEELFORGE_INDEX_URL": self.url, "PIP_CONFIG_FILE": "/dev/null", **quiet}

    def wheel(self, name, version="1.0", requires=(), *, tag=PURE, files=None, **facts):
        """Returns its hash, as `sdist` does."""
        module = name.replace("-", "_")
        files = {f"{module}/__init__.py": f"VERSION = '{version}'\n"} if files is None else files
        path = make_wheel(self.folder, files, tag, name=module, version=version, requires=requires)
        if self.serves_metadata:
            metadata = zipfile.ZipFile(path).read(f"{module}-{version}.dist-info/METADATA")
            self.files[f"{path.name}.metadata"], facts["core_metadata"] = metadata, True
        return self._add(name, path.name, path.read_bytes(), facts)

    def sdist(self, name, version="1.0", requires=(), *, files=None, **facts):
        needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
        info = f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n{needs}"
        stem, packed = f"{name.replace('-', '_')}-{version}", io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for path, text in {"PKG-INFO": info, "setup.py": "", **(files or {})}.items():
                member = tarfile.TarInfo(f"{stem}/{path}")
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        return self._add(name, f"{stem}.tar.gz", packed.getvalue(), facts)

    def _add(self, name, filename, content, facts):
        self.files[filename], sha256 = content, hashlib.sha256(content).hexdigest()
        listed = {"filename": filename, "url": f"../../files/{filename}", "size": len(content)}
        listed |= {"hashes": {"sha256": sha256}}
        listed |= {key.replace("_", "-"): value for key, value in facts.items()}
        self.pages.setdefault(canonicalize_name(name), []).append(listed)
        return sha256


@contextmanager
def python_index(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.index = PythonIndex(folder, server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.index
        finally:
            server.shutdown()

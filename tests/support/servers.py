"""Real servers on loopback: SeaweedFS for S3, pypiserver, devpi, and one for static files."""

import functools
import hashlib
import json
import os
import socket
import subprocess
import sys
import sysconfig
import threading
from base64 import b64encode
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests
from support.waiting import wait_until

from wheelforge.buildenv.conda import provision_conda_env
from wheelforge.catalog.toolchains import CondaEnv
from wheelforge.core.events import Reporter
from wheelforge.sources.fetcher import Fetcher

USER, PASSWORD = "team", "dummy/pass@word"
JSON_PAGE = "application/vnd.pypi.simple.v1+json"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def s3_environment(endpoint):
    """Leaves a client nothing to look for: no file, no instance metadata, no other host."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_SESSION_TOKEN": "",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


@contextmanager
def _running(command, folder, is_ready):
    def ready():
        assert process.poll() is None, (folder / "server.log").read_text()
        try:
            return is_ready()
        except requests.ConnectionError:
            return False

    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
    try:
        wait_until(ready)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def seaweedfs(folder: Path, store):
    """Yields the variables that lead a client to its bucket `bucket`, which anyone may read."""
    import botocore.session
    from botocore.exceptions import BotoCoreError, ClientError

    weed = (
        provision_conda_env(CondaEnv("linux-64", ("seaweedfs=4.18",)), Fetcher(store), Reporter())
        / "bin"
        / "weed"
    )
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    env = s3_environment(f"http://127.0.0.1:{ports['s3.port']}")
    key, secret = env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"]
    credentials = [{"accessKey": key, "secretKey": secret}]
    identities = [
        {"name": "team", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": ["Read"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    command = [
        *(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.raftHashicorp", "-master.electionTimeout=500ms"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.minFreeSpace=1MiB"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    client = botocore.session.Session().create_client(
        "s3",
        "us-east-1",
        endpoint_url=env["AWS_ENDPOINT_URL"],
        aws_access_key_id=key,
        aws_secret_access_key=secret,
    )

    def is_ready():
        requests.get(env["AWS_ENDPOINT_URL"], timeout=10)
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="bucket")
            return client.put_object(Bucket="bucket", Key="ready", Body=b"x" * 2000)
        except (BotoCoreError, ClientError):
            return False

    with _running(command, folder, is_ready):
        yield env


@contextmanager
def pypiserver(folder: Path, *options):
    """Yields its upload address and its simple index."""
    (folder / "packages").mkdir()
    digest = b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
    (folder / "htpasswd").write_text(f"{USER}:{{SHA}}{digest}\n")
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}/"
    command = [
        *(sys.executable, "-m", "pypiserver", "run", "-i", "127.0.0.1", "-p", port),
        *("-P", "htpasswd", "--disable-fallback", *options, "packages"),
    ]
    with _running(command, folder, lambda: requests.get(url, timeout=10).ok):
        yield url, f"{url}simple/"


@contextmanager
def devpi(folder: Path):
    """The same. Its index is volatile: left alone, it would replace a file without a word."""
    scripts, (port,) = Path(sysconfig.get_path("scripts")), free_ports(1)
    data, root = ("--serverdir", folder / "data"), f"http://127.0.0.1:{port}"
    subprocess.run(
        [scripts / "devpi-init", *data, "--no-root-pypi", "--root-passwd", PASSWORD],
        check=True,
        capture_output=True,
    )
    command = [
        scripts / "devpi-server",
        *data,
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--offline-mode",
    ]
    with _running(command, folder, lambda: requests.get(f"{root}/+api", timeout=10).ok):
        url = f"{root}/{USER}/wheels"
        user = {"password": PASSWORD}
        requests.put(f"{root}/{USER}", json=user, auth=("root", PASSWORD)).raise_for_status()
        index = {"bases": [], "volatile": True}
        requests.put(url, json=index, auth=(USER, PASSWORD)).raise_for_status()
        yield f"{url}/", f"{url}/+simple/"


class _StaticHandler(SimpleHTTPRequestHandler):
    def send_head(self):
        wants_json = self.server.negotiates and JSON_PAGE in self.headers.get("Accept", "")
        if wants_json and self.path.endswith("/"):
            self.path += "index.json"
        self.server.requests.append(self.path)
        return super().send_head()

    def guess_type(self, path):
        return JSON_PAGE if path.endswith("/index.json") else super().guess_type(path)

    def log_message(self, *arguments):
        pass


@contextmanager
def in_thread(handler, **attributes):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(url=f"http://127.0.0.1:{server.server_port}", requests=[], **attributes)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def static_files(folder: Path, *, negotiates=False):
    """With `negotiates`, a client that accepts JSON is given index.json for a folder."""
    return in_thread(functools.partial(_StaticHandler, directory=folder), negotiates=negotiates)

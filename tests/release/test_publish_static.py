"""Publishing to a static index, in a folder and on a real S3 server."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urljoin

import pytest
from pypi_simple import ACCEPT_HTML_ONLY, ACCEPT_JSON_ONLY, PyPISimple
from support.command import Wheelforge
from support.published import published
from support.publishing import app_wheels, assert_app_installs, install, s3_address, wheel
from support.servers import in_thread, s3_environment, static_files

from wheelforge.core.errors import WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.release.publish.record import RECORD
from wheelforge.release.publish.static import StaticIndex
from wheelforge.release.publish.wheels import load_wheels
from wheelforge.system.remote import Folder, open_remote


@pytest.fixture(params=["folder", "s3"])
def address(request, tmp_path, monkeypatch):
    return s3_address(monkeypatch) if request.param == "s3" else str(tmp_path / "index")


def publish(to, *paths, **options):
    remote = open_remote(str(to)) if isinstance(to, str | os.PathLike) else to
    results = StaticIndex(remote).publish(load_wheels(paths, Reporter(), **options), Reporter())
    return [result.status for result in results]


def snapshot(folder):
    return {
        file: (file.stat().st_mtime_ns, hash_file(file))
        for file in folder.rglob("*.*")
        if file.is_file()
    }


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(content.decode())
        self.links = [attributes["href"] for tag, attributes in self.tags if tag == "a"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("negotiates", [False, True], ids=["html", "json"])
def test_pip_and_uv_install_for_the_target(tmp_path, negotiates):
    publish(tmp_path / "index", *app_wheels(tmp_path / "dist"))
    with static_files(tmp_path / "index", negotiates=negotiates) as server:
        assert_app_installs(tmp_path, "--index-url", f"{server.url}/simple/")
    assert any(path.endswith(".whl.metadata") for path in server.requests)
    assert any(path.endswith("index.json") for path in server.requests) == negotiates
    assert not any("native-2.0" in path for path in server.requests)  # requires-python was read


def test_they_install_from_a_bare_bucket(tmp_path, monkeypatch):
    address = s3_address(monkeypatch)
    command = Wheelforge(tmp_path, tmp_path / "cache")
    app_wheels(tmp_path / "dist")
    command("publish", "dist", "--to", address)
    url = address.replace("s3:/", os.environ["AWS_ENDPOINT_URL"])
    assert_app_installs(tmp_path, "--no-index", "--find-links", f"{url}/links.html")


def test_a_real_android_wheel_installs_from_the_folder(bare_wheelforge, tmp_path):
    (result,) = bare_wheelforge(
        "publish", published("mmh3-android"), "--to", "my index", "--json"
    ).json()["wheels"]
    assert (result["status"], result["index"]) == ("published", f"{tmp_path}/my index/simple/")
    for installer in ("pip", "uv"):
        index = (tmp_path / "my index" / "simple").as_uri()
        install(installer, "android", tmp_path / installer, "mmh3", "--index-url", index)
        assert list((tmp_path / installer).glob("mmh3*aarch64-linux-android.so"))


def test_html_and_json_say_the_same(tmp_path):
    path = wheel(tmp_path, "My_Demo", headers="Requires-Python: >=3.9, <4\n")
    publish(tmp_path / "index", path)
    with static_files(tmp_path / "index", negotiates=True) as server:
        for accept in (ACCEPT_HTML_ONLY, ACCEPT_JSON_ONLY):
            with PyPISimple(f"{server.url}/simple/", accept=accept) as client:
                assert client.get_index_page().projects == ["my-demo"]
                (file,) = client.get_project_page("My.Demo").packages
                assert (file.filename, file.requires_python) == (path.name, ">=3.9, <4")
                assert file.digests == {"sha256": hash_file(path)}
                assert "Name: My_Demo" in client.get_package_metadata(file, verify=True)


def test_the_same_bytes_again_write_nothing(tmp_path):
    path, index = wheel(tmp_path), tmp_path / "index"
    publish(index, path)
    publish(index, wheel(tmp_path, "other"))
    before = snapshot(index)
    assert publish(index, path, path) == ["unchanged"]
    assert snapshot(index) == before


@pytest.mark.parametrize("spelling", [("demo", "1.0"), ("Demo", "1.0.0")])
def test_other_bytes_under_the_same_name_stop_everything(bare_wheelforge, tmp_path, spelling):
    publish(tmp_path / "index", wheel(tmp_path))
    before = snapshot(tmp_path / "index")
    paths = wheel(tmp_path, "innocent"), wheel(tmp_path / "new", *spelling, code="changed = 1")
    result = bare_wheelforge("publish", *paths, "--to", "index", status=1)
    assert "with other bytes" in result.err and "build number" in result.err
    assert snapshot(tmp_path / "index") == before


def test_nothing_is_published_past_the_audit(bare_wheelforge, tmp_path):
    paths = wheel(tmp_path), published("pillow-android")
    assert "failed the audit" in bare_wheelforge("publish", *paths, "--to", "index", status=1).err
    paths[0].write_text("<html>")
    assert "not a zip" in bare_wheelforge("publish", paths[0], "--to", "index", status=2).err
    assert not (tmp_path / "index").exists()


def test_a_dry_run_writes_nothing(bare_wheelforge, tmp_path):
    assert "pending" in bare_wheelforge("publish", wheel(tmp_path), "--to=index", "--dry-run").out
    assert not (tmp_path / "index").exists()


def test_a_variant_stays_out_of_the_main_channel(tmp_path):
    index = tmp_path / "index"
    publish(index, wheel(tmp_path), wheel(tmp_path, version="1.0+no.blas"))
    publish(index, wheel(tmp_path, version="1.0+small"), channel="my-app")
    with static_files(index) as server:
        for root, version in (
            ("", "1.0"),
            ("channels/no.blas", "1.0+no.blas"),
            ("channels/my-app", "1.0+small"),
        ):
            url = f"{server.url}/{root}/simple/".replace("//simple", "/simple")
            install("uv", "linux", site := tmp_path / version, "demo", "--index-url", url)
            assert (site / f"demo-{version}.dist-info").is_dir()


def test_provenance_travels_with_its_wheel(bare_wheelforge, tmp_path):
    ours, stale = wheel(tmp_path / "dist"), wheel(tmp_path / "dist", "stale")
    record = json.dumps({"schema": 1, "sha256": hash_file(ours)})
    for path in (ours, stale):
        path.with_name(f"{path.name}.provenance.json").write_text(record)
    (tmp_path / "dist" / "symbols").mkdir()
    result = bare_wheelforge("publish", *(tmp_path / "dist").iterdir(), "--to", "index")
    (copy,) = tmp_path.glob("index/files/*/*.provenance.json")
    assert copy.read_text() == record and (copy.parent / ours.name).is_file()
    assert f"{stale.name}.provenance.json does not describe" in result.err


def test_metadata_stays_text(bare_wheelforge, tmp_path):
    hostile = '"><script>alert(1)</script><a href="x" onclick="y">{{ 7 * 7 }}'
    headers = f"Summary: {hostile}\nRequires-Python: {hostile}\n"
    publish(tmp_path / "index", wheel(tmp_path, headers=headers), ignore=["bad-metadata"])
    pages = {file: Page(file.read_bytes()) for file in (tmp_path / "index").rglob("*.html")}
    tags = [tag for page in pages.values() for tag in page.tags]
    assert not any(tag == "script" or "onclick" in attributes for tag, attributes in tags)
    assert hostile in pages[tmp_path / "index" / "index.html"].text
    assert any(attributes.get("data-requires-python") == hostile for _, attributes in tags)

    named = wheel(tmp_path).rename(tmp_path / "demo-1.0-py3-none-<b>\n::error::x.whl")
    env = {"GITHUB_ACTIONS": "true"}
    assert "\n::" not in bare_wheelforge("publish", named, "--to", "index", status=2, env=env).err


def test_publishers_at_once_lose_nothing(address, tmp_path):
    paths = [wheel(tmp_path, "ab"[n % 2], f"1.{n}") for n in range(6)]
    rivals = [wheel(tmp_path / f"rival{n}", "a", "9", code=f"n = {n}") for n in range(2)]
    batches = [load_wheels([path], Reporter()) for path in (*rivals, *paths)]
    indexes = [StaticIndex(open_remote(address)) for _ in batches]
    with ThreadPoolExecutor(len(batches)) as pool:
        runs = [
            pool.submit(i.publish, b, Reporter()) for i, b in zip(indexes, batches, strict=True)
        ]
    (lost,) = [number for number, run in enumerate(runs) if run.exception()]
    assert lost < 2 and isinstance(runs[lost].exception(), WorkError)

    remote, expected = open_remote(address), sorted(map(hash_file, [*paths, rivals[1 - lost]]))
    pages = [Page(remote.read(f"simple/{name}/index.html")) for name in "ab"]
    for links in ([*pages[0].links, *pages[1].links], Page(remote.read("links.html")).links):
        assert sorted(link.partition("#sha256=")[2] for link in links) == expected
    files = [
        f for name in "ab" for f in json.loads(remote.read(f"simple/{name}/index.json"))["files"]
    ]
    assert sorted(file["hashes"]["sha256"] for file in files) == expected
    assert Page(remote.read("simple/index.html")).links == ["a/", "b/"]


class Cut(Exception):
    pass


class CutOffFolder(Folder):
    def __init__(self, root, writes):
        super().__init__(root)
        self.writes = writes

    def write(self, *arguments):
        self.writes -= 1
        if self.writes < 0:
            raise Cut
        super().write(*arguments)


def test_a_reader_finds_a_whole_index_after_every_write_and_a_rerun_completes_it(tmp_path):
    old, new = wheel(tmp_path, "native", "0.1"), load_wheels(app_wheels(tmp_path), Reporter())
    for writes in range(100):
        publish(index := tmp_path / f"index{writes}", old)
        try:
            StaticIndex(CutOffFolder(index, writes)).publish(new, Reporter())
            break
        except Cut:
            pass
        for page in index.rglob("*.html"):
            for link in Page(page.read_bytes()).links:
                path, _, sha256 = urljoin(str(page), link).partition("#sha256=")
                target = index / unquote(path)
                assert target.exists()
                if sha256:
                    assert hashlib.sha256(target.read_bytes()).hexdigest() == sha256
                    assert target.with_name(f"{target.name}.metadata").is_file()
        if (index / "simple" / "app" / "index.html").exists():
            assert len(Page((index / "simple/native/index.html").read_bytes()).links) == 4
        StaticIndex(Folder(index)).publish(new, Reporter())
        assert len(Page((index / "links.html").read_bytes()).links) == 5
        assert len(Page((index / "simple/native/index.html").read_bytes()).links) == 4
    assert 10 < writes < 99


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("index.html", "<p>Our site", "not an index of wheelforge's"),
        (RECORD, '{"schema": 1, "ser', "is damaged"),
        (RECORD, '{"schema": 3}', "Upgrade wheelforge"),
    ],
)
def test_what_it_cannot_account_for_is_left_alone(
    bare_wheelforge, tmp_path, name, content, complaint
):
    (tmp_path / "index").mkdir()
    (tmp_path / "index" / name).write_text(content)
    assert complaint in bare_wheelforge("publish", wheel(tmp_path), "--to", "index", status=2).err
    assert [file.read_text() for file in (tmp_path / "index").iterdir()] == [content]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--to", "ftp://127.0.0.1/x"], "cannot be used here"),
        (["--to", "s3://key:hunter2@bucket/x"], "name of a bucket"),
        (["--to", "http://me:hunter2/x@127.0.0.1:9/"], "cannot be read"),
        (["--to", "demo-1.0-py3-none-any.whl"], "not a folder"),
        (["--to", "index", "--channel", "../up"], "name of a channel"),
    ],
)
def test_bad_destinations(bare_wheelforge, tmp_path, arguments, complaint):
    env = s3_environment("http://127.0.0.1:9")
    result = bare_wheelforge("publish", wheel(tmp_path), *arguments, status=2, env=env)
    assert complaint in result.err and "hunter2" not in result.err


@pytest.mark.parametrize(
    ("bucket", "env", "complaint"),
    [
        ("absent", {}, "Create the bucket absent"),
        ("bucket", {"AWS_SECRET_ACCESS_KEY": "hunter2"}, "SignatureDoesNotMatch"),
        ("bucket", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no credentials"),
    ],
)
def test_s3_faults_name_their_remedy(tmp_path, monkeypatch, bucket, env, complaint):
    s3_address(monkeypatch)
    command = Wheelforge(tmp_path, tmp_path / "cache", HOME=str(tmp_path), **env)
    command.env = {
        k: v for k, v in command.env.items() if not k.startswith(("AWS_CONT", "AWS_WEB"))
    }
    result = command("publish", wheel(tmp_path), "--to", f"s3://{bucket}/x", status=3)
    assert complaint in result.err and "hunter2" not in result.err


class FakeCarelessS3(BaseHTTPRequestHandler):
    """Has no objects, and accepts every write whatever its condition."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(self.path)
        self.answer(200, b"")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def test_a_server_that_ignores_conditions_is_refused(bare_wheelforge, tmp_path):
    with in_thread(FakeCarelessS3) as server:
        env = s3_environment(server.url)
        result = bare_wheelforge("publish", wheel(tmp_path), "--to=s3://bucket", status=3, env=env)
    assert "ignores conditional writes" in result.err
    assert not any(path.endswith((".html", ".json")) for path in server.requests)

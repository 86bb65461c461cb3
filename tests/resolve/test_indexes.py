"""What is asked of an index, and what happens when it misbehaves."""

import random
import shutil
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
from support.elf_fixtures import ARM64, make_wheel
from support.python_index import ELSEWHERE, PURE

from wheelforge.buildenv.uv import run_uv
from wheelforge.core.errors import PrerequisiteError
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store

JSON = "application/vnd.pypi.simple.v1+json"
BALLAST = {"big/data": random.Random(0).randbytes(2_000_000)}


@pytest.mark.parametrize("lists_sizes", [True, False])
@pytest.mark.parametrize("way", ["ranges", "serves_metadata"])
def test_a_plan_reads_the_metadata_of_a_large_wheel(index, resolved, way, lists_sizes):
    setattr(index, way, True)
    sha256 = index.wheel("big", "1.0", ["lib"], tag=ARM64.platform, files=BALLAST)
    index.wheel("lib")
    if not lists_sizes:
        del index.pages["big"][0]["size"]
    tree = resolved("big")
    assert list(tree) == ["lib", "big"] and tree["big"].file.sha256 == sha256
    assert index.sent < 500_000


def test_a_plan_is_the_same_whatever_the_cache_holds(index, resolved, tmp_path):
    def plan(**options):
        chosen = resolved("big", **options)["big"]
        return str(chosen.version), chosen.origin, chosen.reason

    index.ranges = True
    module = {f"big/_native{ARM64.suffix}": ARM64.extension(link=("-z", "max-page-size=4096"))}
    index.wheel("big", tag=ARM64.platform, files=BALLAST | module)
    index.sdist("big")
    cold = plan()
    assert cold[1] == "prebuilt" and "audited once it is downloaded" in cold[2]
    assert plan(audit_all=True)[1] == "generic"
    assert plan() == cold
    index.wheel("big", "2.0", tag=ELSEWHERE)
    index.sdist("big", "2.0")
    warm = plan()
    shutil.rmtree(tmp_path / "cache")
    assert plan() == warm and warm[0] == "2.0"


@pytest.mark.parametrize(
    "outage",
    [
        (503, b""),
        (429, b""),
        (200, b"maintenance", "text/plain"),
        (200, b'{"meta": {"api-version": "1.0"}, "files": [{"filename": "a"}]}', JSON),
        (200, b'{"meta": {"api-version": "2.0"}, "files": []}', JSON),
        (200, b"[" * 100_000, JSON),
    ],
    ids=lambda outage: str(outage)[:30],
)
def test_an_earlier_answer_serves_while_an_index_is_out_of_order(index, resolved, events, outage):
    index.wheel("app")
    before = resolved("app")
    index.outage = outage
    assert resolved("app") == before
    assert any("earlier answer" in getattr(event, "text", "") for event in events)
    with pytest.raises(PrerequisiteError, match="/simple/other/"):
        resolved("other")


@pytest.mark.parametrize("password", ["p\u20acss", "a/b[c@d:e#f %"])
def test_any_password_works_once_it_is_percent_encoded(index, resolved, password):
    index.password = password
    index.wheel("app")
    address = index.url.replace("://", f"://user:{quote(password, safe='')}@")
    assert list(resolved(f"-i {address}", "app")) == ["app"]


def test_a_folder_or_page_of_links_is_read_once(index, resolved, monkeypatch):
    names = [f"lib{number}" for number in range(5)]
    for name in names:
        index.wheel(name)
    links = (f'<a href="{file}">{file}</a>' for file in index.files)
    (index.folder.parent / "links.html").write_text("".join(links).replace('="', '="published/'))
    index.pages["all"] = [file for name in names for file in index.pages[name]]
    listed, glob = [], Path.glob
    monkeypatch.setattr(Path, "glob", lambda at, *more: listed.append(at) or glob(at, *more))
    for place in ("published", "links.html", f"{index.url}all/"):
        assert list(resolved("--no-index", f"-f {place}", *names)) == names
    assert listed.count(index.folder) == index.requests.count("/simple/all/") == 1


def test_the_machine_s_links_serve_build_requirements_too(index, tmp_path, monkeypatch):
    index.wheel("generator", "0.5")
    make_wheel(tmp_path / "links", {"generator.py": ""}, PURE, name="generator", version="1.0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIP_FIND_LINKS", "links absent")
    with Store(tmp_path / "cache") as store:
        install = ["pip", "install", "--python", sys.executable, "--target", "site", "generator"]
        run_uv(install, Fetcher(store))
    assert (tmp_path / "site" / "generator-1.0.dist-info").is_dir()

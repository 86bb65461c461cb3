"""Yanking, publishing only what was tested, and what version 0.1.0 stored (in stored/)."""

import json
import shutil
from pathlib import Path

import pytest
from pypi_simple import ProjectPage
from support.publishing import install, s3_address, wheel
from support.servers import static_files

from wheelforge.core.errors import InputError, WorkError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.release.publish.record import RECORD, IndexRecord
from wheelforge.release.publish.static import StaticIndex
from wheelforge.release.publish.wheels import load_wheels
from wheelforge.release.publish.yanks import checked_reason
from wheelforge.system.remote import open_remote

STORED = Path(__file__).with_name("stored")
NEWEST = "demo-2.0-py3-none-any.whl"
REASON = """"><script>alert('ö')</script> &amp; {{ 6 * 7 }}\n"_last-serial": 99"""


def publish(address, *paths, **options):
    wheels = load_wheels(paths, Reporter(), **options)
    return StaticIndex(open_remote(str(address))).publish(wheels, Reporter())


def yank(address, reason, filename=NEWEST, channel=None):
    return StaticIndex(open_remote(str(address))).yank([filename], reason, channel)


def yanks_on_each_page(address):
    read = open_remote(str(address)).read
    pages = [
        ProjectPage.from_json_data(json.loads(read("simple/demo/index.json"))),
        ProjectPage.from_html("demo", read("simple/demo/index.html")),
        ProjectPage.from_html("demo", read("links.html")),
    ]
    assert b"<script" not in read("links.html")
    return [{it.version: it.yanked_reason for it in p.packages if it.is_yanked} for p in pages]


def with_record(path, **changes):
    record = json.loads((STORED / "provenance.json").read_text())
    record |= {"sha256": hash_file(path), **changes}
    path.with_name(f"{path.name}.provenance.json").write_text(json.dumps(record))
    return path


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_a_yank_shows_on_every_page_until_it_is_undone(tmp_path, monkeypatch, place):
    address = s3_address(monkeypatch) if place == "s3" else tmp_path / "index"
    publish(address, wheel(tmp_path), newest := wheel(tmp_path, version="2.0"))
    assert [each.changed for each in (*yank(address, REASON), *yank(address, REASON))] == [1, 0]
    publish(address, newest, wheel(tmp_path, version="0.5"))
    assert yanks_on_each_page(address) == [{"2.0": REASON}] * 3
    yank(address, None)
    assert yanks_on_each_page(address) == [{}] * 3
    assert json.loads(open_remote(str(address)).read(RECORD))["schema"] == 1


@pytest.mark.parametrize("negotiates", [False, True], ids=["html", "json"])
def test_pip_and_uv_pass_it_over_unless_it_is_pinned(bare_wheelforge, tmp_path, negotiates):
    publish(tmp_path / "index", wheel(tmp_path), newest := wheel(tmp_path, version="2.0"))
    assert "yanked" in bare_wheelforge("yank", newest, "--from=index", "--reason", REASON).out
    with static_files(tmp_path / "index", negotiates=negotiates) as server:
        for installer, wanted, version in (
            ("pip", "demo", "1.0"),
            ("uv", "demo", "1.0"),
            ("uv", "demo==2.0", "2.0"),
        ):
            site = tmp_path / installer / version
            install(installer, "android", site, wanted, "--index-url", f"{server.url}/simple/")
            assert (site / f"demo-{version}.dist-info").is_dir()


def test_a_publisher_that_began_before_a_yank_does_not_undo_it(tmp_path, monkeypatch):
    publish(index := tmp_path / "index", wheel(tmp_path, version="2.0"))
    refresh = StaticIndex._refresh

    def after_a_yank(self, page):
        monkeypatch.undo()
        yank(index, "late")
        refresh(self, page)

    monkeypatch.setattr(StaticIndex, "_refresh", after_a_yank)
    publish(index, wheel(tmp_path))
    assert yanks_on_each_page(index) == [{"2.0": "late"}] * 3


def test_a_yank_that_cannot_be_made_changes_nothing(tmp_path):
    with pytest.raises(InputError, match="not an index"):
        yank(index := tmp_path / "index", "why")
    assert not index.exists()
    publish(index, wheel(tmp_path))
    before = (index / RECORD).read_bytes()
    with pytest.raises(InputError, match="has no demo") as refusal:
        yank(index, "why")
    assert "demo-1.0-py3-none-any.whl" in refusal.value.remedy
    assert (index / RECORD).read_bytes() == before
    with pytest.raises(InputError, match="needs a reason"):
        checked_reason(None)
    assert "\x1b" not in checked_reason("\x1b[2J")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (None, "no .provenance.json"),
        ({"sha256": "0" * 64}, "other bytes"),
        ({"test": {"status": "not run", "reason": "no Android root"}}, "not run: no Android root"),
        ({"test": {"status": "failed"}}, "failed"),
        ({"test": "passed"}, "damaged"),
        ({"schema": 2}, "newer"),
    ],
)
def test_only_a_passed_test_of_these_bytes_counts(tmp_path, changes, said):
    tested, other = with_record(wheel(tmp_path)), wheel(tmp_path, "other")
    if changes:
        with_record(other, **changes)
    with pytest.raises(WorkError) as refusal:
        load_wheels([tested, other], Reporter(), require_test=True)
    [finding] = refusal.value.findings
    assert (finding.path, said in finding.message) == (other.name, True)


def test_the_configuration_can_require_a_test_and_the_remedy_works(wheelforge, tmp_path):
    (tmp_path / "wheelforge.toml").write_text("require-test = true")
    path = wheel(tmp_path / "dist", tag="cp313-cp313-manylinux_2_28_aarch64")
    refusal = wheelforge("publish", "dist", "--to", "index", status=1).err
    assert not (tmp_path / "index").exists()
    wheelforge(*refusal.rpartition(": wheelforge ")[2].split())
    assert path.name in wheelforge("publish", "dist", "--to", "index").out


def test_an_index_and_a_record_of_the_first_release_open_whole(tmp_path):
    index = shutil.copytree(STORED / "index", tmp_path / "index")
    old = (index / RECORD).read_bytes()
    assert IndexRecord.parse(old, "index").serialise() == old

    new = with_record(wheel(tmp_path, version="3.0"))
    publish(index, new, require_test=True)
    yank(index, "why", new.name)
    assert json.loads((index / RECORD).read_text())["wheels"][:-1] == json.loads(old)["wheels"]
    before, after = (
        json.loads((it / "simple/demo/index.json").read_text()) for it in (STORED / "index", index)
    )
    assert after["files"][:-1] == [{**file, "yanked": False} for file in before["files"]]
    [copy] = index.glob("files/*/*.provenance.json")
    assert copy.read_bytes() == new.with_name(copy.name).read_bytes()

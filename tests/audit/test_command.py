"""`wheelforge audit`, as a user runs it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.android_cases import ENTRY, SMALL_PAGES
from support.command import NO_NETWORK, Wheelforge
from support.elf_fixtures import ARM64, make_wheel

import wheelforge.audit
from wheelforge.audit.rules import all_rules

ROOT = Path(__file__).parents[2]


@pytest.fixture
def audit(tmp_path):
    command = Wheelforge(tmp_path, tmp_path / "cache", **NO_NETWORK)
    return lambda *arguments, **options: command("audit", *arguments, **options)


@pytest.fixture
def sound(tmp_path):
    return make_wheel(tmp_path, {ENTRY: ARM64.extension()}, ARM64.platform, name="sound")


@pytest.fixture
def broken(tmp_path):
    module = ARM64.extension(link=SMALL_PAGES, runpath="/build")
    return make_wheel(tmp_path, {ENTRY: module}, ARM64.platform)


def test_a_finding_gives_code_file_symptom_and_remedy(audit, sound, broken):
    out = audit(sound.name, broken.name, status=1).out
    assert f"ok {sound.name}: 1 ELF file, needs API 21" in out
    assert f"error [page-alignment] {ENTRY}:" in out
    assert "on the device: ImportError: dlopen failed:" in out
    assert "remedy: Relink with -Wl,-z,max-page-size=16384" in out
    assert out.endswith("1 of 2 passed.\n")


def test_json(audit, broken):
    (wheel,) = audit(broken, "--json", status=1).json()["wheels"]
    assert (wheel["file"], wheel["ok"], wheel["lowest_api"]) == (str(broken), False, 21)
    assert [finding["severity"] for finding in wheel["findings"]] == ["error", "warning"]
    assert all(
        wheel["findings"][0][key] for key in ("code", "path", "message", "remedy", "symptom")
    )


def test_an_unreadable_input_hides_no_other_report(audit, tmp_path, sound, broken):
    (tmp_path / "empty").mkdir()
    wheels = audit("absent.whl", broken, "empty", sound, "--json", status=2).json()["wheels"]
    assert [(wheel["ok"], wheel["refused"]) for wheel in wheels] == [
        (False, True),
        (False, False),
        (False, True),
        (True, False),
    ]


def test_ignore(audit, broken):
    assert "2 ignored" in audit(broken, "--ignore", "page-alignment,build-path").out
    assert "Did you mean 'page-alignment'?" in audit(broken, "--ignore", "page-align", status=2).err
    assert "cannot be ignored" in audit(broken, "--ignore", "unreadable", status=2).err


def test_explain(audit):
    assert "Remedy: Relink" in audit("--explain", "page-alignment").out
    assert "Did you mean 'text-relocations'?" in audit("--explain", "textrel", status=2).err
    lines = audit("--codes").out.splitlines()
    assert [line.split()[0] for line in lines if line[0] != " "] == list(all_rules())
    assert max(map(len, lines)) <= 80


def test_no_input_is_a_usage_error(audit):
    assert "nothing to audit" in audit(status=2).err


def test_for_termux(audit, tmp_path):
    module = ARM64.extension(
        needs=["libc++_shared.so"], runpath="/data/data/com.termux/files/usr/lib"
    )
    wheel = make_wheel(tmp_path, {ENTRY: module}, ARM64.platform)
    assert "--for termux" in audit(wheel, status=1).out
    assert audit(wheel, "--for", "termux").out.startswith("ok ")


def test_annotations_leave_json_whole(audit, broken):
    result = audit(broken, "--json", status=1, env={"GITHUB_ACTIONS": "true"})
    assert not result.json()["wheels"][0]["ok"]
    error, warning = result.err.splitlines()
    assert error.startswith(f"::error title=page-alignment in {broken.name}::{ENTRY}: ")
    assert warning.startswith("::warning title=build-path")


def test_names_from_a_wheel_stay_text(audit, tmp_path):
    name = "[red]\x1b[2J\r\n::notice::x%0A\u202e##[group]"
    files = {f"demo/{name}/_native.abi3.so": ARM64.extension(needs=[f"{name}.so"])}
    wheel = make_wheel(tmp_path, files, ARM64.platform)
    result = audit(wheel, status=1, env={"GITHUB_ACTIONS": "true"})
    assert "[red]\\x1b[2J" in result.out and "%250A" in result.err
    assert not re.search("[\x1b\r\u202e]|##\\[", result.out + result.err)
    assert not re.search(r"(?m)^\s*::", result.out)
    assert all(line.startswith("::error title=") for line in result.err.splitlines())


def test_importing_the_api_is_light():
    script = "import sys, wheelforge.audit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"elftools", "auditwheel", "rich", "zipfile", "packaging"}.intersection(loaded)


def test_the_manual_lists_every_code():
    rows = re.findall(
        r"(?m)^\| `([a-z-]+)` \| (error|warning|note) \| (.*) \|$",
        (ROOT / "docs/audit.md").read_text(),
    )
    assert sorted(rows) == sorted((r.code, r.severity, r.title) for r in all_rules().values())


def test_every_code_is_one_that_a_rule_reports():
    source = "".join(p.read_text() for p in Path(wheelforge.audit.__file__).parent.rglob("*.py"))
    assert [code for code in all_rules() if f'"{code}"' not in source] == []

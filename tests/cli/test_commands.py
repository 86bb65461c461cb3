import os
import pty
import subprocess
import sys

import pytest
from support.command import NO_NETWORK
from support.projects import c_recipe, library_recipe, write_files

from wheelforge.cli.main import COMMANDS, cli
from wheelforge.core.events import Estimate, Progress
from wheelforge.ui import progress


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "wheelforge", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not imported & {"pydantic", "rich", "requests", "jinja2", "rattler", "elftools"}
    assert "build" in result.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_each_listed_command_exists_and_explains_itself(name):
    assert cli.get_command(None, name).help


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("bui", "build"), ("build nu", "numpy"), ("build numpy --abi linux-aa", "linux-aarch64")],
)
def test_completion(bare_wheelforge, typed, offered):
    env = {
        "_WHEELFORGE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"wheelforge {typed}",
        "COMP_CWORD": len(typed.split()),
    }
    assert bare_wheelforge(env=env).out.split() == [f"plain,{offered}"]


def test_the_completion_script_is_valid_bash(bare_wheelforge):
    script = bare_wheelforge("completion", "bash").out
    listed = subprocess.check_output(["bash", "-c", f"{script}\ncomplete -p wheelforge"], text=True)
    assert "_wheelforge_completion" in listed


@pytest.mark.parametrize(
    ("file", "head"), [("wheelforge.toml", ""), ("pyproject.toml", "[tool.wheelforge]\n")]
)
def test_a_project_keeps_its_choices_and_options_override_them(
    bare_wheelforge, tmp_path, file, head
):
    c_recipe(tmp_path / "ours", "demo", '[features.fast]\nabout = ""')
    settings = 'packages = ["demo"]\nabi = "linux-aarch64"\ncatalog = "ours"\nwith = ["fast"]\n'
    write_files(tmp_path, {file: head + settings, "below/file": ""})
    bare_wheelforge.cwd = tmp_path / "below"

    def planned(*arguments):
        (package,) = bare_wheelforge("plan", "--json", *arguments, env=NO_NETWORK).json()[
            "packages"
        ]
        return package["version"], package["python"]

    assert planned() == ("1.0+fast", "3.13")
    assert planned("--without", "fast", "--python", "3.14") == ("1.0", "3.14")

    write_files(tmp_path, {file: head + settings + 'pyhton = "3.14"\n'})
    refusal = bare_wheelforge("plan", status=2).err
    assert f"{file}:{5 + bool(head)}" in refusal
    assert "Did you mean 'python'" in refusal


def test_cache_size_and_prune(bare_wheelforge, tmp_path):
    write_files(tmp_path / "cache/v1", {"builds/a/file": "x" * 3000, "ccache/file": "x" * 500})
    assert bare_wheelforge("cache", "size", "--json").json()["size"] == 3500
    assert "Freed 0 B" in bare_wheelforge("cache", "prune").out
    assert "Freed 3.0 kB" in bare_wheelforge("cache", "prune", "--all", "--kind", "builds").out
    assert bare_wheelforge("cache", "size", "--json").json()["kinds"] == {"ccache": 500}


def test_a_terminal_gets_live_counts_and_ci_gets_groups(wheelforge, tmp_path):
    library_recipe(tmp_path / "recipes", "base")
    arguments = ("build", "base", "--abi", "linux-aarch64")
    ours, theirs = pty.openpty()
    env = {**wheelforge.env, "TERM": "xterm", "COLUMNS": "150"}
    command = [sys.executable, "-m", "wheelforge", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        screen = b""
        with pytest.raises(OSError, match="Input/output error"):  # how a pty says that it ended
            while True:
                screen += os.read(ours, 65536)
    assert "━".encode() in screen

    wheelforge("cache", "prune", "--all", "--kind", "builds")
    lines = wheelforge(*arguments, env={"GITHUB_ACTIONS": "true"}).err.splitlines()
    assert (lines[0], lines[-1]) == ("::group::base 1.0 linux-aarch64", "::endgroup::")
    assert "\x1b" not in "".join(lines)


def test_time_left_follows_the_rate_so_far(monkeypatch):
    fake_clock = iter([0, 60])
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(fake_clock))
    meter = progress._Meter()
    for done in (100, 200):
        meter.add(Progress("", "compile", done, 500, "steps"))
    assert str(meter) == "200/500, about 3 min left"


@pytest.mark.parametrize(("is_guess", "hedge"), [(False, "about"), (True, "perhaps")])
def test_a_compile_brings_its_own_time_left(is_guess, hedge):
    meter = progress._Meter()
    meter.add(Progress("", "compile", 400, 500, "steps", Estimate(1200, is_guess)))
    assert str(meter) == f"400/500, {hedge} 20 min left"

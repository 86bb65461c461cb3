"""What a user sees, and what is left behind, when a build goes wrong."""

import functools
import re
import shlex
import signal
from pathlib import Path

import pytest
from support.command import NO_NETWORK
from support.projects import c_recipe, library_recipe, write_files
from support.waiting import is_gone, wait_until

from wheelforge.system.isolation import without_network

BUILD = ("build", "--abi", "linux-aarch64")


def wheels_in(folder):
    return sorted(file.name.partition("-")[0] for file in folder.glob("dist/*.whl"))


def add_to_cmake(recipe, text):
    with (recipe / "src" / "CMakeLists.txt").open("a") as file:
        file.write(text)


def test_a_compile_error_shows_its_context_log_and_shell(wheelforge, tmp_path):
    c_recipe(tmp_path / "recipes", "broken", answer="undeclared_thing")
    c_recipe(tmp_path / "recipes", "sound")
    result = wheelforge(*BUILD, "broken", "sound", "--keep-going", status=1)
    assert re.search(r"module\.c:\d+:\d+: error: .undeclared_thing. undeclared", result.err)
    assert wheels_in(tmp_path) == ["sound"]

    log = Path(re.search(r"The whole log is (.+)", result.err)[1])
    assert wheelforge("logs", "broken").out == log.read_text()
    shell = shlex.split(re.search(r"wheelforge (shell .+)", result.err)[1])
    probe = "$CC -dumpmachine; python -c 'import sysconfig as s; print(s.get_platform())'; ls *.c"
    seen = wheelforge(*shell, "-c", probe).out.split()
    assert seen == ["aarch64-conda-linux-gnu", "linux-aarch64", "module.c"]

    # A fix made by hand there is kept, but never passes for the recipe's result.
    wheelforge(*shell, "-c", "sed -i s/undeclared_thing/42/ module.c")
    again = wheelforge(*BUILD, "broken", status=1)
    aside = Path(re.search(r"opened a shell in is now (.+)", again.err)[1])
    assert "(42)" in (aside / "source" / "module.c").read_text()


def test_a_shell_can_be_opened_before_any_build(wheelforge, tmp_path):
    library_recipe(tmp_path / "recipes", "base")
    c_recipe(tmp_path / "recipes", "demo", '[needs]\nlibs = ["base"]')
    result = wheelforge("shell", "demo", *BUILD[1:], "-c", "$PKG_CONFIG --libs-only-l base")
    assert result.out.strip() == "-lbase"


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ({"expected": 41}, "failed its test"),
        ({"preamble": "long absent(void);", "answer": "absent()"}, "absent"),
        ({"more": '[audit]\nexpect = ["other.*.so"]'}, "expected-file-missing"),
    ],
    ids=["wrong answer", "undefined symbol", "missing binary"],
)
def test_a_faulty_wheel_never_reaches_dist(wheelforge, tmp_path, recipe, said):
    folder = c_recipe(tmp_path / "recipes", "demo", **recipe)
    assert said in wheelforge(*BUILD, "demo", status=1).err
    assert not list(tmp_path.glob("dist/*"))
    assert not (folder / "verified.toml").exists()


def test_a_patch_that_does_not_apply_is_named(wheelforge, tmp_path):
    folder = c_recipe(tmp_path / "recipes", "demo", 'patches = ["old.patch"]')
    write_files(folder, {"old.patch": "--- a/module.c\n+++ b/module.c\n@@ -1 +1 @@\n-gone\n+new\n"})
    assert "old.patch does not apply" in wheelforge(*BUILD, "demo", status=1).err


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_leaves_no_process_and_resumes(wheelforge, tmp_path, ending):
    recipe, marker = library_recipe(tmp_path / "recipes", "slow"), tmp_path / "pid"
    note_pid = f"echo $$ >{marker}.new; mv {marker}.new {marker}"
    stall = f"[ -e {marker} ] && exit; {note_pid}; exec sleep 600"
    write_files(recipe, {"src/stall.sh": stall})
    add_to_cmake(
        recipe, "add_custom_target(stall ALL sh ${CMAKE_SOURCE_DIR}/stall.sh DEPENDS slow)"
    )
    # As on a terminal: tests that run as a background job would pass on an ignored SIGINT.
    listening = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with wheelforge.start(*BUILD, "slow", preexec_fn=listening) as build:
        wait_until(lambda: marker.exists() or build.poll() is not None)
        build.send_signal(ending)
        _, err = build.communicate()
    if ending == signal.SIGINT:
        assert (build.returncode, "Traceback" in err) == (130, False)
        assert is_gone(int(marker.read_text()))
    assert wait_until(lambda: is_gone(int(marker.read_text())), 20)
    assert "slow.c" in wheelforge("logs").out

    wheelforge(*BUILD, "slow")
    assert "slow.c" not in wheelforge("logs").out


def test_the_compiler_cache_serves_the_next_revision_and_another_machine(wheelforge, tmp_path):
    recipe = library_recipe(tmp_path / "recipes", "base") / "recipe.toml"

    def results_for_our_source(revision, **env):
        text = re.sub(
            r"(revision = \d+\n)?kind", f"revision = {revision}\nkind", recipe.read_text()
        )
        recipe.write_text(text)
        log = tmp_path / f"ccache-{revision}.log"
        remote = {"WHEELFORGE_CCACHE_REMOTE": tmp_path / "remote", "CCACHE_LOGFILE": log}
        wheelforge(*BUILD, "base", env=remote | env)
        compile_ = log.read_text().partition("Source file: ../source/base.c")[2]
        return set(re.findall(r"Result: (\w+)", compile_))

    first = results_for_our_source(1)
    assert "cache_miss" in first
    assert "preprocessed_cache_miss" not in first, "a library's files are preprocessed twice"
    assert "local_storage_hit" in results_for_our_source(2)
    assert "remote_storage_hit" in results_for_our_source(3, CCACHE_DIR=tmp_path / "elsewhere")


def test_a_hidden_download_fails_by_name(wheelforge, tmp_path, files_server):
    if not without_network():
        pytest.skip("this system allows no network namespaces")
    files_server.files["/extra"] = b"unpinned"
    fetch = f"import urllib.request as r; u = '{files_server.url}/extra'; print(u); r.urlopen(u)\n"

    def build(more, status):
        setup = c_recipe(tmp_path / "recipes", "demo", more) / "src" / "setup.py"
        setup.write_text(fetch + setup.read_text())
        return wheelforge(*BUILD, "demo", "--no-test", status=status)

    assert f"tried to download {files_server.url}/extra" in build("", 1).err
    assert not files_server.requests
    build("[build]\nnetwork = true", 0)


def test_a_build_that_would_fill_the_disk_does_not_start(bare_wheelforge, tmp_path):
    c_recipe(tmp_path / "recipes", "demo", '[build]\ndisk = "9000 TB"')
    assert "cache prune" in bare_wheelforge(*BUILD, "demo", status=3).err


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("build markupsafe --abi linux-aarch64", 3, "Check the network"),
        ("build markupsafe --abi arm64-v8a", 3, "--accept-android-licenses"),
        ("build markupsafe --abi arm64-v8a --ndk .", 2, "--ndk"),
        ("build markupsafe", 2, "Pass --abi"),
        ("build ./absent --abi linux-aarch64", 2, "does not exist"),
        ("biuld", 2, "Did you mean 'build'"),
        ("logs", 2, "Run `wheelforge build` first"),
        ("shell markupsafe --key abc", 2, "No unfinished build"),
        ("test absent.whl", 2, "absent.whl"),
        ("doctor --abi arm64-v8a", 3, "No Android NDK"),
    ],
)
def test_a_bare_offline_machine_gets_cause_and_remedy(bare_wheelforge, arguments, status, said):
    result = bare_wheelforge(*arguments.split(), status=status, env=NO_NETWORK)
    assert said in result.out + result.err


def test_an_unknown_package_gets_the_nearest_recipe(bare_wheelforge, files_server):
    index = {"WHEELFORGE_INDEX_URL": f"{files_server.url}/simple/"}
    assert "Did you mean 'numpy'" in bare_wheelforge(*BUILD, "nunpy", status=2, env=index).err

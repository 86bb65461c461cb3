"""The cache of Meson's probes. The compiler cache's log shows which reached a compiler."""

import subprocess
from pathlib import Path

import pytest
from support.projects import MODULE_C, library_recipe, write_files, write_recipe

from wheelforge.drivers import caches

SCRIPT = Path(caches.__file__).with_name("meson_probe.sh")
MESON_BUILD = """
    project('demo', 'c', version: '1.0')
    cc = meson.get_compiler('c')
    here = include_directories('.')
    answer = cc.get_define('BASE', prefix: '#include <base.h>').to_int()
    answer += cc.get_define('OWN', prefix: '#include "own.h"', include_directories: here).to_int()
    answer += cc.sizeof('long') * cc.has_function('strdup').to_int()
    answer += 1000 * cc.has_function('no_such_function').to_int()
    import('python').find_installation(pure: false).extension_module(
        'demo', 'module.c', c_args: f'-DANSWER=@answer@', install: true)
"""


@pytest.fixture
def build(wheelforge, tmp_path):
    """Builds and tests a module whose answer comes from probes, and counts those that were run."""

    def run(*, own, base):
        library = library_recipe(tmp_path / "recipes", "base")
        write_files(library / "src", {"base.h": f"#define BASE {base}\n"})
        more = '[needs]\nlibs = ["base"]\n[test]\nscript = "smoke.py"'
        files = {
            "smoke.py": f"import demo\nassert demo.answer() == {base + own + 8}, demo.answer()",
            "src/meson.build": MESON_BUILD,
            "src/module.c": MODULE_C.format(name="demo", preamble="", answer="ANSWER"),
            "src/own.h": f"#define OWN {own}\n",
            "src/pyproject.toml": """
                build-system = { requires = ["meson-python"], build-backend = "mesonpy" }
            """,
        }
        write_files(write_recipe(tmp_path / "recipes", "demo", more), files)
        log = tmp_path / f"ccache-{own}-{base}.log"
        command = ("build", "demo", "--abi", "linux-aarch64", "--require-test")
        wheelforge(*command, env={"CCACHE_LOGFILE": log})
        lines = log.read_text().splitlines()
        return sum("Command line" in line and "/testfile.c" in line for line in lines)

    return run


def test_a_probe_is_run_again_only_if_its_answer_may_have_changed(build):
    first = build(own=10, base=100)
    assert build(own=20, base=100) < first
    assert build(own=20, base=200) == first


@pytest.mark.parametrize(
    ("said", "is_kept"),
    [
        ("testfile.c:3:1: error: expected expression", True),
        ("ld.lld: error: undefined symbol: absent", True),
        ("testfile.c:1:10: fatal error: absent.h: No such file or directory", True),
        ("testfile.c:1:1: fatal error: error writing to cc.s: No space left on device", False),
        ("gcc: fatal error: Killed signal terminated program cc1", False),
    ],
)
def test_a_failure_is_kept_only_if_it_blames_the_code(said, is_kept, tmp_path):
    (cache := tmp_path / "cache").mkdir()

    def probe(work, fake_compiler):
        folder = write_files(work / "build/meson-private/tmp1", {"testfile.c": "int x;"})
        compiler = write_files(work / "toolchain/bin", {"cc": f"#!/bin/sh\n{fake_compiler}"}) / "cc"
        compiler.chmod(0o755)
        command = ["sh", SCRIPT, cache, work, compiler, folder / "testfile.c"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        return result.returncode, result.stderr.strip()

    assert probe(tmp_path / "first one", f"echo '{said}' >&2; exit 1") == (1, said)
    assert probe(tmp_path / "second", "exit 0") == ((1, said) if is_kept else (0, ""))

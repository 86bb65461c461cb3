"""Known failures, in the words of the real compilers."""

import pytest
from support.projects import c_recipe, library_recipe, write_files

from wheelforge.execute.diagnosis import known_causes


@pytest.mark.parametrize(
    ("project", "code"),
    [
        ({"preamble": "#include <absent.h>"}, "missing-header"),
        ({"extension": 'libraries=["absent"]'}, "missing-library"),
        ({"extension": 'extra_objects=["/lib64/ld-linux-x86-64.so.2"]'}, "build-machine-file"),
        ({"extension": 'extra_compile_args=["-include", "wrong.h"]'}, "build-machine-python"),
    ],
)
def test_a_failed_compile_is_explained(wheelforge, tmp_path, project, code):
    folder = c_recipe(tmp_path / "recipes", "demo", **project)
    write_files(
        folder, {"src/wrong.h": "#include <limits.h>\n#undef LONG_BIT\n#define LONG_BIT 32"}
    )
    assert code in wheelforge("build", "demo", "--abi", "linux-aarch64", status=1).err


def test_a_probe_that_cannot_run_is_explained(wheelforge, tmp_path):
    folder = library_recipe(tmp_path / "recipes", "base")
    with (folder / "src" / "CMakeLists.txt").open("a") as file:
        file.write('include(CheckCSourceRuns)\ncheck_c_source_runs("int main() {}" RUNS)\n')
    assert "cross-probe" in wheelforge("build", "base", "--abi", "linux-aarch64", status=1).err


def test_a_symbol_above_the_api_level_is_explained(android, tmp_path):
    c_recipe(
        tmp_path / "recipes", "demo", preamble="#include <stdlib.h>", answer="getloadavg(0, 0)"
    )
    said = android("build", "demo", "--abi", "arm64-v8a", status=1).err
    assert "getloadavg only from API level 29, not 24" in said


def test_a_killed_compiler_is_explained():
    line = "aarch64-conda-linux-gnu-g++: fatal error: Killed signal terminated program cc1plus"
    assert [finding.code for finding in known_causes([line])] == ["out-of-memory"]

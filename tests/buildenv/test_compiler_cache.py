"""When ccache runs the preprocessor for a wheel's sources, and what that run buys."""

import re

import pytest
from support.projects import write_files, write_recipe


@pytest.fixture
def compile_with(wheelforge, tmp_path):
    """Build with a macro that no source reads, and return ccache's results for the source."""

    def build(macro, env=""):
        recipe = f"""
            [build]
            driver = "cmake"
            args = ["-DCMAKE_C_FLAGS=-D{macro}"]
            wheel.files."plain/libplain.so" = "{{{{ build }}}}/libplain.so"
            {env}
        """
        sources = {
            "src/CMakeLists.txt": "project(plain C)\nadd_library(plain SHARED plain.c)\n",
            "src/plain.c": "int plain(void) { return 42; }\n",
        }
        write_files(write_recipe(tmp_path / "recipes", "plain", recipe), sources)
        log = tmp_path / f"{macro}.log"
        command = ("build", "plain", "--abi", "linux-aarch64", "--no-test")
        wheelforge(*command, env={"CCACHE_LOGFILE": log, "CCACHE_DIR": tmp_path / "ccache"})
        compile_ = log.read_text().partition("Source file: ../source/plain.c")[2]
        return set(re.findall(r"Result: (\w+)", compile_))

    return build


def test_objects_outlast_an_option_that_they_do_not_read(compile_with):
    assert "preprocessed_cache_miss" in compile_with("ONE")
    assert "preprocessed_cache_hit" in compile_with("TWO")


def test_a_recipe_with_precompiled_headers_is_not_preprocessed(compile_with):
    results = compile_with("ONE", 'env.CCACHE_PCH_EXTSUM = "1"')
    assert "cache_miss" in results
    assert "preprocessed_cache_miss" not in results

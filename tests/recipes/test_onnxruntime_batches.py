import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

RECIPE = Path(__file__).parents[2] / "recipes" / "onnxruntime"
batches = SimpleNamespace(**runpy.run_path(str(RECIPE / "batches.py")))


def write(folder, **sources):
    for name, text in sources.items():
        (folder / f"{name}.cc").write_text(text)
    return [folder / f"{name}.cc" for name in sources]


def stems(groups):
    return [[path.stem for path in files] for files in groups]


@pytest.mark.parametrize(
    "text",
    [
        "static int Helper(int x) { return x; }",
        "namespace {\nconstexpr int Helper = 1;\n}",
        "template <typename T>\nstruct Helper {};",
        "enum class Helper { a };",
        "using Helper = int;",
        "typedef unsigned long Helper;",
        "static const char* Helper[] = {nullptr};",
        'const char* url = "http://x"; /* " */\nstd::vector<int> Helper{1};',
    ],
)
def test_file_level_names_are_found(text):
    assert "Helper" in batches.defined_names(text)


def test_members_locals_and_comments_are_not_names():
    text = (
        "/*\nint Old();\n*/\nStatus Op::Compute() {\n  int local = 1;\n}\nnamespace py = pybind11;"
    )
    assert batches.defined_names(text) == set()


def test_files_that_share_a_name_are_kept_apart(tmp_path):
    sources = write(tmp_path, a="static int x;", b="static int x;", c="int c;", d="int c;")
    assert stems(batches.group(sources)) == [["a", "c"], ["b", "d"]]


def test_a_reduced_build_touches_no_ordinary_batch(tmp_path):
    typed = '#include "core/providers/op_kernel_type_control.h"'
    sources = write(tmp_path, a="", b=typed, c="", d=typed, cpu_execution_provider="")
    assert stems(batches.group(sources)) == [["a", "c"], ["b", "d"]]


def test_a_batch_is_limited_in_size(tmp_path):
    third = " " * (batches.MAX_BYTES[".cc"] // 3 + 1)
    sources = write(tmp_path, a=third, b=third, c=third, d=third)
    assert stems(batches.group(sources)) == [["a", "b"], ["c", "d"]]


def test_batches_are_the_same_in_any_work_folder(tmp_path):
    texts = []
    for work in (tmp_path / "one", tmp_path / "other"):
        work.mkdir()
        texts.append(batches.render(write(work, a="", b=""), work / "build"))
    assert texts[0] == texts[1] == '#include "../a.cc"\n#include "../b.cc"\n'


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("c++")), reason="needs cmake, c++")
def test_cmake_builds_the_batches_in_place_of_their_files(tmp_path):
    write(
        tmp_path,
        a="#define N 1\nstatic int Helper() { return N; }\nint A() { return Helper(); }\n",
        b="static int Helper() { return 20; }\nint B() { return Helper(); }\n",
        c="#ifndef N\n#define N 300\n#endif\nint C() { return N; }\n",
        d="int D() { return FLAG; }\n",
        e="int E() { return FLAG; }\n",
        main="int A(), B(), C(), D(), E();\nint main() { return A()+B()+C()+D()+E() != 8321; }\n",
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(onnxruntime CXX)\n"
        "add_library(onnxruntime_providers a.cc b.cc c.cc d.cc e.cc)\n"
        "set_source_files_properties(d.cc e.cc PROPERTIES COMPILE_FLAGS -DFLAG=4000)\n"
        "add_executable(onnxruntime_mlas main.cc)\n"
        "target_link_libraries(onnxruntime_mlas onnxruntime_providers)\n"
    )
    build = tmp_path / "build"
    definitions = [
        f"-DCMAKE_PROJECT_onnxruntime_INCLUDE={RECIPE / 'tuning.cmake'}",
        f"-DPython_EXECUTABLE={sys.executable}",
        "-DWHEELFORGE_PINNED=ON",
    ]
    subprocess.run(["cmake", "-S", tmp_path, "-B", build, *definitions], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    subprocess.run([build / "onnxruntime_mlas"], check=True)
    assert len(list((build / "CMakeFiles/onnxruntime_providers.dir").rglob("*.o"))) == 3


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("c++")), reason="needs cmake, c++")
def test_merged_libraries_link_without_the_sources_left_out(tmp_path):
    part = tmp_path / "many" / "part"
    part.mkdir(parents=True)
    write(part, used="int Used() { return 7; }\n", unused="#error compiled\n")
    write(tmp_path, main="int Used();\nint main() { return Used() != 7; }\n", spare="#error too\n")
    (part / "CMakeLists.txt").write_text("add_library(a used.cc)\nadd_library(b_idle unused.cc)\n")
    (part.parent / "CMakeLists.txt").write_text("add_subdirectory(part)\n")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(whole CXX)\n"
        f'include("{RECIPE / "shortcuts.cmake"}")\nadd_subdirectory(many)\n'
        "add_executable(main main.cc spare.cc)\ntarget_link_libraries(main a b_idle)\n"
        'wheelforge_merge(merged "${CMAKE_SOURCE_DIR}/many" _idle)\n'
        "wheelforge_leave_out(main spare)\n"
    )
    build = tmp_path / "build"
    subprocess.run(["cmake", "-S", tmp_path, "-B", build], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    subprocess.run([build / "main"], check=True)
    assert [file.parents[2].name for file in build.rglob("used.cc.o")] == ["merged.dir"]

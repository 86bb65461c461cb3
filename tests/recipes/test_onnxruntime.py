"""The recipe's script on onnxruntime's real sources, up to where the compile would start."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.elf_fixtures import make_wheel
from support.projects import write_files
from uv import find_uv_bin

from wheelforge.catalog.recipes import load_recipe
from wheelforge.core.events import Reporter
from wheelforge.formats.archive import unpack
from wheelforge.sources.downloads import fetch_archive
from wheelforge.sources.fetcher import Fetcher

RECIPE = Path(__file__).parents[2] / "recipes" / "onnxruntime"
VERSION = "1.21.0"
tiny = SimpleNamespace(**runpy.run_path(str(RECIPE / "tiny_models.py")))

REGISTRATIONS = "onnxruntime/core/providers/cpu/cpu_execution_provider.cc"
TYPE_LISTS = "onnxruntime/core/providers/op_kernel_type_control_overrides.inc"
VALIDATION = "onnxruntime/python/onnxruntime_validation.py"
NEEDED = [
    *("VERSION_NUMBER", "requirements.txt", "setup.py", "tools/python/util"),
    *(REGISTRATIONS, TYPE_LISTS, VALIDATION, "onnxruntime/python/datasets"),
    *(f"tools/ci_build/{name}.py" for name in ("logger", "op_registration_utils")),
    "onnxruntime/python/onnxruntime_pybind_state.cc",
    "tools/ci_build/reduce_op_kernels.py",
    "onnxruntime/contrib_ops/cpu/cpu_contrib_kernels.cc",
    "onnxruntime/core/flatbuffers/ort_flatbuffers_py",
    "onnxruntime/core/optimizer/layout_transformation",
    "orttraining/orttraining/training_ops/cpu/cpu_training_kernels.cc",
]
SUFFIX = ".cpython-313-aarch64-linux-android.so"
FAKE_COMPILE = "import sys; open('compiled', 'w').write(' '.join(sys.argv))"


@pytest.fixture(scope="module")
def upstream(machine_store, tmp_path_factory):
    tree = tmp_path_factory.mktemp("onnxruntime") / "source"
    archive = fetch_archive(
        Fetcher(machine_store), load_recipe(RECIPE).file.source, VERSION, Reporter()
    )
    unpack(archive, tree, only=[f"onnxruntime-{VERSION}/{name}" for name in NEEDED])
    (tree / "tools/ci_build/build.py").write_text(FAKE_COMPILE)
    return tree


@pytest.fixture(scope="module")
def requirements(tmp_path_factory):
    if sys.version_info >= (3, 14):
        pytest.skip(f"PyPI has no onnxruntime {VERSION} for this Python")
    folder = tmp_path_factory.mktemp("requirements")
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--no-deps", "--target"]
    subprocess.run(
        [*install, folder, f"onnxruntime=={VERSION}", "flatbuffers", "numpy", "wheel"], check=True
    )
    return folder


@pytest.fixture
def source(upstream, tmp_path):
    return shutil.copytree(upstream, tmp_path / "source")


@pytest.fixture
def build(source, requirements, tmp_path):
    def run(features, status=0):
        context = {
            "version": VERSION,
            "os": "android",
            "abi": "arm64-v8a",
            "api": 24,
            "jobs": 2,
            **{name: tmp_path / name for name in ("source", "build", "out", "site")},
            "features": features,
            "extra": {},
            "cmake_toolchain": "",
            "python": {"include": "", "suffix": SUFFIX},
        }
        (tmp_path / "context.json").write_text(json.dumps(context, default=str))
        env = {"WHEELFORGE_CONTEXT": tmp_path / "context.json", "PYTHONPATH": requirements}
        command = [sys.executable, "-B", RECIPE / "build.py"]
        result = subprocess.run(command, cwd=source, env=env, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        assert (source / "compiled").exists() == (status == 0)
        assert status == 0 or "\nremedy: " in result.stdout
        return result.stdout

    return run


def kernels(source, operator):
    lines = (source / REGISTRATIONS).read_text().splitlines()
    entries = " ".join(line for line in lines if not line.startswith("//"))
    entries = " ".join(entries.split()).split("BuildKernelCreateInfo<")[1:]
    return [entry for entry in entries if f" {operator})>" in entry]


def one_node(operator, opset=17):
    return tiny.model([tiny.node(operator, ["x"], "y")], {"x": [2]}, opset=opset)


def test_a_full_build_keeps_every_kernel_and_the_tools(build, source, upstream):
    build({"tools": True, "xnnpack": True})
    for name in (REGISTRATIONS, "setup.py", "requirements.txt"):
        assert (source / name).read_text() == (upstream / name).read_text()
    arguments = (source / "compiled").read_text().split()
    assert "--use_xnnpack" in arguments
    assert "--use_nnapi" not in arguments
    assert "onnxruntime_USE_TELEMETRY=OFF" in arguments


def test_the_module_gets_its_abi_suffix(build, tmp_path):
    module = "onnxruntime/capi/onnxruntime_pybind11_state"
    for folder in ("out", "build/MinSizeRel/dist"):
        (tmp_path / folder).mkdir(parents=True)
    made = make_wheel(tmp_path / folder, {f"{module}.so": b"code"}, "cp313-cp313-linux_aarch64")
    build({})
    with zipfile.ZipFile(tmp_path / "out" / made.name) as wheel:
        assert [name for name in wheel.namelist() if name.endswith(".so")] == [module + SUFFIX]
        assert module + SUFFIX in wheel.read("demo-1.0.dist-info/RECORD").decode()


def test_import_does_not_warn_on_android(build, source, upstream, monkeypatch, recwarn):
    build({})
    monkeypatch.setattr("platform.system", lambda: "Android")
    runpy.run_path(str(source / VALIDATION))["check_distro_info"]()
    assert not recwarn
    runpy.run_path(str(upstream / VALIDATION))["check_distro_info"]()
    assert recwarn


def test_models_keep_their_operators_types_and_fusions(build, source, tmp_path):
    (tmp_path / "team/nested").mkdir(parents=True)
    (tmp_path / "team/abs.onnx").write_bytes(one_node("Abs"))
    nodes = [tiny.node("Sigmoid", ["x"], "s"), tiny.node("Mul", ["x", "s"], "y")]
    (tmp_path / "team/nested/swish.onnx").write_bytes(tiny.model(nodes, {"x": [2]}))
    output = build({"models": tmp_path / "team", "tools": True})
    (kept,) = kernels(source, "Abs")
    assert "13, float" in kept
    assert kernels(source, "Sigmoid")
    assert not kernels(source, "Conv")
    assert "QuickGelu" in output
    assert "Abs, Input, 0, float" in (source / TYPE_LISTS).read_text()
    assert (source / "requirements.txt").read_text().split()[0::3] == ["numpy"]
    assert '"onnxruntime.transformers"' not in (source / "setup.py").read_text()


def test_an_operator_defined_as_a_function_keeps_its_parts(build, source, tmp_path):
    (tmp_path / "m.onnx").write_bytes(one_node("HardSwish"))
    build({"models": tmp_path / "m.onnx"})
    assert kernels(source, "HardSigmoid")


def test_an_ort_file_is_read(build, source, requirements, tmp_path):
    (tmp_path / "m.onnx").write_bytes(one_node("Abs"))
    convert = (
        "import onnxruntime as o; s = o.SessionOptions(); s.optimized_model_filepath = 'm.ort';"
        "o.InferenceSession('m.onnx', s)"
    )
    env = {"PYTHONPATH": requirements}
    subprocess.run([sys.executable, "-c", convert], cwd=tmp_path, env=env, check=True)
    build({"models": tmp_path / "m.ort"})
    assert len(kernels(source, "Abs")) == 1


def test_a_list_is_applied_once_when_the_build_resumes(build, source, tmp_path):
    (tmp_path / "ops").write_text("# ours\nai.onnx;17;Conv,Constant\n")
    assert "FusedConv" in build({"reduced-ops": tmp_path / "ops"})
    first = (source / REGISTRATIONS).read_text()
    assert kernels(source, "Conv")
    assert not kernels(source, "Abs")
    build({"reduced-ops": tmp_path / "ops"})
    assert (source / REGISTRATIONS).read_text() == first


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ai.onnx;17;Convv", "Convv (is it Conv?)"),
        ("ai.onnx;23;Add", "opset 23 of ai.onnx (its newest is 22)"),
        ("ai.onnx;11;GridSample", "GridSample at opset 11"),
        ("com.example;1;Add", "the domain com.example"),
        ("Add,Conv", "is not an operator list"),
        ('ai.onnx;17;Add{"inputs": 3}', "is not an operator list"),
        ("# nothing", "names no operator"),
    ],
)
def test_a_bad_list_is_refused(build, tmp_path, text, said):
    (tmp_path / "ops").write_text(text)
    assert said in build({"reduced-ops": tmp_path / "ops"}, os.EX_DATAERR)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("m.onnx", one_node("Frobnicate"), "Frobnicate"),
        ("m.onnx", one_node("Abs", opset=23), "Opset 23"),
        ("m.onnx", b"not a model", "cannot load"),
        ("m.ort", b"not a model", "cannot load"),
        ("m.txt", b"", "no .onnx or .ort model"),
    ],
    ids=["operator", "opset", "damaged onnx", "damaged ort", "no model"],
)
def test_a_bad_model_is_refused(build, tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    assert said in build({"models": tmp_path / name}, os.EX_DATAERR)


def test_a_model_is_not_optimised_by_another_version(build, source, tmp_path):
    (source / "VERSION_NUMBER").write_text("1.22.0\n")
    (tmp_path / "m.onnx").write_bytes(one_node("Abs"))
    assert "pass the .ort file" in build({"models": tmp_path / "m.onnx"}, os.EX_DATAERR)


def test_another_project_is_refused_as_a_checkout(build, source):
    (source / "VERSION_NUMBER").unlink()
    assert "not an onnxruntime source tree" in build({}, os.EX_DATAERR)


def test_only_schemas_that_nothing_can_ask_for_are_dropped(tmp_path):
    line = "    fn(GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(Onnx, 13, {})>());\n".format
    listing = "onnx/onnx/defs/operator_sets.h"
    files = {
        listing: "{\n" + "".join(map(line, ("Conv", "DFT", "HardSwish", "Transpose"))) + "}\n",
        "source/onnxruntime/core/optimizer/layout.cc": 'graph.AddNode("Transpose");\n',
    }
    write_files(tmp_path, files)
    drop_unused = runpy.run_path(str(RECIPE / "schemas.py"))["drop_unused"]
    drop_unused(tmp_path / "source", tmp_path / "onnx", {"DFT", "Transpose"})
    assert (tmp_path / listing).read_text() == files[listing].replace(line("DFT"), "")

"""`wheelforge model`, with the real runtime on the build machine and under qemu."""

import runpy
import shutil
import struct
import zipfile
from pathlib import Path

import pytest
from support.planning import plan
from support.projects import write_recipe

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import make_target
from wheelforge.release.model.harness import run_on_build_machine
from wheelforge.release.model.result import ModelCheck, judge
from wheelforge.release.model.runtime import find_runtime
from wheelforge.sources.fetcher import Fetcher

RECIPE = Path(__file__).parents[2] / "recipes" / "onnxruntime"
TINY = runpy.run_path(str(RECIPE / "tiny_models.py"))
message, node = TINY["message"], TINY["node"]
WEIGHTS = struct.pack("<4096f", *((n * 37 % 101 - 50) / 50 for n in range(4096)))
FAKE_RUNTIME = """
from wheelforge_model import Input, Session

version, providers, data_files = lambda: "fake 1", lambda: ["cpu"], lambda model: []
inputs = lambda model: [Input("unknown", None, None), Input("traced", "int64", None, [1, 3])]
load = lambda model, provider, feed: Session(feed, lambda: feed, [], [], False)
"""


def dense(operator="Tanh", external=False):
    """x[batch, 64] times a matrix, and then `operator`."""
    place = [(13, message((1, "location"), (2, "weights.bin"))), (14, 1)]
    weight = message((1, 64), (1, 64), (2, 1), (8, "w"), *(place if external else [(9, WEIGHTS)]))
    shape = message((1, message((2, "batch"))), (1, message((1, 64))))
    kind = message((1, message((1, 1), (2, shape))))
    graph = message(
        (1, node("MatMul", ["x", "w"], "a")),
        (1, node(operator, ["a"], "y")),
        (2, "dense"),
        (5, weight),
        (11, message((1, "x"), (2, kind))),
        (12, message((1, "y"), (2, kind))),
    )
    return message((1, 8), (7, graph), (8, message((1, ""), (2, 17))))


def write_npy(file, shape):
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    file.write_bytes(b"\x93NUMPY\1\0v\0" + header.encode() + WEIGHTS[: shape[0] * shape[1] * 4])


def test_a_model_with_external_data_is_run_on_the_target(wheelforge, tmp_path):
    (tmp_path / "dense.onnx").write_bytes(dense(external=True))
    (tmp_path / "weights.bin").write_bytes(WEIGHTS)
    options = ["--abi", "linux-aarch64", "--runtime", "onnxruntime==1.21.0", "--cpu", "cortex-a76"]
    result = wheelforge("model", "check", "dense.onnx", *options, "--shape", "batch=3", "--json")
    (check,) = result.json()["checks"]
    (cpu,) = check["providers"]
    assert check["inputs"] == [{"name": "x", "dtype": "float32", "shape": [3, 64], "made": True}]
    assert (check["reference"], check["timed_on"]) == ("onnxruntime 1.21.0", "qemu")
    assert (cpu["status"], cpu["nodes"], cpu["share"], cpu["fell_back"]) == ("passed", 2, 1, {})
    assert cpu["difference"] < 1e-5 and cpu["latency"] > 0


def test_prepare_calibrates_and_lists_the_operators(wheelforge, tmp_path):
    (tmp_path / "dense.onnx").write_bytes(dense("Relu"))
    write_npy(tmp_path / "samples.npy", (8, 64))
    options = ["--out", "out", "--quantize", "int8", "--calibration", "samples.npy", "--json"]
    made = wheelforge("model", "prepare", "dense.onnx", *options).json()
    assert made["files"] == ["out/dense.int8.ort", "out/dense.int8.required_operators.config"]
    assert "QLinearMatMul" in (tmp_path / made["files"][1]).read_text()
    assert made["size"] < made["original_size"] * 0.6 and 0 < made["difference"] < 0.05


def test_the_reference_for_an_int8_ort_file_does_not_saturate(wheelforge, tmp_path):
    """It would on a build machine that has AVX2 and lacks VNNI."""
    (tmp_path / "dense.onnx").write_bytes(dense("Relu"))
    write_npy(tmp_path / "x.npy", (8, 64))
    wheelforge("model", "prepare", "dense.onnx", "--out", "out", "--quantize", "int8")
    options = ["--abi", "linux-aarch64", "--runtime", "onnxruntime==1.21.0", "--cpu", "cortex-a76"]
    options += ["--input", "x.npy", "--json"]
    (check,) = wheelforge("model", "check", "out/dense.int8.ort", *options).json()["checks"]
    assert check["providers"][0]["difference"] < 1e-5


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (dense()[:-900], [], "is damaged"),
        (dense("Frobnicate"), [], "lacks an operator"),
        (dense(external=True), [], "weights.bin, which is missing"),
        (dense(), ["--input", "narrow.npy"], "cannot have the shape [2, 5]"),
    ],
    ids=["damaged", "operator", "external", "input"],
)
def test_a_fault_is_named_before_the_target_is_used(wheelforge, tmp_path, content, options, said):
    (tmp_path / "dense.onnx").write_bytes(content)
    write_npy(tmp_path / "narrow.npy", (2, 5))
    # Only its name is read so early.
    zipfile.ZipFile(tmp_path / "onnxruntime-1.21.0-py3-none-any.whl", "w").close()
    arguments = ["dense.onnx", "--abi", "linux-aarch64", "--wheel", ".", *options]
    assert said in wheelforge("model", "check", *arguments, status=2).err


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("model.keras", b"PK", "No recipe runs"),
        ("model.onnx", b"", "is empty"),
        ("model.tflite", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_what_is_no_model_is_refused(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=said):
        find_runtime(tmp_path / name, Catalog(), None)


@pytest.mark.parametrize(("difference", "status"), [(1e-3, 0), (2e-3, 1), (None, 1)])
def test_an_answer_past_the_tolerance_fails(difference, status):
    ran = {"taken": 3, "fell_back": {"Erf": 1}, "difference": difference, "latency": 1, "runs": 1}
    results = [judge({"name": "a", **ran}, 1e-3), judge({"name": "b", "unavailable": "no"}, 1e-3)]
    target = make_target("linux-aarch64", "3.13", 24)
    check = ModelCheck(Path("m"), target, "", "", "", True, 1e-3, [], results)
    assert results[0].share == 0.75
    assert (check.error.exit_status if check.error else 0) == status


def test_model_scripts_change_no_key_and_no_record(tmp_path):
    folder = shutil.copytree(RECIPE, tmp_path / "catalog" / "onnxruntime")

    def identity():
        spec = plan(folder.parent, "onnxruntime")[-1]
        return spec.build_key, spec.wheel_key, Catalog([folder.parent]).get("onnxruntime").hash

    before = identity()
    for name in ("model_check.py", "model_prepare.py"):
        (folder / name).write_text("")
    recipe = folder / "recipe.toml"
    recipe.write_text(recipe.read_text().replace('".ort"]', '".ort", ".pb"]'))
    assert identity() == before


def test_an_input_that_the_model_does_not_describe(tmp_path, machine_store):
    """A fake runtime, which knows as little of its inputs as a scripted PyTorch model does."""
    table = '[model]\nsuffixes = [".fake"]\ncheck = "check.py"\nrequires = ["numpy"]'
    folder = write_recipe(tmp_path / "recipes", "fake", table)
    recipe = folder / "recipe.toml"
    recipe.write_text(recipe.read_text().replace("schema = 1", "schema = 2"))
    (folder / "check.py").write_text(FAKE_RUNTIME)
    (model := tmp_path / "model.fake").write_text("fake")
    header = repr({"descr": ">i4", "fortran_order": False, "shape": (2,)}).ljust(117) + "\n"
    (tmp_path / "ids.npy").write_bytes(b"\x93NUMPY\1\0v\0" + header.encode() + bytes(8))
    runtime = find_runtime(model, Catalog([folder]), None)

    def fed(inputs=(), **shapes):
        request = {"step": "reference", "model": str(model), "inputs": inputs, "shapes": shapes}
        fetcher = Fetcher(machine_store)
        found = run_on_build_machine(runtime, "1", request, tmp_path, fetcher, Reporter())
        return {each["name"]: (each["dtype"], each["shape"]) for each in found["inputs"]}

    with pytest.raises(InputError, match="does not say what its input 'unknown' is like"):
        fed()
    assert fed(unknown=[4]) == {"unknown": ("float32", [4]), "traced": ("int64", [1, 3])}
    given = fed([("unknown", str(tmp_path / "ids.npy"))], traced=[2, 5])
    assert given == {"unknown": ("int32", [2]), "traced": ("int64", [2, 5])}

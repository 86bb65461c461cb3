"""`wheelforge test`: a package's own suite, benchmarks, and a fake device."""

import pytest
from support.command import Wheelforge
from support.fake_phone import fake_phone
from support.projects import c_project, write_files
from support.published import published

SUITE = """
from suited import answer

def test_right():
    assert answer() == 42

def test_wrong():
    assert answer() == 41
"""


def suited_project(folder):
    c_project(folder, "native")
    setup = (folder / "setup.py").read_text()
    setup = setup.replace("py_modules=[]", 'packages=["suited", "suited.tests"]')
    files = {
        "setup.py": setup,
        "suited/__init__.py": "from native import answer\n",
        "suited/tests/__init__.py": "",
        "suited/tests/test_answer.py": SUITE,
    }
    write_files(folder, files)


@pytest.fixture(scope="module")
def built(tmp_path_factory, new_cache):
    folder = tmp_path_factory.mktemp("trials")
    suited_project(folder / "project")
    wheelforge = Wheelforge(folder, new_cache(folder / "cache"))
    result = wheelforge("build", "./project", "--abi", "linux-aarch64", "--no-test", "--json")
    return wheelforge, result.json()["packages"][0]["wheel"]


def test_the_tests_that_were_split_out_run_again(built):
    wheelforge, wheel = built
    assert "1 passed, 1 deselected" in wheelforge("test", wheel, "--pytest", "suited -k right").out
    assert "1 failed, 1 passed" in wheelforge("test", wheel, "--pytest", "suited", status=1).err


def test_another_cpu_can_be_chosen(built):
    wheelforge, wheel = built
    # Bit 20 of AT_HWCAP is the dot product, which the default Cortex-A53 lacks.
    script = "import ctypes\nassert ctypes.CDLL(None).getauxval(16) >> 20 & 1\n"
    write_files(wheelforge.cwd, {"dot.py": script})
    wheelforge("test", wheel, "--script", "dot.py", status=1)
    assert "cortex-a76" in wheelforge("test", wheel, "--script=dot.py", "--cpu=cortex-a76").out


def test_a_benchmark_leaves_the_warm_up_out(built):
    wheelforge, wheel = built
    script = "calls = []\ndef bench_sum():\n    calls.append(sum(range(50 if calls else 10**6)))\n"
    write_files(wheelforge.cwd, {"bench.py": script})
    result = wheelforge("test", wheel, "--script", "bench.py", "--benchmark", "--json")
    (case,) = result.json()["wheels"][0]["latencies"]
    assert (case["name"], case["runs"]) == ("sum", 200)
    assert case["first"] > case["median"] > 0 and case["spread"] >= 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--benchmark"], "has no smoke test to time"),
        (["--cpu", "max", "--device"], "--cpu is for qemu"),
        (["--pytest", "other"], "names no package of these wheels"),
        (["--pytest", "suited -k 'open"], "No closing quotation"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(built, arguments, said):
    wheelforge, wheel = built
    assert said in wheelforge("test", wheel, *arguments, status=2).err


@pytest.mark.parametrize(
    ("phone", "arguments", "said"),
    [
        ({"abis": "x86_64,x86"}, ["--device"], "the device runs x86_64, x86"),
        ({"api": 23}, ["--device"], "the device has 23"),
        ({}, ["--serial", "other"], "'other' not found"),
    ],
)
def test_a_fake_device_that_does_not_suit(bare_wheelforge, tmp_path, phone, arguments, said):
    env = fake_phone(tmp_path / "phone", **phone)
    wheel = published("lru-dict-android")
    assert said in bare_wheelforge("test", wheel, *arguments, status=3, env=env).err


def test_a_wheel_runs_on_a_fake_device(android, android_root, qemu_aarch64, tmp_path):
    suited_project(tmp_path / "project")
    built = android("build", "./project", "--abi", "arm64-v8a", "--no-test", "--json")
    wheel = built.json()["packages"][-1]["wheel"]
    env = fake_phone(tmp_path / "phone", qemu=qemu_aarch64, root=android_root)
    result = android("test", wheel, "--serial", "fake:5555", env=env)
    assert "passed (Fake Phone, API 28)" in result.out

    write_files(tmp_path, {"wrong.py": "import suited\nassert suited.answer() == 1, 'not one'"})
    assert (
        "not one"
        in android("test", wheel, "--device", "--script", "wrong.py", status=1, env=env).err
    )
    pushes = [
        line for line in (tmp_path / "phone/storage.log").read_text().splitlines() if "push" in line
    ]
    assert sum("/python-" in line for line in pushes) == 1
    assert [path.name[:7] for path in tmp_path.glob("phone/storage/wheelforge/*")] == ["python-"]

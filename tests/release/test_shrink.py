"""--shrink, --compile and --runtime, on packages with each way of loading that real ones have."""

import importlib.metadata
import random
import re
import shlex
import subprocess
import textwrap
import zipfile

import pytest
from support.command import Wheelforge
from support.fake_phone import fake_phone
from support.projects import write_files
from support.python_index import python_index

BUNDLE = ("bundle", "-r", "requirements.txt", "--abi", "linux-aarch64", "--script", "check.py")
BULK = f"BULK = '{random.Random(0).randbytes(80_000).hex()}'\n"
HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"
KIT = {
    "kit/__init__.py": """
        import importlib

        def fail():
            from . import errors
            return errors.MESSAGE

        def plot():
            from kit.plotting import draw
            return draw()

        def load(name):
            return importlib.import_module(f"{__name__}.{name}")
    """,
    "kit/errors.py": HERE + "from . import words\nMESSAGE = (HERE / 'oops.txt').read_text()",
    "kit/words.py": "",
    "kit/oops.txt": "Oops",
    "kit/rescue.py": "",
    "kit/computed.py": "",
    "kit/tables.py": HERE + "def size(name): return len((HERE / f'data/{name}.bin').read_bytes())",
    "kit/data/used.bin": "12345",
    "kit/data/large [1].bin": BULK,
    "kit/optional.bin": BULK,
    # Nothing but running it tells that it needs `colours`.
    "kit/plotting/__init__.py": "from .drawing import draw\n__import__('col' + 'ours')",
    "kit/plotting/drawing.py": BULK + "def draw(): return 'drawn'",
    "kit/unnamed.py": BULK,
    "kit/quine.py": "import inspect\ndef me(): return inspect.getsource(me)",
    "kit/settings.py": HERE + "def read(): return (HERE / 'config.py').read_text()",
    "kit/config.py": "fast = True",
    "kit/plugins/__init__.py": HERE + "def count(): return len(list(HERE.glob('*.py')))",
    "kit/plugins/first.py": "",
    "kit/template.py": "def {{ name }}():",
}
LAZY = {
    "lazy/__init__.py": """
        import importlib, os

        def attach_stub(file):
            with open(os.path.splitext(file)[0] + ".pyi") as stub:
                return {line.split()[3]: line.split()[1] for line in stub}

        def __getattr__(name, where=attach_stub(__file__)):
            return getattr(importlib.import_module(where[name], __name__), name)
    """,
    "lazy/__init__.pyi": "from ._a import a\nfrom ._b import b\nfrom ._c import c\n",
    "lazy/_a.py": "a = 'A'",
    "lazy/_b.py": "b = 'B'",
    "lazy/_c.py": BULK + "c = 'C'",
}
SCRIPT = """
    import importlib.metadata, os
    import kit.quine, kit.tables, lazy, space.near

    try:
        print(kit.tables.size("used"), lazy.a, importlib.metadata.version("colours"))
        print(os.path.exists(kit.tables.HERE / "optional.bin"), kit.quine.me()[:8])
    except OSError:
        import kit.rescue, space.far
"""
PRINTED = "5 A 2.5\nTrue def me()\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory, new_cache):
    folder = tmp_path_factory.mktemp("shrunk")
    write_files(folder, {"check.py": SCRIPT, "requirements.txt": "kit\nlazy\nnear\nfar"})
    with python_index(folder / "published") as index:
        for name, files, requires in (("kit", KIT, ["colours"]), ("lazy", LAZY, [])):
            index.wheel(name, "1", requires, files={k: textwrap.dedent(files[k]) for k in files})
        index.wheel("colours", "2.5", files={"colours.py": BULK * 3})
        index.wheel("near", files={"space/near.py": "def here(): return True"})
        index.wheel("far", files={"space/far/__init__.py": BULK})
        yield Wheelforge(folder, new_cache(folder / "cache"), **index.environ)


def make(project, out, *options, status=0):
    return project(*BUNDLE, "--out", out, "--json", *options, status=status).json()["bundles"][0]


@pytest.fixture(scope="module")
def shrunk(project):
    return make(project, "shrunk", "--shrink")


@pytest.fixture(scope="module")
def compiled(project):
    return make(project, "compiled", "--compile", "--budget", "200kB", status=1)


@pytest.fixture
def run_on(project, linux_tools):
    """Runs code on a bundle's folder or zip, in the same version of Python as the target's."""

    def run(path, code, *options):
        command = [linux_tools[1] / "bin/python3", "-B", *options, "-c", code]
        env = {"PYTHONPATH": str(project.cwd / path)}
        done = subprocess.run(command, env=env, text=True, capture_output=True)
        return done.stdout + done.stderr

    return run


def test_what_was_loaded_stays_and_the_script_gives_the_same_answer(project, shrunk):
    assert (shrunk["test"], shrunk["output"], shrunk["findings"]) == ("passed", PRINTED, [])
    assert (project.cwd / shrunk["removed"]).read_text().split("\n") == [
        *("colours.py", "kit/data/large [1].bin", "kit/plotting/__init__.py"),
        *("kit/plotting/drawing.py", "kit/unnamed.py", "lazy/_c.py", "space/far/__init__.py", ""),
    ]
    site = project.cwd / shrunk["site_packages"]
    files = {file.relative_to(site).as_posix() for file in site.rglob("*") if file.is_file()}
    installed = importlib.metadata.distributions(path=[str(site)])
    assert {str(file) for each in installed for file in each.files} == files


def test_small_modules_on_paths_not_taken_stay_with_all_that_they_need(shrunk, run_on):
    code = "import kit.rescue, lazy; print(kit.fail(), lazy.b, kit.load('computed').__name__)"
    assert run_on(shrunk["site_packages"], code) == "Oops B kit.computed\n"


def test_large_ones_are_listed_as_risks_the_likeliest_first(shrunk):
    assert [(risk["name"], risk["reason"]) for risk in shrunk["shrink"]["risks"]] == [
        ("colours", "the script names it"),
        ("space.far", "the script names it"),
        ("kit.plotting", "kit imports it"),
        ("lazy._c", "lazy imports it"),
        ("kit/data/large [1].bin", "the script uses its folder"),
        ("kit.unnamed", "it is part of kit"),
    ]


@pytest.mark.parametrize(
    ("code", "module"),
    [
        ("import kit; kit.plot()", "kit.plotting"),
        ("import kit.plotting.drawing", "kit.plotting"),
        ("from kit import unnamed", "kit.unnamed"),
        ("import lazy; lazy.c", "lazy._c"),
        ("from space import far", "space.far"),
        ("import colours", "colours"),
    ],
)
def test_importing_what_was_removed_names_the_keep(shrunk, run_on, code, module):
    last = run_on(shrunk["site_packages"], code).splitlines()[-1]
    assert re.fullmatch(f"ModuleNotFoundError: {module} .*--shrink.* --keep {module}", last)


def test_an_import_error_that_is_swallowed_is_still_told(shrunk, run_on):
    code = "try:\n import colours\nexcept ImportError:\n pass"
    assert "--keep colours" in run_on(shrunk["site_packages"], code)


def test_each_keep_that_is_printed_restores_all_that_is_needed(project, shrunk, run_on):
    keeps = [f"--keep={risk['keep']}" for risk in shrunk["shrink"]["risks"]]
    kept = make(project, "kept", "--shrink", "--compile", *keeps[2:5])
    code = "import kit.tables, lazy; print(kit.plot(), lazy.c, kit.tables.size('large [1]'))"
    assert run_on(kept["site_packages"], code) == f"drawn C {len(BULK)}\n"
    assert "--keep kit.unnamed" in run_on(kept["site_packages"], "import kit.unnamed")
    assert kept["findings"] == []


def test_a_script_that_passes_but_prints_something_else_is_reported(project):
    listing = "import kit, os\nprint(len(os.listdir(kit.__path__[0] + '/data')))"
    write_files(project.cwd, {"listing.py": listing})
    (finding,) = make(project, "listed", "--shrink", "--script", "listing.py")["findings"]
    assert finding["message"] == "Before shrinking the script printed '2', and now '1'."


@pytest.mark.parametrize("form", ["site_packages", "zip"])
def test_bytecode_is_really_used(compiled, run_on, form):
    code = """
import sys
sys.addaudithook(lambda event, given: event == "compile" and print("compiled", given[1]))
import kit.plotting, kit.config, kit.quine, space.near, space.far
print(kit.plot())
"""
    assert run_on(compiled[form], code).replace("compiled <string>\n", "") == "drawn\n"


def test_sources_stay_only_where_they_are_read_as_files(project, compiled, run_on):
    names = zipfile.ZipFile(project.cwd / compiled["zip"]).namelist()
    assert {name for name in names if name.endswith(".py")} == {
        *("kit/quine.py", "kit/config.py", "kit/template.py", "lazy/__init__.py"),
        *("kit/plugins/__init__.py", "kit/plugins/first.py"),
    }
    code = "import kit.settings, kit.plugins; print(kit.settings.read(), kit.plugins.count())"
    assert run_on(compiled["site_packages"], code) == "fast = True 2\n"


def test_bytecode_is_reproducible(project, compiled):
    arguments = ("--compile", "--out", "some/where else", "--json")
    again = project(*BUNDLE, *arguments, env={"PYTHONHASHSEED": "7"}).json()["bundles"][0]
    assert again["sha256"] == compiled["sha256"]


def test_over_budget_the_options_are_ranked_and_spare_what_is_loaded(project, compiled):
    options = [cut["option"] for cut in compiled["savings"]]
    assert options[:2] == ["--shrink", "--omit colours"]
    assert sorted(shlex.split(option)[1] for option in options[2:]) == [
        *(r"/kit/data/large \[1\].bin", "/kit/optional.bin")
    ]


def test_a_shrunk_runtime_runs_as_shipped(project, qemu_aarch64, linux_tools):
    bundle = make(project, "whole", "--shrink", "--runtime", "--compile")
    assert (bundle["test"], bundle["output"], bundle["findings"]) == ("passed", PRINTED, [])
    elsewhere = project.cwd / "device"
    for archive, folder in (("runtime_zip", "."), ("zip", "site")):
        zipfile.ZipFile(project.cwd / bundle[archive]).extractall(elsewhere / folder)
    (python := elsewhere / "python/bin/python3.13").chmod(0o755)
    sysroot = next(linux_tools[3].glob("*/sysroot"))
    code = "import kit; print(kit.fail()); import sqlite3"
    command, env = [qemu_aarch64, "-L", sysroot, python, "-c", code], {"PYTHONPATH": "site"}
    done = subprocess.run(command, cwd=elsewhere, env=env, text=True, capture_output=True)
    assert done.stdout == "Oops\n" and done.stderr.endswith("--keep sqlite3\n")
    assert not list(elsewhere.rglob("libsqlite*"))
    cache = bytes(linux_tools[2].resolve().parent)
    assert not [f for f in elsewhere.rglob("*") if f.is_file() and cache in f.read_bytes()]


def test_an_android_runtime_has_the_layout_of_jni_libs_and_runs_on_a_fake_device(
    project, android, android_root, qemu_aarch64, tmp_path
):
    phone = fake_phone(tmp_path / "phone", qemu=qemu_aarch64, root=android_root)
    index = {name: project.env[name] for name in ("WHEELFORGE_INDEX_URL", "PIP_CONFIG_FILE")}
    write_files(tmp_path, {"check.py": "import space.near, zlib\nprint(space.near.here())"})
    options = ("--script", "check.py", "--runtime", "--device", "--json")
    result = android("bundle", "near", "--abi", "arm64-v8a", *options, env=phone | index)
    (bundle,) = result.json()["bundles"]
    assert (bundle["runner"], bundle["output"]) == ("Fake Phone, API 28", "True\n")
    names = zipfile.ZipFile(tmp_path / bundle["runtime_zip"]).namelist()
    assert [name for name in names if not name.startswith("python/lib/python3.13/")] == [
        "jniLibs/arm64-v8a/libpython3.13.so"
    ]
    assert "cpython" in (tmp_path / bundle["notices"]).read_text()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--shrink"], "no script was given"),
        (["--benchmark"], "no script to time"),
        (["--data", "absent"], "absent does not exist"),
    ],
)
def test_bad_options_are_refused_before_any_work(bare_wheelforge, options, said):
    assert said in bare_wheelforge("bundle", "app", "--abi", "x86_64", *options, status=2).err

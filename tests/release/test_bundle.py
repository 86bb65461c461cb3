"""Bundles for linux-aarch64: really compiled, and run under qemu."""

import html.parser
import json
import random
import re
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.command import Wheelforge
from support.elf_fixtures import make_wheel
from support.projects import c_recipe, library_recipe, write_files, write_recipe
from support.python_index import PURE, python_index

from wheelforge.release.bundle.report import squarify

BUNDLE = ("bundle", "app", "--abi", "linux-aarch64")
FOLDER = "dist/bundle/cp313-linux-aarch64"
MARKUP = '<img src=x onerror="alert(1)">.bin'
SCRIPT = """
    import app, one, two
    print(open("question.txt").read().strip(), one.answer() + two.answer())
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, new_cache):
    folder = tmp_path_factory.mktemp("bundled")
    library_recipe(folder / "recipes", "common", value=21)
    for name in ("one", "two"):
        linking = {"preamble": "#include <common.h>", "extension": 'libraries=["common"]'}
        needs = '[needs]\nlibs = ["common"]\n'
        needs += '[audit]\nignore = ["missing-library"]' if name == "one" else ""
        c_recipe(folder / "recipes", name, needs, expected=21, answer="common()", **linking)
    # Only the built wheel tells that it needs `late`.
    setup = folder / "recipes/two/src/setup.py"
    setup.write_text(
        setup.read_text().replace("py_modules", 'install_requires=["late"], py_modules')
    )
    pyproject = setup.with_name("pyproject.toml")
    pyproject.write_text(
        pyproject.read_text().replace("dependencies = []", "dynamic = ['dependencies']")
    )
    write_files(folder, {"check.py": SCRIPT, "question.txt": "The answer:"})
    with python_index(folder / "published") as index:
        app = {"app/__init__.py": "import late", "app/__init__.pyi": "", "app/tests/test_a.py": ""}
        index.wheel("app", "1.0", ["one", "two", "heavy"], files=app)
        index.wheel("late")
        noise = random.Random(0).randbytes(200_000)
        index.wheel("heavy", files={"heavy/__init__.py": "", f"heavy/{MARKUP}": noise})
        index.wheel("scanner", files={"scanner.py": "import ctypes\nctypes.CDLL('libabsent.so.0')"})
        outside = {"share/words/list.txt": "a", "share/man/man1/words.1": ""}
        outside = {f"words-1.0.data/data/{name}": text for name, text in outside.items()}
        index.wheel("words", files={"words.py": "def spell(): ...", **outside})
        needs_an_app = "def check(): raise RuntimeError('no app')\ncheck()"
        index.wheel("bridge", "2.0", files={"bridge.py": needs_an_app, "glue.py": needs_an_app})
        exempt = '[test]\nexempt = { bridge = "it needs an app" }'
        recipe = write_recipe(folder / "recipes", "bridge", exempt) / "recipe.toml"
        recipe.write_text(recipe.read_text().replace("schema = 1", "schema = 2"))
        index.wheel("twin", files={"late/__init__.py": "other = 1"})
        wheelforge = Wheelforge(folder, new_cache(folder / "cache"))
        wheelforge("build", "one", "two", "--abi", "linux-aarch64")
        wheelforge.env |= index.environ
        yield wheelforge


@pytest.fixture(scope="module")
def bundled(project):
    arguments = ("--script", "check.py", "--data", "question.txt", "--budget", "1MB", "--json")
    return project(*BUNDLE, *arguments).json()["bundles"][0]


def test_the_script_runs_on_one_copy_of_a_shared_library(project, bundled):
    assert (bundled["test"], bundled["output"]) == ("passed", "The answer: 42\n")
    names = zipfile.ZipFile(project.cwd / bundled["zip"]).namelist()
    assert len([name for name in names if "libcommon" in name]) == 1
    assert len(bundled["shared_libraries"]) == 1


def test_it_holds_what_the_built_wheels_require_trimmed_for_an_app(project, bundled):
    assert {each["name"] for each in bundled["packages"]} == {"app", "one", "two", "heavy", "late"}
    site = project.cwd / bundled["site_packages"]
    assert [file.name for file in (site / "app").rglob("*")] == ["__init__.py"]
    files = {file.relative_to(site).as_posix() for file in site.rglob("*") if file.is_file()}
    recorded = [file for each in distributions(path=[str(site)]) for file in each.files]
    assert set(map(str, recorded)) == files == set(zipfile.ZipFile(f"{site}.zip").namelist())
    assert all(file.size in (None, file.locate().stat().st_size) for file in recorded)
    assert 0 <= bundled["zipped"] - sum(each["zipped"] for each in bundled["packages"]) < 100


def test_the_report_is_self_contained_and_names_stay_text(project, bundled):
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((project.cwd / bundled["report"]).read_text())
    assert f"heavy/{MARKUP}" in texts
    assert not any({"src", "href"} & set(given) or tag == "script" for tag, given in tags)
    assert sum(given.get("class") == "package" for _, given in tags) == 5


def test_the_readmes_picture_can_be_drawn_from_a_report(project, bundled):
    script = Path(__file__).parents[2] / "ci" / "report_picture.py"
    drawn = subprocess.check_output([sys.executable, script, project.cwd / bundled["report"]])
    picture = ElementTree.fromstring(drawn)
    heavy, label = picture[3:5]
    share = next(it["zipped"] for it in bundled["packages"] if it["name"] == "heavy")
    assert float(heavy.get("width")) / 880 == pytest.approx(share / bundled["zipped"], abs=0.01)
    assert label.text.startswith("heavy 20")


def test_over_budget_it_fails_and_names_a_cut_that_works(project, bundled):
    arguments = (*BUNDLE, "--no-test", "--out", "small", "--budget", "100kB")
    error = project(*arguments, status=1).err
    assert "over its budget of 100.0 kB" in error and "--omit heavy saves 20" in error
    project(*arguments, "--omit", "heavy")
    assert not (project.cwd / "small/bundle/cp313-linux-aarch64/site-packages/heavy").exists()


def test_the_same_inputs_give_the_same_zip(project, bundled):
    again = project(*BUNDLE, "--no-test", "--out", "again", "--json").json()["bundles"][0]
    assert again["sha256"] == bundled["sha256"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--omit", "late"), "No module named 'late'"),
        (("--drop", "*.libs/"), "(from two)"),
        (("scanner",), "libabsent.so.0"),
        (("twin",), "install different files as late/__init__.py"),
    ],
)
def test_a_broken_bundle_leaves_the_last_good_one(project, bundled, arguments, said):
    error = project(*BUNDLE, *arguments, status=1).err
    assert said in error and "(from one)" not in error  # its recipe ignores a missing library
    assert json.loads((project.cwd / FOLDER / "bundle.json").read_text())["test"] == "passed"
    assert [path.name for path in (project.cwd / FOLDER).parent.iterdir()] == [
        "cp313-linux-aarch64"
    ]


def test_shrinking_keeps_the_one_copy_of_a_library_whose_package_goes(project, bundled):
    write_files(
        project.cwd, {"two.txt": "import two\ndef bench_answer(): assert two.answer() == 21"}
    )
    arguments = ("--shrink", "--script", "two.txt", "--benchmark", "--out", "shrunk", "--json")
    result = project(*BUNDLE, *arguments, "--keep", "late")
    assert "pattern-unused" not in result.err
    bundle = result.json()["bundles"][0]
    assert [case["name"] for case in bundle["latencies"]] == ["answer"]
    removed = (project.cwd / bundle["removed"]).read_text()
    assert "one.cpython-313" in removed and "libcommon" not in removed


def test_one_sbom_and_one_file_of_notices_cover_it_all(project, bundled):
    sbom = json.loads((project.cwd / bundled["sbom"]).read_text())
    names = {each["name"] for each in bundled["packages"]}
    assert {each["name"] for each in sbom["components"]} >= names
    assert all(name in (project.cwd / bundled["notices"]).read_text() for name in names)


def test_what_a_wheel_installs_outside_site_packages_is_not_lost_in_silence(project):
    result = project("bundle", "words", *BUNDLE[2:], "--no-test", "--out", "words", "--json")
    prefix = project.cwd / result.json()["bundles"][0]["prefix"]
    assert [file.name for file in prefix.rglob("*.*")] == ["list.txt"]
    assert "words installs share/words/list.txt outside site-packages" in result.err


def test_a_recipe_exempts_the_modules_of_a_published_wheel_too(project):
    write_files(project.cwd, {"bridge.txt": "bridge==2.0"})
    arguments = ("bundle", "-r", "bridge.txt", *BUNDLE[2:], "--exempt", "glue", "--out", "bridge")
    assert "bridge is exempt from the test: it needs an app" in project(*arguments).err


def test_require_test_fails_where_nothing_can_run_it(project):
    arguments = ("bundle", "late", "--abi", "x86_64", "--out", "unrun")
    assert "cannot be run" in project(*arguments, "--require-test", status=1).err
    assert not (project.cwd / "unrun").exists()
    assert "was not run" in project(*arguments).err


def test_a_project_that_changes_whenever_it_is_planned_is_built_once(project, tmp_path):
    """Its requirements are known only once it is built, so it is planned a second time."""
    source = tmp_path / "noisy"
    files = {"noisy.py": "def talk(): ..."}
    wheel = make_wheel(tmp_path, files, PURE, name="noisy", version="1.0", requires=["late"])
    pyproject = """
        [build-system]
        requires = []
        build-backend = "backend"
        backend-path = ["."]

        [project]
        name = "noisy"
        version = "1.0"
        dynamic = ["dependencies"]
    """
    backend = f"""
        import shutil

        def build_wheel(folder, *ignored, **also_ignored):
            with open("{source}/notes.txt", "a") as notes:
                notes.write("built again")
            shutil.copy("{wheel}", folder)
            return "{wheel.name}"
    """
    write_files(source, {"pyproject.toml": pyproject, "backend.py": backend})
    result = project("bundle", source, *BUNDLE[2:], "--no-test", "--out", "noisy", "--json")
    assert {each["name"] for each in result.json()["bundles"][0]["packages"]} == {"noisy", "late"}
    assert len(re.findall("build with.*done", result.err)) == 1


def test_a_bad_budget_is_refused_before_any_work(bare_wheelforge):
    assert "not a size" in bare_wheelforge(*BUNDLE, "--budget", "small", status=2).err


@pytest.mark.parametrize("seed", range(5))
def test_tiles_fill_the_map_in_proportion_without_overlap(seed):
    chance = random.Random(seed)
    sizes = sorted((int(10 ** chance.uniform(2, 7)) for _ in range(1 + seed * 12)), reverse=True)
    boxes = list(squarify(sizes, 16, 9))
    assert [b.width * b.height for b in boxes] == pytest.approx(
        [144 * s / sum(sizes) for s in sizes]
    )
    for index, a in enumerate(boxes):
        assert a.x + a.width < 16.001 and a.y + a.height < 9.001
        assert all(
            b.x > a.x + a.width - 1e-6 or b.y > a.y + a.height - 1e-6 for b in boxes[index + 1 :]
        )

"""Locks and gathers a real project, then builds it on an empty cache with the network off."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from support.command import Wheelforge
from support.projects import c_project, library_recipe, write_files
from support.python_index import python_index

from wheelforge.store.store import Store
from wheelforge.system.isolation import without_network

ARGUMENTS = ("-r", "requirements.txt", "--abi", "linux-aarch64")


def library_from_git(folder):
    recipe = library_recipe(folder / "recipes", "common")
    repository = shutil.move(recipe / "src", folder / "repository")
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "first"]):
        subprocess.run(["git", *arguments], cwd=repository, check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repository, text=True)
    text = (recipe / "recipe.toml").read_text()
    source = f'git = "{repository.as_uri()}"\ncommit = "{commit.strip()}"'
    (recipe / "recipe.toml").write_text(text.replace('path = "src"', source))
    return repository


def sources_of(project):
    return {file.name: file.read_text() for file in project.iterdir()}


@pytest.fixture(scope="module")
def fetched(tmp_path_factory, new_cache, machine_store):
    folder = tmp_path_factory.mktemp("locked")
    cache, repository = new_cache(folder / "cache"), library_from_git(folder)
    # The tools' archives are already on this machine.
    (Store(cache).root / "downloads").symlink_to(machine_store.folder("downloads"))
    linking = {"preamble": "#include <common.h>", "extension": 'libraries=["common"]'}
    ours = c_project(folder / "ours", "wf_ours", answer="common()", **linking)
    generic = c_project(folder / "generic", "wf_generic", requires=["wf-pure"])
    with python_index(folder / "published") as index:
        index.password = "s3cret"
        index.wheel("wf-pure")
        index.sdist("wf-generic", "1.0", ["wf-pure"], files=sources_of(generic))
        recipe = f"""
            schema = 1
            package = {{ name = "wf-ours", version = "1.0" }}
            source.pypi = "wf-ours"
            source.sha256 = "{index.sdist("wf-ours", files=sources_of(ours))}"
            needs.libs = ["common"]
        """
        address = index.url.replace("://", "://user:s3cret@")
        files = {
            "requirements.txt": f"--extra-index-url {address}\nwf-ours\nwf-generic",
            "recipes/wf-ours/recipe.toml": recipe,
            "check.py": "import wf_ours, wf_pure; print(wf_ours.answer(), wf_pure.VERSION)",
        }
        wheelforge = Wheelforge(write_files(folder, files), cache)
        wheelforge("fetch", *ARGUMENTS)
        index.wheel("wf-pure", "2.0")
        yield wheelforge, repository


def versions(wheelforge, *arguments):
    packages = wheelforge("plan", *ARGUMENTS, "--json", *arguments).json()["packages"]
    return {package["name"]: package["version"] for package in packages}


def test_the_lock_pins_everything_by_hash_and_names_no_host(fetched):
    text = (fetched[0].cwd / "wheelforge.lock").read_text()
    lock = tomllib.loads(text)
    assert lock["schema"] == 2 and not re.search(r"://|127\.0\.0\.1|s3cret", text)
    assert [each["name"] for each in lock["packages"]] == ["wf-generic", "wf-ours", "wf-pure"]
    assert {each["used-by"] for each in lock["sources"]} == {"wf-generic", "wf-ours"}
    assert [each["used-by"] for each in lock["commits"]] == ["common"]
    assert any(name.startswith("setuptools-") for name in lock["build-requirements"])
    assert {kit["platform"] for kit in lock["kits"]} == {"linux-64", "linux-aarch64"}


def test_a_lock_holds_versions_until_it_is_updated(fetched):
    wheelforge, _ = fetched
    assert versions(wheelforge)["wf-pure"] == "2.0"
    shutil.copy(wheelforge.cwd / "wheelforge.lock", wheelforge.cwd / "other.lock")
    relock = ("fetch", *ARGUMENTS, "--lock-only", "--lock", "other.lock")
    assert "kept" in wheelforge(*relock).out
    assert versions(wheelforge, "--lock", "other.lock")["wf-pure"] == "1.0"
    wheelforge(*relock, "--update")
    assert versions(wheelforge, "--lock", "other.lock")["wf-pure"] == "2.0"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((*ARGUMENTS, "wf-pure>=2"), "has no wf-pure that fits"),
        ((*ARGUMENTS, "--python", "3.14"), "not cp314-linux-aarch64"),
        (("libffi", "--abi", "linux-aarch64"), "lacks the source"),
        (("pillow", "--abi", "linux-aarch64", "--without", "jpeg,png,webp,freetype"), "pybind11"),
    ],
)
def test_what_the_lock_lacks_is_refused(fetched, arguments, said):
    error = fetched[0]("build", *arguments, "--lock", "wheelforge.lock", status=2).err
    assert said in error and "fetch --update" in error


def test_a_changed_or_missing_file_is_refused_offline(fetched, tmp_path):
    gathered = fetched[0].cwd / "wheelforge-downloads"
    shutil.copy(gathered / "wheelforge.lock", tmp_path)
    wheelforge = Wheelforge(fetched[0].cwd, tmp_path / "cache")
    offline = ("plan", *ARGUMENTS, "--offline", "--downloads", tmp_path)
    assert "neither in the cache nor in" in wheelforge(*offline, status=3).err
    (tmp_path / next(gathered.glob("*wf_pure*")).name).write_bytes(b"other")
    assert "does not have the pinned hash" in wheelforge(*offline, status=2).err


def test_an_empty_cache_bundles_from_the_folder_with_the_network_off(fetched, tmp_path):
    if not without_network():
        pytest.skip("NO NETWORK NAMESPACES on this machine: the offline build was not proven")
    wheelforge, repository = fetched
    command = [sys.executable, "-m", "wheelforge", "bundle", *ARGUMENTS, "--script", "check.py"]
    away = repository.rename(tmp_path / "away")
    done = subprocess.run(
        [*without_network(), *command, "--offline"],
        cwd=wheelforge.cwd,
        env={**wheelforge.env, "WHEELFORGE_CACHE": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    away.rename(repository)
    assert done.returncode == 0, done.stderr
    assert "| 42 1.0" in done.stdout
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)

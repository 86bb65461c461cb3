"""uv.lock and pylock.toml as uv writes them, and poetry.lock."""

import os
import subprocess
import sys

import pytest
from support.projects import c_project, write_files
from support.python_index import python_index
from uv import find_uv_bin

from wheelforge.core.errors import InputError

PROJECT = """
    [project]
    name = "my-app"
    version = "1"
    requires-python = ">=3.11"
    dependencies = [
        "top[fast]",
        "forked<2; sys_platform == 'android'",
        "forked>=2; sys_platform != 'android'",
        "desktop; sys_platform == 'win32'",
    ]
    optional-dependencies = { old = ["lens<2"], new = ["lens>=2"] }

    [dependency-groups]
    dev = ["checker"]

    [tool.uv]
    override-dependencies = ["base==1.0"]
    conflicts = [[{ extra = "old" }, { extra = "new" }]]
"""
ANDROID = {"top": "1.0", "base": "1.0", "booster": "1.0", "forked": "1.0"}


@pytest.fixture
def hashes(index):
    index.serves_metadata = True
    found = {"top": index.wheel("top", "1.0", ["base>=2", "booster; extra == 'fast'"])}
    for name in ("base", "booster", "forked", "desktop", "lens", "checker"):
        found[name] = index.wheel(name)
    for name in ("base", "forked", "lens"):
        found[f"{name}2"] = index.wheel(name, "2.0")
    return found


@pytest.fixture
def versions(resolved, tmp_path):
    def plan(file, **options):
        tree = resolved(requirements=[tmp_path / file], **options)
        return {name: str(chosen.version) for name, chosen in tree.items()}

    return plan


@pytest.fixture
def uv_locks(index, hashes, tmp_path):
    write_files(tmp_path, {"pyproject.toml": PROJECT})
    env = {"UV_DEFAULT_INDEX": index.url, "UV_NO_CACHE": "1", "UV_PYTHON_DOWNLOADS": "never"}
    env |= {"PATH": os.environ["PATH"], "UV_PYTHON": sys.executable}
    export = ["export", "--no-dev", "--no-emit-project", "-o", "pylock.toml"]
    subprocess.run([find_uv_bin(), *export], cwd=tmp_path, env=env, check=True, capture_output=True)
    (tmp_path / "pyproject.toml").unlink()
    for name in ("top", "booster"):
        index.wheel(name, "9.0")


@pytest.mark.parametrize("file", ["uv.lock", "pylock.toml"])
def test_locked_versions_and_hashes_hold(uv_locks, versions, hashes, tmp_path, file):
    assert versions(file) == ANDROID
    assert versions(file, abi="linux-aarch64") == ANDROID | {"forked": "2.0"}
    lock = tmp_path / file
    lock.write_text(lock.read_text().replace(hashes["booster"], "0" * 64))
    with pytest.raises(InputError, match=rf"{file}: No file of booster==1\.0 has"):
        versions(file)


def test_extras_and_groups_of_a_uv_lock_are_chosen_in_brackets(uv_locks, versions):
    assert versions("uv.lock[old]") == ANDROID | {"lens": "1.0"}
    assert versions("uv.lock[new,dev]") == ANDROID | {"lens": "2.0", "checker": "1.0"}
    assert versions("uv.lock", omit=["top"]) == {"forked": "1.0"}
    with pytest.raises(InputError, match="no extra 'nwe'"):
        versions("uv.lock[nwe]")


def test_a_lock_says_where_packages_are_that_no_index_lists(uv_locks, versions, index):
    del index.pages["booster"]
    assert versions("uv.lock") == versions("pylock.toml") == ANDROID


def test_what_a_pylock_lacks_for_the_target_is_named(index, resolved, tmp_path, events):
    desktop = index.wheel("native", "1.0", tag="win_amd64")
    index.sdist("native")
    wheel = index.pages["native"][0]["filename"]
    top = index.wheel("top", "1.0", ["bridge; sys_platform == 'android'"])
    index.wheel("bridge")
    text = f"""
        lock-version = "1.0"
        created-by = "pip"
        [[packages]]
        name = "native"
        wheels = [{{ path = "{wheel}", hashes.sha256 = "{desktop}" }}]
        [[packages]]
        name = "top"
        wheels = [{{ path = "top-1.0-py3-none-any.whl", hashes.sha256 = "{top}" }}]
        [[packages]]
        name = "cloned"
        vcs = {{ type = "git", url = "https://127.0.0.1/x.git", commit-id = "{"a" * 40}" }}
    """
    tree = resolved(requirements=[write_files(tmp_path, {"pylock.toml": text}) / "pylock.toml"])
    assert "the hashes given leave out its sdist" in tree["native"].reason
    assert tree["cloned"].origin == "unavailable" and "repository" in tree["cloned"].reason
    assert any("bridge is needed here" in getattr(event, "text", "") for event in events)
    c_project(tmp_path / "clone", "cloned")
    tree = resolved(requirements=[tmp_path / "pylock.toml"], specs=[str(tmp_path / "clone")])
    assert tree["cloned"].origin == "generic"


def poetry_lock(hashes, version, private):
    def package(name, more="", release="1.0", group="main", marker=""):
        sha256 = hashes[name if release == "1.0" else f"{name}2"]
        text = f'[[package]]\nname = "{name}"\nversion = "{release}"\n'
        text += f'files = [{{ file = "{name}.whl", hash = "sha256:{sha256}" }}]\n'
        if version == "2.1":
            text += f'groups = ["{group}"]\nmarkers = "{marker}"\n'
        return f"{text}{more}\n"

    needs = """[package.dependencies]
base = ">=2"
booster = { version = "*", optional = true }
desktop = { version = "^1", markers = "sys_platform == 'win32'" }
forked = [{ version = "<2", python = ">=3.13" }, { version = ">=2", python = "<3.13" }]
[package.extras]
fast = ["booster (>=1)"]"""
    return "".join(
        [
            package("top", needs),
            package("base", f'source = {{ type = "legacy", url = "{private}" }}'),
            package("booster"),
            package("desktop", marker="sys_platform == 'win32'"),
            package("forked", marker="python_version >= '3.13'"),
            package("forked", release="2.0", marker="python_version < '3.13'"),
            package("lens", "optional = true", marker="extra == 'camera'"),
            package("checker", group="dev"),
            '[extras]\ncamera = ["lens"]\n[metadata]\ncontent-hash = ""\n',
            f'lock-version = "{version}"\npython-versions = "^3.10"\n',
        ]
    )


POETRY_PROJECT = """
    [tool.poetry]
    extras.camera = ["lens"]
    group.dev.dependencies.checker = "*"

    [tool.poetry.dependencies]
    python = "^3.10"
    top = { version = "^1.0", extras = ["fast"] }
    lens = { version = "~1.0", optional = true }
"""


@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_a_poetry_lock_is_followed_from_its_project(index, hashes, versions, tmp_path, version):
    with python_index(tmp_path / "private") as private:
        hashes["base"] = private.wheel("base", files={"base.py": "PRIVATE = True"})
        lock = poetry_lock(hashes, version, private.url)
        write_files(tmp_path, {"poetry.lock": lock, "pyproject.toml": POETRY_PROJECT})
        assert versions("poetry.lock") == ANDROID
        assert versions("poetry.lock[camera,dev]") == ANDROID | {"lens": "1.0", "checker": "1.0"}
        if version == "2.1":
            (tmp_path / "pyproject.toml").unlink()
            assert versions("poetry.lock") == ANDROID


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("uv.lock", "version = 2", "version 1 of uv's format"),
        ("uv.lock", "version = 1\n[[package]]\nname = 3", r"package\.0\.name"),
        ("uv.lock", "version = 1\npackage = []", "holds no project"),
        (
            "uv.lock",
            'version = 1\nrequires-python = "<3.9"\n[[package]]\nname = "a"\nsource.virtual = "."',
            "is for Python <3.9, not 3.13",
        ),
        ("pylock.toml", 'lock-version = "2.0"\ncreated-by = "x"\npackages = []', "2.0"),
        (
            "pylock.toml",
            'lock-version = "1.0"\ncreated-by = "x"\npackages = []\n'
            "environments = [\"os_name == 'nt'\"]",
            "was not made for",
        ),
        ("poetry.lock", '[metadata]\nlock-version = "3.0"', "newer than version 2"),
        ("poetry.lock", '[metadata]\n[[package]]\nname = "a"\nversion = "?"', "Invalid version"),
    ],
)
def test_a_lock_that_cannot_serve_says_why(versions, tmp_path, file, text, said):
    write_files(tmp_path, {file: text})
    with pytest.raises(InputError, match=said):
        versions(file)

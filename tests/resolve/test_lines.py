"""Markers and hashes mean the same on a line with a name, a path or an address."""

import pytest
from support.projects import c_project, c_recipe, write_files

from wheelforge.core.errors import InputError

WRONG = "0" * 64


@pytest.fixture(params=["name", "path", "file address", "address", "name and address"])
def line_for(request, index):
    def line(name, version="1.0"):
        file = f"{name}-{version}-py3-none-any.whl"
        address = index.url.replace("simple/", f"files/{file}")
        return {
            "name": f"{name}=={version}",
            "path": f"./published/{file}",
            "file address": f"{name} @ {(index.folder / file).as_uri()}",
            "address": address,
            "name and address": f"{name} @ {address}",
        }[request.param]

    return line


def test_a_marker_chooses_between_lines_on_each_target(index, planned, line_for):
    for version in ("1.0", "2.0", "3.0"):
        index.wheel("lib", version)
    lines = [
        f"{line_for('lib', '1.0')} ; sys_platform == 'android'",
        f"{line_for('lib', '2.0')}; sys_platform == 'linux' and 'arch' in platform_machine",
        f"{line_for('absent')} ; sys_platform == 'win32'",
    ]
    trees = planned(*lines, abi="arm64-v8a linux-aarch64").trees.values()
    assert [[str(each.chosen.version) for each in tree] for tree in trees] == [["1.0"], ["2.0"]]


def test_a_line_whose_marker_fails_leaves_the_package_to_the_index(index, resolved, line_for):
    index.wheel("app", "1.0", ["lib"])
    for version in ("1.0", "2.0"):
        index.wheel("lib", version)
    tree = resolved("app", f"{line_for('lib')} ; os_name == 'nt'")
    assert str(tree["lib"].version) == "2.0"


def test_folders_and_repositories_for_other_machines_are_not_looked_at(index, resolved):
    index.wheel("app")
    others = ["./absent", "-e ./absent", "x @ git+https://127.0.0.1/x.git"]
    assert list(resolved("app", *(f"{each} ; os_name == 'nt'" for each in others))) == ["app"]
    with pytest.raises(InputError, match=r"requirements\.txt:1: there is no"):
        resolved("./absent ; os_name == 'posix'")


def test_a_hash_is_checked_and_asks_for_all_the_others(index, resolved, line_for):
    app = f"{line_for('app')} --hash=sha256:{index.wheel('app', '1.0', ['lib'])}"
    lib = f"{line_for('lib')} --hash=sha256:{index.wheel('lib')}"
    assert list(resolved(app, lib)) == ["lib", "app"]
    for lines, said in (
        ([app], "no hash is given for lib"),
        ([app, line_for("lib")], r"txt:2: .*txt:1 has a hash, so all need one"),
        ([app, f"{line_for('lib')} --hash=sha256:{WRONG}"], "txt:2: .* of the hashes given"),
    ):
        with pytest.raises(InputError, match=said):
            resolved(*lines)


@pytest.mark.parametrize("is_local", [True, False])
def test_a_hash_in_an_address_counts_and_asks_for_no_others(index, resolved, is_local):
    sha256, file = index.wheel("lib"), "lib-1.0-py3-none-any.whl"
    index.wheel("other")
    url = (index.folder / file).as_uri() if is_local else index.url.replace("simple/", f"f/{file}")
    with pytest.raises(InputError, match="hash"):
        resolved(f"{url}#sha256={WRONG}")
    assert list(resolved(f"{url}#sha256={sha256}", "other")) == ["lib", "other"]
    assert list(resolved("--require-hashes", f"{url}#sha256={sha256}")) == ["lib"]


def test_a_file_needs_a_hash_that_every_line_gives(index, resolved, tmp_path):
    wheel, sdist = (f"--hash=sha256:{each}" for each in (index.wheel("lib"), index.sdist("lib")))
    write_files(tmp_path, {"limits.txt": f"lib==1.0 {sdist}"})
    assert resolved(f"lib==1.0 {wheel} {sdist}", "-c limits.txt")["lib"].origin == "generic"
    with pytest.raises(InputError, match="of the hashes given"):
        resolved(f"lib==1.0 {wheel}", "-c limits.txt")


def test_a_recipe_does_not_excuse_a_wrong_hash(index, resolved, tmp_path):
    c_recipe(tmp_path / "recipes", "ours")
    sha256 = index.wheel("ours", tag="win_amd64")
    assert "pins its own source" in resolved(f"ours==1.0 --hash=sha256:{sha256}")["ours"].reason
    with pytest.raises(InputError, match="of the hashes given"):
        resolved(f"ours==1.0 --hash=sha256:{WRONG}")


def test_a_folder_cannot_be_hashed(resolved, tmp_path):
    c_project(tmp_path / "mine", "mine")
    for lines in (["--require-hashes", "./mine"], [f"./mine --hash=sha256:{WRONG}"]):
        with pytest.raises(InputError, match="a folder can have no hash"):
            resolved(*lines)


def test_an_address_in_a_package_s_own_requirements_is_followed(index, resolved):
    for version in ("1.0", "2.0"):
        index.wheel("lib", version)
    address = index.url.replace("simple/", "files/lib-1.0-py3-none-any.whl")
    index.wheel("top", "1.0", [f"lib @ {address}"])
    assert str(resolved("lib", "top")["lib"].version) == "1.0"

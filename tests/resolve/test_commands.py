from support.command import NO_NETWORK
from support.projects import c_recipe, write_files
from support.python_index import ELSEWHERE

LINUX = ("--abi", "linux-aarch64")


def test_plan_lists_the_tree_in_build_order(index, bare_wheelforge, tmp_path):
    c_recipe(tmp_path / "recipes", "ours", "[build]\ncpu-minutes = 3", requires=["lib"])
    index.wheel("lib")
    index.wheel("app", "1.0", ["ours; extra == 'fast'"])
    packages = bare_wheelforge("plan", "app[fast]", *LINUX, "--json", env=index.environ).json()[
        "packages"
    ]
    keys = ("name", "version", "abi", "python", "origin", "cpu_minutes")
    assert [[package[key] for key in keys] for package in packages] == [
        ["lib", "1.0", "linux-aarch64", "3.13", "pure", None],
        ["ours", "1.0", "linux-aarch64", "3.13", "recipe", 3],
        ["app", "1.0", "linux-aarch64", "3.13", "pure", None],
    ]
    assert packages[1]["cached"] is False and packages[1]["needed_by"] == ["app"]


def test_a_named_recipe_is_planned_without_the_network_or_its_libraries(bare_wheelforge, tmp_path):
    c_recipe(tmp_path / "recipes", "ours", requires=["lib"])
    env = {**NO_NETWORK, "PYTHONPROFILEIMPORTTIME": "1"}
    result = bare_wheelforge("plan", "ours", *LINUX, env=env)
    assert "was not resolved" in result.out
    assert "wheelforge.resolve" in result.err and "urllib3" not in result.err


def test_build_refuses_an_unavailable_package_before_compiling(index, bare_wheelforge, tmp_path):
    c_recipe(tmp_path / "recipes", "ours")
    index.wheel("closed", tag=ELSEWHERE)
    write_files(tmp_path, {"requirements.txt": "ours\nclosed"})
    result = bare_wheelforge("build", "-r", "requirements.txt", *LINUX, status=2, env=index.environ)
    assert "closed on cp313-linux-aarch64, for requirements.txt:2" in result.err
    assert not (tmp_path / "dist").exists()


def test_an_empty_requirements_file_is_no_success(bare_wheelforge, tmp_path):
    write_files(tmp_path, {"WheelForge.TOML": 'requirements = "empty.txt"', "empty.txt": ""})
    assert "no requirement in" in bare_wheelforge("build", *LINUX, status=2).err

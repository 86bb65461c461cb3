import shutil
import subprocess

import pytest
from support.projects import library_recipe, write_files, write_recipe
from support.publishing import wheel
from support.servers import static_files

from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.release.matrix.jobs import end_products, fit, only, plan_jobs
from wheelforge.release.matrix.published import published_on
from wheelforge.release.matrix.selection import select_jobs
from wheelforge.release.publish.static import StaticIndex
from wheelforge.release.publish.wheels import load_wheels
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store
from wheelforge.system.remote import Folder

LINUX = "cp313-cp313-manylinux_2_17_aarch64"


@pytest.fixture(autouse=True)
def catalog(tmp_path, monkeypatch):
    """`top` needs `left` and `right`, which both link `base`. Only `left` links `own`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WHEELFORGE_SHARED_CACHE", raising=False)
    folder = tmp_path / "recipes"
    for name in ("base", "own"):
        library_recipe(folder, name)
    write_recipe(folder, "left", '[needs]\nlibs = ["base", "own"]')
    write_recipe(folder, "right", '[needs]\nlibs = ["base"]')
    write_recipe(folder, "top", '[needs]\nwheels = ["left", "right"]')
    write_recipe(folder, "alone", '[needs]\nrust = true\n[features.extra]\nabout = "More"')
    return folder


@pytest.fixture
def plan(tmp_path, catalog):
    def load(*specs, **options):
        chosen = Options(
            specs=specs or ("top", "alone"), abi=["linux-aarch64"], catalog=[catalog], **options
        )
        with Store(tmp_path / "cache") as store:
            return make_plan(chosen, store, Reporter())

    return load


@pytest.fixture
def levels(tmp_path, plan):
    def select(planned=None, **options):
        with Store(tmp_path / "cache") as store:
            jobs = select_jobs(planned or plan(), store, Reporter(), **options)
        return {job.specs[0].name: job.level for job in jobs}

    return select


def test_the_command_prints_package_by_abi_by_python_by_level(bare_wheelforge):
    result = bare_wheelforge("matrix", "top", "--abi=linux-aarch64", "--python=3.13,3.14")
    jobs = result.json()["include"]
    assert list(result.json()) == ["include"] and result.out.count("\n") == 1
    assert [(job["level"], job["package"], job["python"]) for job in jobs] == [
        (0, "base", "3.13"),
        (0, "own", "3.13"),  # both Pythons link it
        *((1, name, python) for python in ("3.13", "3.14") for name in ("left", "right")),
        (2, "top", "3.13"),
        (2, "top", "3.14"),
    ]
    assert {job["abi"] for job in jobs} == {"linux-aarch64"}
    assert len({job["name"] for job in jobs}) == len(jobs)
    assert (
        "Did you mean"
        in bare_wheelforge("matrix", "top", "--abi=linux-aarch64", "--run=top-cp313", status=2).err
    )


def test_a_library_has_a_job_only_if_two_need_it_or_it_is_all_that_is_wanted(levels, plan):
    assert levels() == {"base": 0, "alone": 0, "left": 1, "right": 1, "top": 2}
    assert levels(plan("left")) == {"left": 0}
    assert levels(plan("own")) == {"own": 0}
    part = only(plan(), ["left-cp313-linux-aarch64"])
    assert [spec.name for spec in part.specs] == ["base", "own", "left"]


def test_what_the_index_has_is_left_out(tmp_path, levels, plan):
    paths = [
        *(wheel(tmp_path, name, tag=LINUX) for name in ("alone", "left")),
        wheel(tmp_path, "right", "0.9", LINUX),
        wheel(tmp_path, "right", tag=LINUX.replace("313", "314")),
        wheel(tmp_path, "top", tag="cp313-cp313-android_24_arm64_v8a"),
    ]
    StaticIndex(Folder(tmp_path / "index")).publish(load_wheels(paths, Reporter()), Reporter())
    shutil.copytree(tmp_path / "index" / "simple", tmp_path / "index" / "plain" / "simple")
    with static_files(tmp_path / "index") as server:
        for address in ("index", server.url, f"{server.url}/simple/", f"{server.url}/plain"):
            is_published = published_on(address, None, Reporter())
            assert levels(is_published=is_published) == {"base": 0, "right": 1, "top": 2}
            assert levels(plan("alone", with_=["extra"]), is_published=is_published) == {"alone": 0}
    assert len(levels(is_published=published_on("not-made-yet", None, Reporter()))) == 5


def test_a_published_wheel_that_two_jobs_need_is_built_once_and_not_delivered(plan, catalog):
    write_recipe(catalog, "twin", '[needs]\nwheels = ["left"]')
    planned = plan("top", "twin")
    wanted = [spec for spec in planned.specs if spec.name in ("top", "twin")]
    (left,) = (j for j in plan_jobs(planned, wanted, lambda _: False) if j.specs[0].name == "left")
    assert left.needed_later and not left.delivers


def test_what_the_shared_cache_has_is_left_out(tmp_path, levels, plan, monkeypatch):
    def fill(cache, *names):
        with Store(tmp_path / cache) as store:
            for spec in (spec for spec in plan().specs if spec.name in names):
                store.ensure("builds", spec.build_key, lambda _: None)
                store.ensure("wheels", spec.key, lambda _: None)

    fill("cache", "right")  # this machine's own, which no runner has
    monkeypatch.setenv("WHEELFORGE_SHARED_CACHE", str(tmp_path / "shared"))
    fill("runner", "base", "alone")
    assert levels() == {"left": 0, "right": 0, "top": 1}
    assert "alone" in levels(keep_cached=True)
    assert "alone" in levels(is_published=lambda _: False)


def test_changes_select_recipes_and_their_dependants(tmp_path, levels):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    def after(name, *, commit=False):
        write_files(tmp_path, {name: "# changed\n"})
        if commit:
            git("add", ".")
            git("commit", "-m", "Change")
        selected = set(levels(changed="start"))
        git("reset", "--hard", "start")
        git("clean", "-fd", "--", name)
        return selected

    write_files(tmp_path, {"toolchains/conda.lock.toml": "", ".gitignore": "cache"})
    write_files(
        tmp_path, {f"{each}/.keep": "" for each in map(str, tmp_path.glob("recipes/*/src"))}
    )
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"], ["tag", "start"]):
        git(*arguments)
    everything = set(levels())
    assert after("recipes/own/src/own.c", commit=True) == {"base", "left", "top"}  # two need base
    assert after("recipes/top/recipe.py") == {"top"}
    assert after("recipes/base/src/base.c") == everything - {"alone"}
    assert after("recipes/alone/néw file.py") == {"alone"}
    assert after("recipes/alone/README.md") == after("toolchains/android/flags.j2") == set()
    assert after("toolchains/linux/flags.j2") == after("wheelforge.toml") == everything
    assert after("toolchains/rust/toolchain.toml") == {"alone"}
    assert after("toolchains/bazel/bazel-rc.j2") == set()
    for ref in ("absent", "--all"):
        with pytest.raises(InputError, match="git cannot tell"):
            levels(changed=ref)


def test_beyond_the_limit_packages_share_jobs(catalog, plan):
    names = [f"p{number}" for number in range(150)]
    for name in names:
        write_recipe(catalog, name, "[build]\ncpu-minutes = 300" if name == "p7" else "")
    planned = plan("top", *names, python=["3.13", "3.14"])
    jobs = plan_jobs(planned, end_products(planned), lambda _: False)
    assert len(jobs) > 300
    for limit in (256, 20):
        fitted = fit(jobs, limit)
        assert len(fitted) == limit == len({job.as_json()["name"] for job in fitted})
        placed = [(spec.key, job.level) for job in fitted for spec in job.specs]
        assert sorted(placed) == sorted((job.specs[0].key, job.level) for job in jobs)
        assert all(len({spec.target for spec in job.specs}) == 1 for job in fitted)
        assert {len(job.specs) for job in fitted if job.cpu_minutes >= 300} == {1}
    with pytest.raises(InputError, match="at least 6 jobs"):
        fit(jobs, 5)

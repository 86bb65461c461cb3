"""The cache never serves a wheel that a cold build would not make."""

import os
import random
import subprocess
from dataclasses import replace

import pytest
from support.projects import c_project, seen_by, witness_recipe, write_files

from wheelforge import api


def edits(recipe, outside, draw):
    """One of each kind, with random details."""
    source = recipe / "src"

    def some(folder):
        files = (each for each in sorted(folder.iterdir()) if each.is_file())
        return draw.choice([f for f in files if f.suffix not in (".py", ".toml")])

    def text():
        return str(draw.random())

    def relink():
        (source / "alias").unlink()
        (source / "alias").symlink_to(draw.choice(["main.c", "absent"]))

    def rewrite_keeping_time(file):
        before = file.stat()
        file.write_text(text()[: before.st_size].ljust(before.st_size))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    return [
        lambda: rewrite_keeping_time(some(source)),
        lambda: os.utime(some(source), (draw.choice([1e8, 3e9]),) * 2),
        lambda: some(draw.choice([source, recipe])).chmod(0o755),
        lambda: write_files(source, {draw.choice(["data/seed.whl", "x.provenance.json"]): text()}),
        lambda: write_files(outside, {draw.choice(["v.h", "w.h"]): text()}),
        lambda: write_files(recipe, {draw.choice(["fix.patch", "table.dat"]): text()}),
        lambda: write_files(recipe, {"README.md": text()}),
        relink,
    ]


@pytest.mark.parametrize("seed", [20])
def test_after_random_edits_the_cached_wheel_is_the_cold_one(tmp_path, new_cache, seed):
    recipe, outside = witness_recipe(tmp_path / "recipes", "witness"), tmp_path / "outside"
    write_files(recipe, {"fix.patch": "", "README.md": "", "src/gen.pyx": "second"})
    write_files(outside, {"v.h": ""})
    (recipe / "src" / "include").symlink_to(outside)
    (recipe / "src" / "alias").symlink_to("gen.pyx")
    warm = api.Options("witness", abi="linux-aarch64", catalog=recipe.parent, test=False)
    warm = replace(warm, out=tmp_path / "out", cache=new_cache(tmp_path / "warm"))
    api.build(warm)

    draw = random.Random(seed)
    statuses, chosen = [], edits(recipe, outside, draw)
    for number, edit in enumerate(draw.sample(chosen, len(chosen))):
        edit()
        (outcome,) = api.build(warm).outcomes
        cached = outcome.wheel.read_bytes()
        (wheel,) = api.build(replace(warm, cache=new_cache(tmp_path / f"cold{number}"))).wheels
        assert cached == wheel.read_bytes()
        statuses.append(outcome.status)
    assert {"built", "cached"} == set(statuses)


def test_an_edit_after_planning_is_not_compiled_under_the_planned_key(tmp_path, new_cache):
    recipe = witness_recipe(tmp_path / "recipes", "witness")
    options = api.Options("witness", abi="linux-aarch64", catalog=recipe.parent, test=False)
    options = replace(options, out=tmp_path / "out", cache=new_cache(tmp_path / "cache"))
    planned = api.plan(options)
    write_files(recipe, {"src/main.c": "edited", "build.py": "raise SystemExit(1)"})
    (wheel,) = api.build(planned, options).wheels
    assert seen_by(wheel)["source/main.c"][0] == "first"


def test_a_project_gets_its_version_and_its_files_from_git(wheelforge, tmp_path):
    project = c_project(tmp_path / "project", "tagged")
    settings = (
        (project / "pyproject.toml").read_text().replace('version = "1.0"', 'dynamic = ["version"]')
    )
    settings = settings.replace('"setuptools"]', '"setuptools", "setuptools-scm"]')
    write_files(project, {"pyproject.toml": f"{settings}[tool.setuptools_scm]\n"})
    git = ["git", "-C", project, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"], ["tag", "v2.3.4"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    wheelforge("build", "./project", "--abi", "linux-aarch64", "--no-test")
    assert len(list(tmp_path.glob("dist/tagged-2.3.4-*.whl"))) == 1


def test_a_changed_notice_of_the_ndk_repacks_the_wheel(wheelforge, tmp_path, ndk):
    (own := tmp_path / "ndk").mkdir()
    for each in ndk.root.iterdir():
        if not each.name.startswith("NOTICE"):
            (own / each.name).symlink_to(each)
    c_project(tmp_path / "project", "demo")
    arguments = ("./project", "--abi", "arm64-v8a", "--python", "3.11", "--ndk", own, "--no-test")
    stages = []
    for notice in ("First terms", "First terms", "Second terms"):
        write_files(own, {"NOTICE.toolchain": notice})
        said = wheelforge("build", *arguments).err
        stages.append(("build with" in said, "finish done" in said))
    assert stages == [(True, True), (False, False), (False, True)]

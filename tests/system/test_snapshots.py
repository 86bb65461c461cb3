import os
import subprocess

import pytest
from support.projects import write_files

from wheelforge.core.errors import InputError
from wheelforge.system import snapshots
from wheelforge.system.snapshots import restore, snapshot_sources


@pytest.fixture
def project(tmp_path):
    files = {"setup.py": "", "pkg/__init__.py": "", "gen.c": "old", "gen.pyx": "new"}
    return write_files(tmp_path / "top" / "project", files)


def names(folder):
    return [file.name for file in snapshot_sources(folder).files]


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder, tag):
    if not (folder / ".git").exists():
        git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "--message", tag)
    git(folder, "tag", "--annotate", "--message", tag, tag)


def test_what_is_restored_is_what_was_taken_whatever_happens_to_the_folder(project, tmp_path):
    (objects := tmp_path / "objects").mkdir()
    (project / "setup.py").chmod(0o700)
    (project / "alias").symlink_to("pkg")
    taken = snapshot_sources(project, objects)
    (project / "gen.c").write_text("edited meanwhile")
    restore(taken, copy := tmp_path / "copy", objects)
    assert (copy / "gen.c").read_text() == "old"
    assert (copy / "alias").is_symlink() and os.access(copy / "setup.py", os.X_OK)
    assert (copy / "gen.c").stat().st_mtime < (copy / "gen.pyx").stat().st_mtime
    assert snapshot_sources(copy).key == taken.key

    (objects / taken.digests["gen.c"]).write_text("damaged")
    with pytest.raises(InputError, match=r"gen\.c has changed since"):
        restore(taken, copy, objects)


@pytest.mark.parametrize(
    "edit",
    [
        lambda p: (p / "gen.c").chmod(0o755),
        lambda p: os.utime(p / "gen.c", (2e9, 2e9)),
        lambda p: (p.parent / "outside" / "v.h").write_text("2"),
        lambda p: (p.parent / "outside" / "w.h").write_text(""),
        lambda p: ((p / "alias").unlink(), (p / "alias").symlink_to("gen.pyx")),
    ],
)
def test_whatever_a_build_can_notice_changes_the_key(project, edit):
    write_files(project.parent / "outside", {"v.h": "1"})
    (project / "include").symlink_to("../outside")
    (project / "alias").symlink_to("gen.c")
    before = snapshot_sources(project).key
    edit(project)
    assert snapshot_sources(project).key != before


def test_links_that_lead_nowhere_or_in_a_circle_end_the_walk(project):
    before = names(project)
    for name, target in {"loop": "loop", "up": "..", "gone": "/absent", "here": "."}.items():
        (project / name).symlink_to(target)
    assert set(names(project)) == {*before, "loop", "here"}


def test_outputs_do_not_count_and_data_that_looks_like_one_does(project):
    before = snapshot_sources(project).key
    outputs = [
        *("dist/a-1.tar.gz", "dist/a-1-py3-none-any.whl", "wheelforge.lock", "a.egg-info/x"),
        *("out/a.whl", "out/a.whl.provenance.json", "out/symbols/a.symbols.zip"),
        *("out/bundle/cp313-x86_64/bundle.json", "out/bundle/cp313-x86_64/site-packages/a.py"),
        *("index/wheelforge-index.json", "index/files/a.whl", "env/pyvenv.cfg", "env/lib/x.py"),
    ]
    write_files(project, dict.fromkeys(outputs, ""))
    assert snapshot_sources(project).key == before

    data = ["pkg/seed.whl", "pkg/seed.whl.provenance.json", "vendor/tool.whl", "dist/app.js"]
    write_files(project, dict.fromkeys(data, ""))
    assert set(data) <= set(names(project))


def test_clones_agree_and_a_generated_file_keeps_its_place_among_them(project, tmp_path):
    commit(project, "v1")
    git(tmp_path, "clone", project, clone := tmp_path / "clone")
    os.utime(clone / "gen.c", (2e9, 2e9))
    commit(clone, "v2")
    assert snapshot_sources(clone).key == snapshot_sources(project).key

    (clone / "made.c").write_text("")
    os.utime(clone / "made.c", (1.9e9, 1.9e9))
    ages = {file.name: file.age for file in snapshot_sources(clone).files}
    assert ages["gen.pyx"] < ages["made.c"] < ages["gen.c"]


@pytest.mark.parametrize("top", [".", ".."])
def test_a_project_that_asks_git_gets_the_same_answers_from_the_copy(project, tmp_path, top):
    write_files(project, {"setup.py": "# setuptools_scm", "../neighbour.txt": "", "dist/a.whl": ""})
    commit(project / top, "v1")
    keys = {snapshot_sources(project).key}
    for change in (
        lambda: commit(project / top, "v2"),
        lambda: (write_files(project, {"new.dat": ""}), git(project, "add", "new.dat")),
        lambda: (project / "gen.c").write_text("dirty"),
    ):
        change()
        restore(taken := snapshot_sources(project), copy := tmp_path / "work" / "source")
        for question in (["describe", "--long", "--dirty"], ["ls-files"], ["status", "-suno"]):
            assert git(copy, *question) == git(project, *question)
        keys.add(taken.key)
    assert len(keys) == 4


def test_a_folder_with_too_many_files_is_refused(project, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_FILES", 3)
    with pytest.raises(InputError, match="more than 3 files"):
        snapshot_sources(project)

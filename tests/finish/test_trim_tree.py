import pytest

from wheelforge.core.errors import InputError
from wheelforge.finish.trim import trim_tree
from wheelforge.formats.wheel_writer import files_under

NEEDLESS = {
    "pkg/tests/__init__.py": "tests",
    "pkg/tests/data/input.csv": "tests",
    "pkg/test/test_a.py": "tests",
    "pkg/conftest.py": "tests",
    "pkg/__pycache__/a.cpython-313.pyc": "caches",
    "pkg/a.pyc": "caches",
    "pkg/fast.c": "sources",
    "pkg/fast.pyx": "sources",
    "pkg/include/pkg/api.h": "headers",
    "pkg/lib/libpkg.a": "static-libraries",
    "pkg/a.pyi": "stubs",
    "pkg/docs/guide.html": "docs",
    "pkg/README.md": "docs",
}


def tree(root, files):
    for name, text in {"pkg/__init__.py": "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("profile", "kinds"),
    [("none", set()), ("safe", {"tests", "caches", "sources"}), ("app", set(NEEDLESS.values()))],
)
def test_each_profile_drops_its_kinds(tmp_path, profile, kinds):
    report = trim_tree(tree(tmp_path, {"pkg/a.py": "", **dict.fromkeys(NEEDLESS, "1234")}), profile)
    assert report.removed == {name: kind for name, kind in NEEDLESS.items() if kind in kinds}
    assert report.before - report.after == sum(report.saved.values()) == 4 * len(report.removed)
    assert set(files_under(tmp_path)).isdisjoint(report.removed)
    assert (tmp_path / "pkg/tests").exists() == (profile == "none")


@pytest.mark.parametrize(
    "name",
    [
        "pkg/tests/LICENSE.txt",
        "pkg/src/COPYING.md",
        "pkg/licenses/zlib.rst",
        "pkg/ThirdPartyNotices.md",
        "pkg-1.0.dist-info/README.md",
    ],
)
def test_licences_and_metadata_survive_even_a_pattern(tmp_path, name):
    assert name not in trim_tree(tree(tmp_path, {name: ""}), "app", drop=["*"]).removed


@pytest.mark.parametrize(
    "name",
    [
        "pkg/testing/tools.py",
        "pkg/test/client.py",
        "pkg/rank_test.py",
        "pkg/docs/service.py",
        "pkg/sourceless.pyc",
        "pkg/templates/mail.md",
        "pkg/third_party/typeshed/os.pyi",
    ],
)
def test_lookalikes_stay(tmp_path, name):
    assert not trim_tree(tree(tmp_path, {name: "def test(): ..."}), "app").removed


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ("import os, pkg.tests.helper as h", "pkg/tests/helper.py"),
        ("def f():\n    from .tests.helper import x", "pkg/tests/helper.py"),
        ("from pkg.tests import (  # why (not)\n    a,\n    helper,\n)", "pkg/tests/helper.py"),
        ("from .tests import a, \\\n    helper", "pkg/tests/helper.py"),
        ("type X[T] = int\nfrom .tests import helper", "pkg/tests/helper.py"),
        ("import_module('pkg.tests.helper')", "pkg/tests/helper.py"),
        ("import_module(f'{__name__}.tests.helper')", "pkg/tests/helper.py"),
        ("import_module(f'pkg.tests.{name}')", "pkg/tests/helper.py"),
        ("from .tests import fast", "pkg/tests/fast.cpython-313-aarch64-linux-android.so"),
        ("open(join(here, 'runtime.h'))", "pkg/runtime.h"),
        ("open(here / 'tests' / 'data' / name)", "pkg/tests/data/table.csv"),
        ("open(f'{here}/kernels/{name}')", "pkg/kernels/add.c"),
        ("files('pkg.descr') / f'{name}.rst'", "pkg/descr/iris.rst"),
        ("open(join(get_include(), 'random', 'api.h'))", "pkg/include/random/api.h"),
        ("here.glob('*.md')", "pkg/help.md"),
        ("open(name + '.h')", "pkg/runtime.h"),
        ("lazy.attach_stub(__name__, __file__)", "pkg/__init__.pyi"),
        ("open(__file__ + 'i')", "pkg/__init__.pyi"),
    ],
)
def test_what_the_code_uses_stays(tmp_path, code, used):
    files = {"pkg/__init__.py": code, used: "", "pkg/descr/__init__.py": "", "pkg/unused.cc": ""}
    report = trim_tree(tree(tmp_path, files), "app")
    assert report.in_use == {used: "pkg/__init__.py"}
    assert list(report.removed) == ["pkg/unused.cc"]


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ("files(__package__ + '.shaders').iterdir()", "pkg/shaders/a.c"),
        ("files('%s.shaders' % __package__).iterdir()", "pkg/shaders/a.c"),
        ("from . import shaders\nresources.files(shaders).iterdir()", "pkg/shaders/a.c"),
        ("os.listdir(os.path.dirname(__file__))", "pkg/a.c"),
        ("Path(__file__).parent.rglob('*')", "pkg/deep/er/a.c"),
        ("os.listdir(join(dirname(__file__), 'src'))", "pkg/src/a.c"),
        ("open(join(dirname(__file__), name))", "pkg/help.md"),
        ("(Path(__file__).parent / f'{stem}.{suffix}').read_text()", "pkg/a.h"),
        ("pkgutil.get_data(__name__, name)", "pkg/a.h"),
        ("import_module('{}.tests.helper'.format(top))", "pkg/tests/helper.py"),
    ],
)
def test_what_the_code_finds_without_naming_it_stays(tmp_path, code, used):
    needless = ["pkg/a.pyx", "pkg/fast.c", "pkg/other/b.c", "pkg/tests/data/b.c"]
    files = dict.fromkeys([used, *needless, "pkg/fast.abi3.so", "pkg/other/b.py"], "")
    files |= {"pkg/user.py": code, "pkg/shaders/__init__.py": ""}
    report = trim_tree(tree(tmp_path, files), "app")
    assert (report.in_use, list(report.removed)) == ({used: "pkg/user.py"}, needless)


@pytest.mark.parametrize("code", ["__all__ = ['tests']", "lazy.attach(__name__, ('tests',))"])
def test_a_submodule_that_its_package_lists_stays(tmp_path, code):
    files = {"pkg/__init__.py": code, "pkg/tests/__init__.py": "", "pkg/tests/test_a.py": ""}
    assert list(trim_tree(tree(tmp_path, files), "safe").removed) == ["pkg/tests/test_a.py"]


def test_data_that_native_code_names_stays_and_its_own_source_goes(tmp_path):
    files = dict.fromkeys(["pkg/fast.c", "pkg/tests/table.bin", "pkg/usage.md"], "")
    files["pkg/fast.so"] = "\0pkg/fast.c\0%s/tests/table.bin\0usage.md\0"
    assert list(trim_tree(tree(tmp_path, files), "app").removed) == ["pkg/fast.c"]


@pytest.mark.parametrize(
    "code",
    [
        "# from .tests import helper",
        '"""Try:\n\nfrom pkg.tests import helper\n"""',
        "kind = 'data'",
        "open(join(dirname(__file__), name))",
        "def get_include(): return join(here, 'include')",
    ],
)
def test_chance_mentions_keep_nothing(tmp_path, code):
    needless = ["pkg/include/pkg/a.h", "pkg/tests/data/a.csv", "pkg/tests/helper.py"]
    files = {"pkg/__init__.py": code, **dict.fromkeys(needless, "")}
    assert list(trim_tree(tree(tmp_path, files), "app").removed) == needless


def test_use_is_followed_through_what_it_keeps(tmp_path):
    files = {
        "other-1.dist-info/entry_points.txt": "[a]\nb = pkg.tests.one:main",
        "pkg/tests/__init__.py": "",
        "pkg/tests/one.py": "from . import two",
        "pkg/tests/two.py": "open('a.h')",
        "pkg/tests/a.h": '#include "b.h"',
        "pkg/tests/b.h": "",
        "pkg/tests/test_three.py": "from . import four",
        "pkg/tests/four.py": "",
    }
    removed = trim_tree(tree(tmp_path, files), "app").removed
    assert list(removed) == ["pkg/tests/four.py", "pkg/tests/test_three.py"]


def test_patterns_override_the_profile_and_keep_wins(tmp_path):
    files = {"pkg/a.py": "from . import b", "pkg/b.py": "", "pkg/c.py": "", "pkg/tests/d.py": ""}
    keep, drop = ["pkg/tests/", "c.py"], ["pkg/[bc].py", "typo"]
    report = trim_tree(tree(tmp_path, files), "safe", keep, drop)
    assert report.removed == {"pkg/b.py": "patterns"}
    assert [finding.code for finding in report.findings] == ["dropped-in-use", "pattern-unused"]


def test_when_use_is_too_tangled_to_follow_everything_stays(tmp_path, monkeypatch):
    monkeypatch.setattr("wheelforge.finish.trim.usage._MOST_COMPARISONS", 0)
    report = trim_tree(tree(tmp_path, {"pkg/a.py": "'a.c'", "pkg/a.c": "", "pkg/b.c": ""}), "app")
    assert (report.removed, report.findings[0].code) == ({}, "use-unknown")


def test_a_bad_pattern_is_refused_before_anything_goes(tmp_path):
    with pytest.raises(InputError, match="patterns"):
        trim_tree(tree(tmp_path, {"pkg/a.c": ""}), "app", drop=["a\\"])
    assert (tmp_path / "pkg/a.c").exists()


def test_site_packages_keeps_true_records_and_tests_are_set_aside(tmp_path):
    record = "pkg-1.dist-info/RECORD"
    site = tree(tmp_path / "s", {"pkg/tests/a.py": "", record: "pkg/tests/a.py,,\n../bin/x,,\n"})
    trim_tree(site, "safe", tests=tmp_path / "aside")
    assert (site / record).read_text() == "../bin/x,,\n"
    assert files_under(tmp_path / "aside") == ["pkg/tests/a.py"]

import textwrap

import pytest
from packaging.markers import Marker
from support.projects import write_files

from wheelforge.core.errors import InputError
from wheelforge.resolve.requirements import read_requirements

HASH = "ab" * 32
CLEAN = f"first==1.0 --hash=sha256:{HASH}\nsecond[x]>=2 ; python_version >= '3'\n"
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "no last line feed": CLEAN.strip().encode(),
    "comments": f"# é \\\n\n{CLEAN}".replace("'3'", "'3'\t# why; --pre").encode(),
    "pip-compile": CLEAN.replace(" --", " \\ \r\n    --").replace("\ns", "\n  # via x\ns").encode(),
    "pasted from a page": CLEAN.replace(" ", "\xa0").replace("second", "\u200bsecond").encode(),
    "colours": CLEAN.replace("first", "\x1b[1mfirst\x1b[0m").encode(),
    "two files joined": CLEAN.replace("\ns", "\n\ufeffs").encode("utf-8-sig"),
    "upper-case hash": CLEAN.replace(f"hash=sha256:{HASH}", f"hash SHA256:{HASH.upper()}").encode(),
}


def read(path):
    return [(str(line.requirement), set(line.hashes)) for line in read_requirements([path]).lines]


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, way):
    (file := tmp_path / "requirements.txt").write_bytes(SAVED[way])
    assert read(file) == [("first==1.0", {HASH}), ('second[x]>=2; python_version >= "3"', set())]


def test_includes_start_at_the_file_that_names_them(tmp_path):
    files = {
        "top.txt": '-r "my deps/base.txt"\n-c limits.txt\nlast',
        "my deps/base.txt": "-rmore.txt\n--requirement=..\\other.txt",
        "my deps/more.txt": "first",
        "other.txt": "second",
        "limits.txt": "-r other.txt",
    }
    found = read_requirements([write_files(tmp_path, files) / "top.txt"])
    assert [str(line.requirement) for line in found.lines] == ["first", "second", "last"]
    assert [str(line.requirement) for line in found.constraints] == ["second"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("name=1.0", "is not a requirement"),
        ("name 1.0", "is not a requirement"),
        ("one, two", "is not a requirement"),
        ("name ; os_name == \u201cposix\u201d", "is not a requirement"),
        ("name --hash=md5:00", "not a SHA-256"),
        ("name --config-settings a=b", "not an option"),
        ("--index", "not an option"),
        ("--index-url", "has no value"),
        ("--index-url user:hunter2@127.0.0.1/simple", "neither an address nor a folder"),
        ("-i http://${NOT_SET_ANYWHERE}@127.0.0.1/", "NOT_SET_ANYWHERE is not set"),
        ("-r absent.txt", "there is no file"),
        ("-r 'open", "quote is not closed"),
        ("-r requirements.txt", "includes itself"),
        ("./absent", "there is no"),
        ("-e git+https://user:hunter2@127.0.0.1/x.git", "pins nothing"),
        ("--require-hashes", None),
    ],
)
def test_an_error_names_its_line(tmp_path, line, said):
    file = write_files(tmp_path, {"requirements.txt": f"#\nfine \\\n ==1\n{line}\n"})
    with pytest.raises(InputError) as raised:
        read(file / "requirements.txt")
    assert f"requirements.txt:{4 if said else 2}: " in raised.value.message
    assert (said or "no hash") in raised.value.message
    assert "hunter2" not in raised.value.message


PYPROJECT = """
    [project]
    name = "my-app"
    dependencies = ["base"]

    [project.optional-dependencies]
    Camera = ["lens"]
    all = ["my_app[camera,all]; os_name == 'posix'", "rest"]
    broken = ["a b"]
"""


def test_a_pyproject_gives_its_dependencies_and_chosen_extras(tmp_path):
    file = write_files(tmp_path, {"pyproject.toml": PYPROJECT}) / "pyproject.toml"
    assert read(file) == [("base", set())]
    lines = read_requirements([file.with_suffix(".toml[all]")]).lines
    assert [line.requirement.name for line in lines] == ["base", "lens", "rest"]
    assert not lines[1].requirement.marker.evaluate({"os_name": "nt"})
    with pytest.raises(InputError, match="no extra 'camra'") as raised:
        read(file.with_suffix(".toml[camra]"))
    assert "camera" in raised.value.remedy
    with pytest.raises(InputError) as raised:
        read(file.with_suffix(".toml[broken]"))
    assert raised.value.findings[0].line == 8


def on_system(tmp_path, text, system, chosen=""):
    file = write_files(tmp_path, {"pyproject.toml": text}) / f"pyproject.toml{chosen}"
    lines = read_requirements([file]).lines
    lines = [line for line in lines if line.system in ("", system)]
    here = (line for line in lines if not line.marker or Marker(line.marker).evaluate())
    return [
        f"{each.requirement.name}{each.requirement.specifier}" if each.requirement else each.path
        for each in here
    ]


def test_a_dependency_group_is_added_in_brackets_or_stands_alone(tmp_path):
    groups = """
        [dependency-groups]
        Base_Tools = ["hammer"]
        phone = ["bridge", { include-group = "base-tools" }, "my-app[camera]"]
    """
    text = textwrap.dedent(PYPROJECT) + textwrap.dedent(groups)
    assert on_system(tmp_path, text, "android", "[phone]") == ["base", "bridge", "hammer", "lens"]
    assert on_system(tmp_path, groups, "android", ":base-tools") == ["hammer"]


def test_briefcase_s_tables_add_up_for_each_system(tmp_path):
    text = """
        [tool.briefcase]
        requires = ["everywhere"]
        [tool.briefcase.app.my_app]
        requires = ["app==1", "./plugin"]
        test_requires = ["pytest"]
        android.requires = ["phone", "old; python_version < '3'"]
        android.requirement_installer_args = ["--find-links", "./plugin"]
        linux.requires = ["desktop"]
        linux.system.requires = ["distribution"]
        iOS.requires = ["other"]
    """
    (tmp_path / "plugin").mkdir()
    common = ["everywhere", "app==1", tmp_path / "plugin"]
    assert on_system(tmp_path, text, "android") == [*common, "phone"]
    assert on_system(tmp_path, text, "linux") == [*common, "desktop", "distribution"]
    links = read_requirements([tmp_path / "pyproject.toml"]).indexes.find_links
    assert links == [(tmp_path / "plugin").as_uri()]
    text += "[tool.briefcase.app.second]\n"
    with pytest.raises(InputError, match="more than one Briefcase app"):
        on_system(tmp_path, text, "android")
    assert on_system(tmp_path, text, "android", "[second]") == ["everywhere"]


def test_flet_s_tables_add_to_the_project_s_or_poetry_s(tmp_path):
    flet = '[tool.flet]\nandroid.dependencies = ["bridge"]\nios.dependencies = ["other"]\n'
    for own, first in (
        ('[project]\ndependencies = ["flet"]', "flet"),
        ('[tool.poetry.dependencies]\npython = "^3.9"\nflet = "^0.28"', "flet<0.29,>=0.28"),
    ):
        assert on_system(tmp_path, f"{flet}{own}", "android") == [first, "bridge"]
        assert on_system(tmp_path, f"{flet}{own}", "linux") == [first]


def test_dynamic_dependencies_are_read_from_setuptools_files(tmp_path):
    write_files(tmp_path, {"base.txt": "first"})
    text = (
        'project.dynamic = ["dependencies"]\ntool.setuptools.dynamic.dependencies.file = "base.txt"'
    )
    assert on_system(tmp_path, text, "linux") == ["first"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[project]]", "must be a table"),
        ("project.dynamic = true\ndependency-groups.a = []", "must be a list"),
        ("project.optional-dependencies.a = [1]", "not a string"),
        ("project.optional-dependencies = 1", "must be a table"),
        ("tool = 1", "must be a table"),
        ('tool.briefcase.app.a.requires = "x"\ndependency-groups.a = []', "must be a list"),
        ('dependency-groups.a = [{ include-group = "a" }]', "Cyclic"),
        ('dependency-groups.a = ["b c"]', "Expected"),
        ("tool.poetry.group.a.dependencies.b = 1", "not a dependency"),
        (f"a = {'[' * 5000}", "nest"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_pyproject_says_what_is_wrong(tmp_path, text, said):
    with pytest.raises(InputError) as raised:
        on_system(tmp_path, text, "android", "[a]")
    assert said in str(vars(raised.value))

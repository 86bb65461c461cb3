import codecs

import pytest
from support.projects import c_recipe, write_recipe

from wheelforge.catalog.recipes import Catalog, load_recipe
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.catalog.verified import VerifiedRecord, add_record
from wheelforge.core.errors import InputError


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ('[build]\ndrivr = "cmake" # here', "Did you mean 'driver'"),
        ('[build]\ndriver = "cmak" # here', "Did you mean 'cmake'"),
        ('[build]\ndriver = "cmake" # here', "makes no wheel by itself"),
        ('[build]\nargs = [ # here\n  "a",\n  3,\n]', "Put it in quotes"),
        ('[build]\nargs = ["{{ prefx }}"] # here', "Did you mean 'prefix'"),
        ('[build]\nargs = ["{{ prefix"] # here', "Bad substitution"),
        ('[build]\n\n# comment\nmemory-per-job = "lots" # here', "not a size"),
        ("[build]\nargs = oops # here", "TOML syntax"),
        ("[tests] # here", "Did you mean 'test'"),
        ('patches = ["absent.patch"] # here', "no 'absent.patch'"),
        ('patch-series = "fixes" # here', "no extra source 'fixes'"),
        ('[extra-sources.zlib] # here\nurl = "https://127.0.0.1/z"', "Add sha256"),
        ('[extra-sources.zlib]\ngit = "z"\ncommit = "v1" # here', "40 hex digits"),
        ("[features.fast] # here", "'features.fast.about' is missing"),
        ('[[when]]\nif = {}\n[[when]]\nif = { abi = "arm64" } # here', "mean 'arm64-v8a'"),
        ('[[when]]\nif = { oss = "linux" } # here', "Did you mean 'os'"),
        ('[features.fast]\nabout = ""\n[[when]]\nif = { with = "fats" } # here', "mean 'fast'"),
    ],
)
def test_a_mistake_gets_its_file_line_and_remedy(tmp_path, more, said):
    file = write_recipe(tmp_path, "demo", more + "\n") / "recipe.toml"
    line = next(n for n, text in enumerate(file.read_text().splitlines(), 1) if "# here" in text)
    with pytest.raises(InputError) as raised:
        load_recipe(file.parent)
    (finding,) = raised.value.findings
    assert finding.location == f"{file}:{line}"
    assert said in f"{finding.message} {finding.remedy}"


def test_a_newer_schema_asks_for_an_upgrade(tmp_path):
    file = write_recipe(tmp_path, "demo", "[novelty]\n") / "recipe.toml"
    file.write_text(file.read_text().replace("schema = 1", "schema = 3"))
    with pytest.raises(InputError) as raised:
        load_recipe(file.parent)
    assert [finding.remedy for finding in raised.value.findings] == ["Upgrade wheelforge."]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"# a comment\n{text}\n[build]\ncpu-minutes = 3\n".encode(),
    ],
)
def test_the_hash_ignores_encoding_comments_and_estimates(tmp_path, resave):
    folder = c_recipe(tmp_path, "demo")
    before = load_recipe(folder).hash
    (folder / "recipe.toml").write_bytes(resave((folder / "recipe.toml").read_text()))
    assert load_recipe(folder).hash == before


def test_the_first_catalogue_wins_and_names_are_normalised(tmp_path):
    write_recipe(tmp_path / "first", "markupsafe", package='aliases = ["Safe.Markup"]')
    write_recipe(tmp_path / "second", "markupsafe")
    (write_recipe(tmp_path / "second", "broken") / "recipe.toml").write_text("[")
    catalog = Catalog([tmp_path / "first", tmp_path / "second"])
    for spelling in ("MarkupSafe", "safe_markup"):
        assert catalog.get(spelling).folder == tmp_path / "first" / "markupsafe"


def test_the_default_is_the_newest_version_whose_record_is_not_stale(tmp_path):
    versions = "".join(f'[[versions]]\nversion = "{v}"\nsource.path = "src"\n' for v in ("9", "10"))
    folder = write_recipe(tmp_path, "demo", versions)
    facts = {"target": "cp313-arm64-v8a", "toolchain": "", "runner": "", "version": "9"}
    add_record(
        folder, VerifiedRecord.model_validate({**facts, "recipe-hash": load_recipe(folder).hash})
    )
    recipe = load_recipe(folder)
    assert (recipe.versions, recipe.default_version) == (["10", "9", "1.0"], "9")

    (folder / "smoke.py").write_text("changed = True")
    recipe = load_recipe(folder)
    assert recipe.default_version == "1.0"


def test_a_pre_release_that_passed_does_not_become_the_default(tmp_path):
    other = '[[versions]]\nversion = "2.0.dev0"\nsource.path = "src"\n'
    folder = write_recipe(tmp_path, "demo", other)
    facts = {"target": "cp313-arm64-v8a", "toolchain": "", "runner": "", "version": "2.0.dev0"}
    add_record(
        folder, VerifiedRecord.model_validate({**facts, "recipe-hash": load_recipe(folder).hash})
    )
    recipe = load_recipe(folder)
    assert (recipe.versions, recipe.default_version) == (["2.0.dev0", "1.0"], "1.0")


def test_no_bundled_default_rests_on_a_record_that_may_go_out_of_date():
    assert not [r.name for r in Catalog() if r.default_version != r.file.package.version]


def test_every_tool_of_a_bundled_recipe_is_pinned():
    toolchain = load_toolchain("linux")
    for recipe in Catalog():
        for layer in (recipe.file, *recipe.file.versions, *recipe.file.when):
            kit = toolchain.conda_env([*recipe.file.needs.tools, *layer.needs.tools])
            assert kit.pins or not kit.specs, f"run ci/pin_tools.py for {recipe.name}"

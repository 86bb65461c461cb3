import shutil
import tomllib

import pytest
from support.projects import c_recipe, library_recipe, write_files

from wheelforge.catalog.recipes import Catalog


def test_a_new_recipe_builds_and_can_be_bumped(wheelforge, tmp_path):
    assert wheelforge("new", "MarkupSafe==3.0.2").out == "recipes/markupsafe/recipe.toml\n"
    path = tmp_path / "recipes/markupsafe/recipe.toml"
    written = tomllib.loads(path.read_text())
    assert [pin.partition("==")[:2] for pin in written["needs"]["build"]] == [("setuptools", "==")]
    built = wheelforge("build", "markupsafe", "--abi", "linux-aarch64", "--json").json()
    assert [(each["version"], each["test"]) for each in built["packages"]] == [("3.0.2", "passed")]
    assert "--bump" in wheelforge("new", "markupsafe", status=2).err

    path.write_text(f"# ours\n{path.read_text()}")
    bundled = Catalog().get("markupsafe").file
    wheelforge("new", "--bump", f"markupsafe=={bundled.package.version}")
    assert path.read_text().startswith("# ours\n")
    assert tomllib.loads(path.read_text())["source"]["sha256"] == bundled.source.sha256


def test_bumping_a_bundled_recipe_copies_it(bare_wheelforge, tmp_path):
    bare_wheelforge("new", "--bump", "markupsafe==3.0.2")
    assert Catalog([tmp_path / "recipes"]).get("markupsafe").default_version == "3.0.2"
    assert (tmp_path / "recipes/markupsafe/smoke.py").is_file()
    assert Catalog().get("markupsafe").default_version != "3.0.2"


def test_a_new_library_is_pinned_and_takes_a_patch_series(wheelforge, tmp_path):
    makefile = (
        "libtiny.a: tiny.o\n\t$(AR) rcs $@ $^\ninstall:\n"
        "\tinstall -D libtiny.a $(DESTDIR)$(PREFIX)/lib/libtiny.a\n"
    )
    files = {"Makefile": makefile, "tiny.c": "int tiny(void) { return 40; }\n", "License": "MIT"}
    archive = shutil.make_archive(
        tmp_path / "tiny-1.2", "gztar", write_files(tmp_path / "t", files)
    )
    wheelforge("new", "--library", f"file://{archive}")
    recipe = tmp_path / "recipes/tiny/recipe.toml"
    written = tomllib.loads(recipe.read_text())
    assert written["package"]["version"] == "1.2"
    assert written["package"]["license-files"] == ["License"]

    patch = "--- a/tiny.c\n+++ b/tiny.c\n@@ -1 +1 @@\n-{0}{1}; }}\n+{0}{2}; }}\n"
    write_files(
        recipe.parent / "fixes/patches",
        {
            "series": "z.patch\n#absent.patch\n\na.patch -p1\n",
            "z.patch": patch.format("int tiny(void) { return ", 40, 41),
            "a.patch": patch.format("int tiny(void) { return ", 41, 42),
        },
    )
    series = '[extra-sources.fixes]\npath = "fixes"\n[source]\npatch-series = "fixes"'
    recipe.write_text(recipe.read_text().replace("[source]", series))
    linking = {"preamble": "int tiny(void);", "extension": "libraries=['tiny']"}
    c_recipe(tmp_path / "recipes", "demo", '[needs]\nlibs = ["tiny"]', answer="tiny()", **linking)
    built = wheelforge("build", "demo", "--abi", "linux-aarch64", "--json").json()
    assert built["packages"][-1]["test"] == "passed"


@pytest.mark.parametrize("driver", ["cmake", "meson"])
def test_a_librarys_build_system_is_recognised(bare_wheelforge, tmp_path, driver):
    folder = library_recipe(tmp_path / "theirs", "tiny", driver) / "src"
    assert "NAME==VERSION" in bare_wheelforge("new", "--library", str(folder), status=2).err
    bare_wheelforge("new", "tiny==3.1", "--library", str(folder))
    written = Catalog([tmp_path / "recipes"]).get("tiny").file
    assert (written.package.kind, written.build.driver) == ("library", driver)
    assert (tmp_path / "recipes/tiny" / written.source.path).resolve() == folder


@pytest.mark.parametrize(("file", "said"), [("configure.ac", "autoreconf"), ("a.c", "by hand")])
def test_a_library_that_cannot_be_built_gets_no_recipe(bare_wheelforge, tmp_path, file, said):
    write_files(tmp_path / "tiny-1.0", {file: ""})
    assert said in bare_wheelforge("new", "--library", "tiny-1.0", status=2).err
    assert not (tmp_path / "recipes").exists()

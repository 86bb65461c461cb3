"""--share-libraries: one copy of a library for two wheels."""

import zipfile

from support.projects import c_recipe, library_recipe


def test_a_wheel_uses_the_library_inside_one_that_it_needs(build_on_each_system, tmp_path):
    library_recipe(tmp_path / "recipes", "base")
    linked = {
        "preamble": "#include <base.h>",
        "answer": "base()",
        "extension": 'libraries=["base", "pthread"]',
    }
    c_recipe(tmp_path / "recipes", "provider", '[needs]\nlibs = ["base"]', **linked)
    needs = '[needs]\nlibs = ["base"]\nwheels = ["provider"]'
    c_recipe(tmp_path / "recipes", "consumer", needs, **linked)

    def vendored(package):
        names = zipfile.ZipFile(tmp_path / package["wheel"]).namelist()
        return [name for name in names if ".libs/" in name]

    assert vendored(build_on_each_system("consumer"))
    shared = build_on_each_system("consumer", "--share-libraries")
    assert (shared["status"], shared["version"]) == ("cached", "1.0+shared.libs")
    assert not vendored(shared)
    wheel = zipfile.ZipFile(tmp_path / shared["wheel"])
    assert b"Requires-Dist: provider==1.0" in wheel.read(
        "consumer-1.0+shared.libs.dist-info/METADATA"
    )

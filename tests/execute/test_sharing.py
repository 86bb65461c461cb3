"""One copy of a library for two wheels."""

import zipfile

from support.projects import c_recipe, library_recipe, write_files, write_recipe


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


def test_a_wheel_links_the_own_library_of_one_that_it_needs(build_on_each_system, tmp_path):
    """Both must count on one counter, which a second copy of the library would not."""

    def package(name, needs, cmake, files):
        more = f"""
            [needs]
            wheels = {needs!r}
            [build]
            driver = "cmake"
            args = ["-DSITE={{{{ site }}}}"]
            wheel.files."{name}/lib/lib{name}.so" = "{{{{ build }}}}/lib{name}.so"
            wheel.files."{name}/__init__.py" = "load.py"
            [test]
            script = "smoke.py"
        """
        library = f"os.path.dirname(__file__) + '/lib/lib{name}.so'"
        common = {
            "CMakeLists.txt": f"project({name} C)\nadd_library({name} SHARED count.c)\n{cmake}",
            "load.py": f"import ctypes, os\ncount = ctypes.CDLL({library}).{name}_count\n",
        }
        folder = write_recipe(tmp_path / "recipes", name, more)
        write_files(folder, {**{f"src/{it}": text for it, text in common.items()}, **files})

    counter = "static int n; int core_count(void) { return ++n; }"
    package("core", [], "", {"src/count.c": counter, "smoke.py": "import core"})
    package(
        "plugin",
        ["core"],
        "target_link_libraries(plugin ${SITE}/core/lib/libcore.so)",
        {
            "src/count.c": "int core_count(void); int plugin_count(void) { return core_count(); }",
            "smoke.py": "import plugin, core\nassert (core.count(), plugin.count()) == (1, 2)",
        },
    )
    built = build_on_each_system("plugin")
    wheel = zipfile.ZipFile(tmp_path / built["wheel"])
    assert [name for name in wheel.namelist() if ".so" in name] == ["plugin/lib/libplugin.so"]
    assert b"Requires-Dist: core==1.0" in wheel.read("plugin-1.0.dist-info/METADATA")

from support.projects import c_recipe, library_recipe, write_recipe


def codes(result):
    return sorted(finding["code"] for finding in result.json()["findings"])


def test_the_bundled_catalogue_is_clean(bare_wheelforge):
    # Records outlive the toolchain that made them; `list` shows those apart.
    assert set(codes(bare_wheelforge("lint", "--json"))) <= {"stale-records"}


def test_every_recipe_is_reported_and_each_feature_tried(bare_wheelforge, tmp_path):
    catalog = tmp_path / "catalog"
    write_recipe(catalog, "misspelt", "[bild]")
    hidden = '[features.x]\nabout = ""\n[[when]]\nif = { with = "x", os = "android" }\n'
    c_recipe(catalog, "hidden", hidden + 'needs.libs = ["absent"]')
    found = codes(bare_wheelforge("lint", "catalog", "--json", status=2))
    assert found == ["cannot-plan", "invalid-value", "no-license"]


def test_warnings_do_not_fail_and_neighbours_are_found(bare_wheelforge, tmp_path):
    library_recipe(tmp_path / "catalog", "base")
    more = '[needs]\nlibs = ["base"]\nbuild = ["cython"]'
    (write_recipe(tmp_path / "catalog", "loose", more) / "old.patch").touch()
    found = codes(bare_wheelforge("lint", "catalog/loose", "--json"))
    assert found == ["no-license", "no-smoke-test", "unpinned-tool", "unused-patch"]


def test_a_debian_file_needs_a_location_that_lasts(bare_wheelforge, tmp_path):
    locations = {
        "bare": "",
        "unstable": 'debian-suite = "sid"',
        "released": 'debian-suite = "trixie"',
        "snapshot": f'debian-snapshot = "{"1" * 40}"',
        "upstream": 'url = "file:///upstream.tar.gz"',
    }
    table = '[extra-sources.{0}]\ndebian = "{0}/{0}_1.orig.tar.gz"\nsha256 = "{2}"\n{1}\n'
    tables = "".join(table.format(*each, "0" * 64) for each in locations.items())
    write_recipe(tmp_path / "catalog", "demo", tables)
    findings = bare_wheelforge("lint", "catalog", "--json").json()["findings"]
    warned = [each["message"] for each in findings if each["code"] == "no-lasting-source"]
    assert [message.partition("/")[0] for message in warned] == ["bare", "unstable"]


def test_the_schema_uses_the_keys_as_written(bare_wheelforge):
    schema = bare_wheelforge("lint", "--schema").json()
    assert set(schema["required"]) == {"schema", "package", "source"}
    assert "memory-per-job" in schema["$defs"]["Build"]["properties"]

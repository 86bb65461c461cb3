"""Telling a rebuild from a first compile, by the log that the real ccache writes."""

from support.projects import library_recipe, write_files

from wheelforge.execute.cache_hits import CacheHits


def test_hits_count_from_the_first_look_and_only_while_they_are_most(wheelforge, tmp_path):
    folder, log = library_recipe(tmp_path / "recipes", "base"), tmp_path / "stats.log"
    write_files(folder / "src", {f"{name}.c": f"int {name};" for name in ("one", "two")})

    def compile_files(*names):
        commands = "; ".join(f"$CC -c {name}.c" for name in names)
        script = f'{commands}; cp "$CCACHE_STATSLOG" {log}'
        wheelforge("shell", "base", "--abi", "linux-aarch64", "-c", script)

    assert not CacheHits(log).are_most(), "there is no log yet"
    hits = CacheHits(log)
    compile_files("base", "base", "base", "base")
    assert not hits.are_most()
    compile_files("base")
    assert hits.are_most()
    compile_files("one", "two")
    assert not hits.are_most()

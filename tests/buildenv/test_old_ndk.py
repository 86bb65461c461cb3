"""An NDK before r27, made from the installed one by giving its libc++_shared.so 4 KB alignment."""

from support.elf_fixtures import edit_segments
from support.projects import write_files, write_recipe

from wheelforge.formats.elf import read_elf

LIBCXX = "usr/lib/aarch64-linux-android/libc++_shared.so"
LIBRARY = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(words CXX)
        add_library(words SHARED words.cpp)
        install(TARGETS words)
    """,
    "words.cpp": "int *words(int count) { if (count < 0) throw count; return new int[count]; }",
}


def link_all_but(path, original, copy):
    """Make `copy` a tree of links to `original`, which leaves `path` in it free."""
    for name in path.parts:
        copy.mkdir()
        for other in (each for each in original.iterdir() if each.name != name):
            (copy / other.name).symlink_to(other)
        original, copy = original / name, copy / name
    return copy


def test_a_4k_libcxx_is_linked_in_and_not_shipped(wheelforge, ndk, tmp_path):
    library, old = ndk.sysroot / LIBCXX, tmp_path / "ndk"
    aligned = edit_segments(library.read_bytes(), "PT_LOAD", p_align=4096)
    link_all_but(library.relative_to(ndk.root), ndk.root, old).write_bytes(aligned)
    (old / "source.properties").unlink()
    (old / "source.properties").write_text("Pkg.Revision = 25.2.9519653\n")
    more, package = '[build]\ndriver = "cmake"', 'kind = "library"'
    write_files(write_recipe(tmp_path / "recipes", "words", more, package=package) / "src", LIBRARY)

    said = wheelforge("build", "words", "--abi", "arm64-v8a", "--ndk", old).err
    assert said.index("NDK 25.2.9519653 has a libc++_shared.so") < said.index("build with")
    (built,) = wheelforge.cache.glob("*/builds/*/prefix/lib/libwords.so")
    assert "libc++_shared.so" not in read_elf(built).needed

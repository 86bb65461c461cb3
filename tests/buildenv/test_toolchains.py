"""The rendered toolchain files. Android's are checked with a fake NDK that prints its arguments."""

import configparser
import os
import subprocess
from pathlib import Path

import pytest
from support.fake_ndk import make_fake_ndk
from support.planning import plan
from support.projects import c_recipe, library_recipe, write_files

from wheelforge.buildenv.environment import (
    compiler_wrappers,
    recipe_variables,
    render_toolchain,
    toolchain_renderer,
)
from wheelforge.buildenv.ndk import read_ndk
from wheelforge.buildenv.provision import Provisioner
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.events import Reporter
from wheelforge.sources.fetcher import Fetcher


class Rendered:
    def __init__(self, folder, store, tools, name="demo", **options):
        c_recipe(folder / "catalog", "demo")
        library_recipe(folder / "catalog", "library")
        # Where GitHub's runners keep theirs: below usr/local/lib, and yet not foreign.
        self.ndk = read_ndk(make_fake_ndk(folder / "usr/local/lib/android ndk"))
        (self.ndk.bin / "clang-real").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
        spec = plan(folder / "catalog", name, **{"abi": "arm64-v8a", **options})[-1]
        self.work = Workspace(folder / "work folder")
        compiler = Provisioner(Fetcher(store), self.ndk, Reporter()).compiler(
            spec.toolchain, spec.target
        )
        variables = recipe_variables(spec, self.work, compiler, 1)
        self.renderer = toolchain_renderer(spec, variables, compiler, tools, folder / "cache")
        render_toolchain(self.renderer, self.work, spec)
        self.cc = next(iter(compiler_wrappers(self.work, spec).values()))

    def run(self, *arguments, **env):
        environ = {"PATH": os.defpath, "CCACHE_DISABLE": "1", **env}
        command = [self.cc, *arguments]
        return subprocess.run(
            command, cwd=self.work.root, env=environ, capture_output=True, text=True
        )

    def passed(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()


@pytest.fixture
def rendered(tmp_path, machine_store, linux_tools):
    return lambda *name, **options: Rendered(
        tmp_path, machine_store, linux_tools[0], *name, **options
    )


@pytest.mark.parametrize(
    ("abi", "api", "target", "long_double"),
    [
        ("arm64-v8a", 24, "aarch64-linux-android24", "IEEE_QUAD_LE"),
        ("x86_64", 28, "x86_64-linux-android28", "IEEE_QUAD_LE"),
        ("armeabi-v7a", 21, "armv7a-linux-androideabi21", "IEEE_DOUBLE_LE"),
    ],
)
def test_each_android_abi_is_rendered(rendered, abi, api, target, long_double):
    toolchain = rendered(abi=abi, api=api)
    compiling = toolchain.passed("-c", "a.c")
    assert {f"--target={target}", "-fPIC"} <= set(compiling)
    assert not [flag for flag in compiling if flag.startswith(("-Wl,", "-l"))]
    assert ("-Wl,--hash-style=both" in toolchain.passed("-shared", "a.o")) == (api < 23)
    cross = configparser.ConfigParser()
    cross.read(toolchain.work.toolchain / "cross.ini")
    assert cross["host_machine"]["system"] == "'android'"
    assert cross["properties"]["longdouble_format"] == f"'{long_double}'"
    assert f"set(ANDROID_ABI {abi})" in (toolchain.work.toolchain / "toolchain.cmake").read_text()
    assert "-lpython3.13" in toolchain.renderer.text("python.pc")


def test_an_android_module_gets_16_kb_pages_libpython_and_libm(rendered):
    link = rendered().passed("-shared", "a.o", "-o", "a.so")
    assert {"-Wl,-z,max-page-size=16384", "-Wl,--no-undefined"} <= set(link)
    assert link.index("a.o") < link.index("-lpython3.13") < link.index("-lm")


def test_a_library_does_not_link_python(rendered):
    link = rendered("library").passed("-shared", "a.o")
    assert "-Wl,-z,max-page-size=16384" in link
    assert "-lpython3.13" not in link


def test_asking_the_version_links_nothing(rendered):
    assert "-lm" not in rendered().passed("-v")


def test_asking_for_the_linkers_version_uses_the_link_flags(rendered):
    assert "-Wl,--gc-sections" in rendered().passed("-Wl,--version")


def test_the_work_folder_is_kept_out_of_the_run_path(rendered):
    toolchain = rendered()
    prefix, python = toolchain.work.prefix / "lib", toolchain.work.python / "lib"
    paths = ("", prefix, python, f"{prefix}:{python}", "$ORIGIN")
    passed = toolchain.passed("-shared", *(f"-Wl,-rpath,{path}" for path in paths), "a.o")
    assert [each for each in passed if "-rpath," in each] == ["-Wl,-rpath,$ORIGIN"]


def test_build_machine_folders_are_dropped_and_noted(rendered):
    toolchain = rendered()
    ours = [f"-I{toolchain.work.toolchain}", "-isystem", str(toolchain.ndk.sysroot), "-I", "a b"]
    foreign = ["-I/usr/include", "-isystem", "/usr/include", "-L/usr/lib", "--sysroot=/"]
    passed = toolchain.passed("-c", *foreign, *ours, "-DX='a b'", "", "a.c")
    assert passed[passed.index("-c") :] == ["-c", *ours, "-DX='a b'", "", "a.c"]
    noted = toolchain.work.leaks.read_text().split()
    assert noted == ["-I/usr/include", "-isystem/usr/include", "-L/usr/lib", "--sysroot=/"]


def test_the_build_pythons_headers_become_the_targets(rendered, tmp_path):
    toolchain = rendered()
    (own := tmp_path / "conda/include/python3.13").mkdir(parents=True)
    passed = toolchain.passed("-c", "-isystem", str(own), "a.c")
    assert passed[passed.index("-c") + 1] == f"-I{toolchain.work.python}/include/python3.13"
    assert not toolchain.work.leaks.exists()


@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        (["{host}/libz.so"], {}),
        (["-include", "{host}/z.h"], {}),
        (["-Wl,-L{host},-lz"], {}),
        (["@options"], {}),
        ([], {"CPATH": "relative:{host}"}),
    ],
)
def test_what_cannot_be_dropped_is_refused(rendered, tmp_path, arguments, env):
    toolchain = rendered()
    host = write_files(tmp_path / "host", {"libz.so": "", "z.h": ""})
    Path(toolchain.work.root, "options").write_text(f'-O2 -I "{host}"')
    filled = {name: value.format(host=host) for name, value in env.items()}
    result = toolchain.run("a.c", *(each.format(host=host) for each in arguments), **filled)
    assert result.returncode == 1
    assert "belongs to the build machine" in result.stderr

"""Writes tiny projects and recipes that real compilers build in a second or two."""

import ast
import os
import textwrap
import time
import zipfile
from pathlib import Path

MODULE_C = """
#include <Python.h>
{preamble}
static PyObject *answer(PyObject *self, PyObject *unused) {{ return PyLong_FromLong({answer}); }}
static PyMethodDef methods[] = {{{{"answer", answer, METH_NOARGS, NULL}}, {{NULL}}}};
static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "{name}", NULL, -1, methods}};
PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModule_Create(&module); }}
"""

USES_OPTIONAL_MODULES = """
import bz2, hashlib, lzma, sqlite3, ssl
assert bz2.decompress(bz2.compress(b"text")) == lzma.decompress(lzma.compress(b"text")) == b"text"
assert sqlite3.connect(":memory:").execute("select 6 * 7").fetchone() == (42,)
assert ssl.create_default_context().get_ciphers()
assert hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 2).hex().startswith("ea6c014d")  # RFC 6070
"""


def write_files(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        # The order of times is in a key, and the kernel's clock is too coarse to give one.
        os.utime(folder / name, ns=(time.time_ns(),) * 2)
    return folder


def c_project(folder: Path, name: str, *, answer="42", preamble="", extension="", requires=()):
    """A setuptools project whose module `name` has answer(). `extension` adds to Extension()."""
    return write_files(
        folder,
        {
            "pyproject.toml": f"""
                [build-system]
                requires = ["setuptools"]
                build-backend = "setuptools.build_meta"

                [project]
                name = "{name}"
                version = "1.0"
                dependencies = {list(requires)!r}
            """,
            "setup.py": f"""
                from setuptools import Extension, setup
                setup(ext_modules=[Extension("{name}", ["module.c"], {extension})], py_modules=[])
            """,
            "module.c": MODULE_C.format(name=name, answer=answer, preamble=preamble),
        },
    )


def write_recipe(catalog: Path, name: str, more: str = "", *, package: str = "") -> Path:
    """A recipe whose source is its own src/. `more` continues the file after [source]."""
    head = f'schema = 1\n\n[package]\nname = "{name}"\nversion = "1.0"\n{package}\n'
    (catalog / name / "src").mkdir(parents=True, exist_ok=True)
    text = f'{head}[source]\npath = "src"\n{textwrap.dedent(more)}'
    return write_files(catalog / name, {"recipe.toml": text})


def c_recipe(catalog: Path, name: str, more: str = "", *, expected=42, **project) -> Path:
    """A recipe of `c_project`, whose smoke test expects answer() to be `expected`."""
    folder = write_recipe(catalog, name, f'{textwrap.dedent(more)}\n[test]\nscript = "smoke.py"\n')
    c_project(folder / "src", name, **project)
    smoke = f"import {name}\nassert {name}.answer() == {expected}, {name}.answer()\n"
    return write_files(folder, {"smoke.py": smoke})


def library_recipe(catalog: Path, name: str, driver: str = "cmake", value: int = 42) -> Path:
    """A shared library with `int NAME(void)`, declared in NAME.h, and a NAME.pc."""
    folder = write_recipe(
        catalog,
        name,
        f'[build]\ndriver = "{driver}"\n',
        package='kind = "library"\nlicense = "MIT"',
    )
    description = (
        f"prefix=@prefix@\nName: {name}\nDescription: {name}\nVersion: 1.0\n"
        f"Libs: -L${{prefix}}/lib -l{name}\nCflags: -I${{prefix}}/include\n"
    )
    build_files = {
        "cmake": {
            "CMakeLists.txt": f"""
                cmake_minimum_required(VERSION 3.20)
                project({name} C)
                add_library({name} SHARED {name}.c)
                set(prefix ${{CMAKE_INSTALL_PREFIX}})
                configure_file({name}.pc.in {name}.pc @ONLY)
                install(TARGETS {name})
                install(FILES {name}.h DESTINATION include)
                install(FILES ${{CMAKE_BINARY_DIR}}/{name}.pc DESTINATION lib/pkgconfig)
            """
        },
        "meson": {
            "meson.build": f"""
                project('{name}', 'c', version: '1.0')
                import('pkgconfig').generate(shared_library('{name}', '{name}.c', install: true))
                install_headers('{name}.h')
            """
        },
        # Written by hand, to configure's conventions, since no autoconf is provisioned.
        "autotools": {
            "configure": f"""
                for option do case $option in --prefix=*) prefix=${{option#*=}} ;; esac; done
                source=$(dirname "$0")
                sed "s|@prefix@|$prefix|" "$source/{name}.pc.in" >{name}.pc
                printf 'prefix = %s\\nVPATH = %s\\n' "$prefix" "$source" >Makefile
                cat "$source/Makefile.in" >>Makefile
            """,
            "Makefile.in": (
                f"lib{name}.so: {name}.c\n\t$(CC) -shared -Wl,-soname,$@ -o $@ $<\n"
                f"install:\n\tinstall -D -t '$(DESTDIR)$(prefix)/lib' lib{name}.so\n"
                f"\tinstall -D -t '$(DESTDIR)$(prefix)/include' $(VPATH)/{name}.h\n"
                f"\tinstall -D -t '$(DESTDIR)$(prefix)/lib/pkgconfig' {name}.pc\n"
            ),
        },
    }[driver]
    sources = {
        f"{name}.h": f'#ifdef __cplusplus\nextern "C"\n#endif\nint {name}(void);\n',
        f"{name}.c": f"int {name}(void) {{ return {value}; }}\n",
        f"{name}.pc.in": description,
        "LICENSE": f"The licence of {name}.\n",
    }
    write_files(folder / "src", sources | build_files)
    return folder


WITNESS = """
import json, os, pathlib, zipfile
from importlib import metadata

context = json.loads(pathlib.Path(os.environ["WHEELFORGE_CONTEXT"]).read_text())
seen = {each.name: each.version for each in metadata.distributions()}
for part in ("source", "recipe"):
    files = [each for each in pathlib.Path(context[part]).rglob("*") if not each.is_dir()]
    times = sorted({each.lstat().st_mtime for each in files})
    for file in files:
        status, link = file.lstat(), file.is_symlink() and os.readlink(file)
        facts = [link or file.read_text(), status.st_mode, times.index(status.st_mtime)]
        seen[f"{part}/{file.relative_to(context[part])}"] = facts
name, info = context["name"], f"{context['name']}-{context['version']}.dist-info"
with zipfile.ZipFile(f"{context['out']}/{info[:-10]}-py3-none-any.whl", "w") as wheel:
    wheel.writestr(f"{name}.py", f"SEEN = {dict(sorted(seen.items()))!r}")
    headers = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {context['version']}\\n"
    wheel.writestr(f"{info}/METADATA", headers)
    wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nTag: py3-none-any\\n")
    wheel.writestr(f"{info}/RECORD", "")
"""


def witness_recipe(catalog: Path, name: str, more: str = "") -> Path:
    """A recipe whose wheel holds all that its build could see: files, modes, times and tools."""
    build = '[build]\ndriver = "script"\nscript = "build.py"\n[audit]\nexpect = ["*.py"]\n'
    folder = write_recipe(catalog, name, build + more)
    return write_files(folder, {"build.py": WITNESS, "src/main.c": "first"})


def seen_by(wheel: Path) -> dict:
    with zipfile.ZipFile(wheel) as archive:
        return ast.literal_eval(archive.read(f"{wheel.name.partition('-')[0]}.py").decode()[7:])

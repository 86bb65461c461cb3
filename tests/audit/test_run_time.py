"""What Python code imports and loads by name, and metadata that installers refuse."""

import shutil

import pytest
from support.elf_fixtures import ARM64, write_tree
from support.wheel_archives import make_wheel

from wheelforge.audit import audit_files, audit_wheel
from wheelforge.core.errors import InputError

CTYPES = "import ctypes, ctypes.util, os, platform, sys\n"
LOAD = "ctypes.CDLL('libzbar.so')"
FIND = "ctypes.util.find_library('zbar')"


def severities(folder, modules, *, abi="arm64-v8a", tag="py3-none-any", **options):
    modules = {"__init__": modules} if isinstance(modules, str) else {"__init__": "", **modules}
    files = {f"demo/{name}.py": CTYPES + text for name, text in modules.items()}
    report = audit_wheel(make_wheel(folder, files, tag), abi=abi, **options)
    return [finding.severity for finding in report.findings]


@pytest.mark.parametrize(
    "modules",
    [
        LOAD,
        "ctypes.CDLL('libc.so.6')",
        f"ctypes.cdll.LoadLibrary({FIND})",
        "from ctypes.util import find_library as f\nffi.dlopen(f('zbar'))",
        "ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'libzbar.so'))",
        "NAME = 'zbar'\nctypes.CDLL(os.environ.get('ZBAR') or f'lib{NAME}.so')",
        f"if sys.platform == 'win32':\n ctypes.CDLL('zbar.dll')\nelse:\n {LOAD}",
        f"try:\n {LOAD}\nexcept OSError as error:\n raise ImportError from error",
        "def load(name):\n return ctypes.CDLL(name)\nload('libzbar.so')",
        "ctypes.CDLL(name='lib%s.so' % 'zbar')",
        {
            "__init__": "from . import a\nctypes.CDLL(a.NAME)",
            "a": "NAME = 'lib{}.so'.format('zbar')",
        },
        {
            "__init__": "from ._loader import load_library\nlib = load_library('zbar')",
            "_loader": "def load_library(n):\n return ctypes.CDLL(ctypes.util.find_library(n))",
        },
        {
            "__init__": "from .a import b",
            "a/b": "from .._c import f\nf()",
            "_c": f"def f(): {LOAD}",
        },
    ],
)
def test_a_load_that_must_fail_the_import_is_an_error(modules, tmp_path):
    assert severities(tmp_path, modules) == ["error"]


@pytest.mark.parametrize(
    "modules",
    [
        {"a/b/c": LOAD},
        f"def scan():\n global lib\n if lib is None:\n  lib = {LOAD}",
        f"class Scanner:\n def __init__(self):\n  self.lib = {LOAD}",
        {"a": f"def path():\n p = {FIND}\n if not p:\n  raise ImportError\n return p"},
        "for n in ('libzbar.so.0', 'libzbar.so'):\n try:\n  ctypes.CDLL(n)\n  break\n"
        " except OSError:\n  pass\nelse:\n raise ImportError",
        "try:\n ctypes.CDLL('libzbar.so.0')\nexcept OSError:\n " + LOAD,
    ],
)
def test_a_load_at_any_depth_is_a_warning(modules, tmp_path):
    assert severities(tmp_path, modules) == ["warning"]


@pytest.mark.parametrize(
    "modules",
    [
        f"try:\n {LOAD}\nexcept OSError:\n pass",
        f"import contextlib\nwith contextlib.suppress(OSError):\n {LOAD}",
        f"path = {FIND}\nlib = ctypes.CDLL(path) if path else None",
        f"def f():\n path = {FIND}\n if path is None:\n  return None\n return ctypes.CDLL(path)",
        f"if platform.system() == 'Darwin':\n {LOAD}",
        f"BSD = 'bsd' in sys.platform\nif BSD:\n {LOAD}",
        f"if os.environ.get('USE_GPU'):\n {LOAD}",
        f"if __name__ == '__main__':\n {LOAD}",
        f"def f():\n if os.name != 'nt':\n  return\n {LOAD}",
        f"def f():\n {LOAD}\ntry:\n f()\nexcept OSError:\n pass",
        {"__init__": "try:\n from . import gpu\nexcept OSError:\n gpu = None", "gpu": LOAD},
        {"_macos": "ctypes.CDLL(ctypes.util.find_library('AppKit'))", "tests/test_a": LOAD},
        "ctypes.CDLL('liblog.so'), ctypes.CDLL(None), ctypes.CDLL(ctypes.util.find_library('c'))",
        "try:\n ctypes.CDLL('libc.so')\nexcept OSError:\n ctypes.CDLL('libc.so.6')",
        f"# {LOAD}\n'''{LOAD}'''",
    ],
)
def test_optional_and_foreign_loads_raise_no_alarm(modules, tmp_path):
    assert severities(tmp_path, modules) == []


@pytest.mark.parametrize(
    "source",
    [
        "a0 = 'libx.so'\n" + "".join(f"a{n + 1} = a{n} + a{n}\n" for n in range(2000)),
        "a0 = (sys.platform,)\n" + "".join(f"a{n + 1} = (a{n}, a{n})\n" for n in range(2000)),
        "a2000 = " + "+".join(["'.so'"] * 50_000),
        "a2000 = " + "(" * 500 + ")" * 500,
    ],
    ids=["doubling-text", "doubling-tuples", "long", "deep"],
)
def test_crafted_source_gets_a_verdict(source, tmp_path):
    code = f"{source}\nif a2000 != a1999:\n ctypes.CDLL(a2000 or 'libx.so')"
    assert "error" not in severities(tmp_path, code)


def test_what_provides_a_library(tmp_path):
    code = f"ctypes.CDLL({FIND})"
    files = {"zbar/libzbar.so": ARM64.stub("libzbar.so")}
    supplier = make_wheel(tmp_path, files, f"py3-none-{ARM64.platform}", name="zbar")
    assert severities(tmp_path, code, beside=[supplier]) == []
    assert severities(tmp_path, code, abi="linux-aarch64") == ["warning"]
    assert severities(tmp_path, code, abi=None) == ["warning"]


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ("import curses", ["error"]),
        ("from dbm import gnu", ["error"]),
        ("import imp", ["error"]),
        ({"__init__": "from demo.a import b", "a": "import tkinter.ttk"}, ["error"]),
        ({"ui": "from curses import wrapper"}, ["warning"]),
        ({"ui": "import curses", **dict.fromkeys("abcdef", "")}, ["note"]),
        ("try:\n import curses\nexcept ImportError:\n curses = None", []),
        ("def f():\n import curses", []),
        ("if sys.version_info < (3, 12):\n import imp", []),
        ("from sys import platform as p\nif p.startswith('win'):\n import winreg", []),
        ("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n import curses", []),
        ({"__init__": "from . import curses", "curses": ""}, []),
        ("import ssl, sqlite3", []),
        ("import curses\nprint 'Python 2'", ["note"]),
    ],
)
def test_standard_modules_on_android(modules, expected, tmp_path):
    assert severities(tmp_path, modules, tag=f"cp313-cp313-{ARM64.platform}") == expected


def test_modules_that_one_build_of_python_lacks(tmp_path):
    folder = "lib/python3.13/lib-dynload"
    prefix = write_tree(tmp_path, {f"{folder}/{name}.so": "" for name in ("_socket", "_ctypes")})
    guarded = "try:\n import ssl, lzma\nexcept ImportError:\n ssl = None"
    assert severities(tmp_path, guarded, python=prefix) == ["warning"]
    assert severities(tmp_path, "import sqlite3", python=prefix) == ["error"]
    write_tree(prefix, {f"{folder}/_ssl.so": ""})
    assert severities(tmp_path, guarded, python=prefix) == []
    with pytest.raises(InputError, match="not the prefix"):
        severities(tmp_path, "", python=prefix / "lib")


def test_a_package_may_bring_a_removed_module_back(tmp_path):
    tag = f"cp313-cp313-{ARM64.platform}"
    backport = make_wheel(tmp_path, {"cgi.py": ""}, name="old_cgi")
    assert severities(tmp_path, "import cgi", tag=tag, beside=[backport]) == []
    assert severities(tmp_path, "import curses", tag=tag, termux=True) == []


def test_a_code_is_ignored_for_one_package_only(tmp_path):
    wheels = [make_wheel(tmp_path, {f"{n}_code.py": "import curses"}, name=n) for n in "ab"]
    options = {"ignore_for": {"A": ["missing-module"]}, "abi": "arm64-v8a"}
    assert [(r.ok, r.ignored) for r in audit_files(wheels, **options)] == [(True, 1), (False, 0)]
    for wheel in wheels:
        shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    assert [error.package for error in audit_wheel(tmp_path / "site", **options).errors] == ["b"]


def metadata(text):
    head = b"Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
    return {"demo-1.0.dist-info/METADATA": head + text + b"\n"}


def entry_points(text):
    return {"demo-1.0.dist-info/entry_points.txt": text}


@pytest.mark.parametrize(
    ("files", "says"),
    [
        (metadata(b"Requires-Dist: helper-lib (>=>=2.0)"), "helper-lib"),
        (metadata(b"Requires-Dist: a>=1.*; extra == 'x'"), "a>=1.*"),
        (metadata(b"Requires-Dist: a; os_name ~= 'x'"), "os_name"),
        (metadata(b"Requires-Python: 3.11"), "Requires-Python"),
        (metadata(b"Author: Jos\xe9"), "not UTF-8"),
        (entry_points("[console_scripts]\na = demo\n"), "module:function"),
        (entry_points("[console_scripts]\n../../a = b:c\n"), "outside"),
        (entry_points("[plugins]\njunk\n"), "cannot be read"),
        (entry_points("\ufeff[console_scripts]\na = b:c\n"), "byte order mark"),
        ({"demo-1.0.data/lib/x": ""}, "demo-1.0.data/lib"),
        (metadata(b"Requires-Python: >=3.6.*\r\nRequires-Dist: a[b] (>=1) ; extra == 'x'\r"), ""),
        (entry_points("[console_scripts]\n  a = b.c:d [x]\n  A = e:f\n[x]\na:b = c\n"), ""),
    ],
)
def test_the_audit_refuses_what_uv_or_pip_does(files, says, tmp_path):
    wheel = make_wheel(tmp_path, {"demo/__init__.py": "", **files})
    errors = audit_wheel(wheel).errors
    assert [error.code for error in errors] == (["bad-metadata"] if says else [])
    assert all(says in error.message for error in errors)

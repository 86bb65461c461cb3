"""Which modules the default test imports, and which failures count. The harness runs natively."""

import ast
import sys
from dataclasses import replace

import pytest
from support.wheel_archives import make_wheel

from wheelforge.core.errors import InputError
from wheelforge.core.targets import make_target
from wheelforge.runners.case import SmokeTest
from wheelforge.runners.qemu import GUEST
from wheelforge.runners.roots import NoRunnerError
from wheelforge.runners.session import HARNESS, Trace, harness_environ
from wheelforge.runners.smoke_run import SmokeRun
from wheelforge.runners.staging import stage
from wheelforge.system.process import run

PACKAGE = {"demo/__init__.py": "", "demo/sub/__init__.py": ""}
EXTRA = "Metadata-Version: 2.4\nName: demo\nVersion: 1.0\nRequires-Dist: PyGone; extra == 'x'\n"


class NativeSession:
    runner = "this machine"

    def __init__(self, test, folder):
        self.test, self.home, self.sonames, self.trace = test, folder, {}, Trace()

    def start(self, log):
        (self.home / "report").unlink(missing_ok=True)
        env = harness_environ(self.test, self.home, ())
        command = [sys.executable, "-S", self.home / HARNESS]
        return run(command, env=env, cwd=self.home, timeout=self.test.timeout, check=False)

    def read(self, name):
        return (self.home / name).read_text()


@pytest.fixture
def verdict_of(tmp_path):
    def examine(files, **changes):
        wheel, folder = make_wheel(tmp_path, files), tmp_path / "staged"
        test = SmokeTest(make_target("arm64-v8a"), None, None, [wheel], compile=False)
        test = replace(test, **changes)
        folder.mkdir()
        listed, session = stage(test, folder, None), NativeSession(test, folder)
        return SmokeRun(test, listed, session, folder, None, emulated=True).verdict()

    return examine


@pytest.mark.parametrize(
    ("file", "module"),
    [
        ("demo/sub/deep.py", "demo.sub.deep"),
        ("demo/no_init/deep.py", "demo.no_init.deep"),
        ("demo/_private.py", "demo._private"),
        ("demo/0001_first.py", "demo.0001_first"),
        ("demo/größe.py", "demo.größe"),
        ("company/space/other.py", "company.space.other"),
        ("single.py", "single"),
        ("demo-1.0.data/platlib/moved.py", "moved"),
        ("added/by_pth.py", "by_pth"),
    ],
)
def test_a_broken_module_is_found_in_any_layout(verdict_of, file, module):
    verdict = verdict_of({**PACKAGE, "demo.pth": "added\n", file: "raise RuntimeError('boom')"})
    assert verdict.reason == f"{module} cannot be imported: RuntimeError: boom."
    assert verdict.status == "failed" and f"--exempt {module}`" in verdict.remedy


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import demo._speedups", "demo._speedups, which is not installed"),
        ("from demo import nothing", "cannot import name 'nothing'"),
        ("import ctypes; ctypes.CDLL('libgone.so')", "libgone.so, which neither"),
        ("raise ImportError('Unable to find the shared library')", "Unable to find"),
        ("open(__file__ + '.json')", "reads demo/sub/deep.py.json"),
        ("import zoneinfo; zoneinfo.ZoneInfo('Mars/Olympus')", "Add tzdata"),
        ("try: import gone\nexcept ImportError: pass\n1 / 0", "ZeroDivisionError"),
        ("raise OSError(2, 'No such file or directory', '/etc/passwd')", "the build machine has"),
        ("def f(:", "SyntaxError"),
        ("import os; os.abort()", "Importing demo.sub.deep, Python was killed by signal 6"),
    ],
)
def test_a_failure_names_its_cause(verdict_of, code, said):
    verdict = verdict_of({**PACKAGE, "demo/sub/deep.py": code})
    assert verdict.status == "failed" and said in verdict.reason + verdict.remedy


def test_what_was_never_meant_to_import_here_only_warns(verdict_of):
    caught = "try: import gone\nexcept ImportError: gone = None\n"
    expected = {
        "plain": ("import gone", "optional"),
        "reworded": ("try: import gone\nexcept ImportError: raise RuntimeError('no')", "optional"),
        "later": (caught + "raise ImportError('This needs Gone.')", "optional"),
        "trips": (caught + "class A(gone.Base): pass", "optional"),
        "registry": ("import winreg", "the target's Python lacks"),
        "_winconsole": ("import sys; assert sys.platform == 'win32'", "another system"),
        "kernel": ("import ctypes; ctypes.windll", "another system"),
        "tool": ("import sys; sys.exit('usage')", "a program"),
        "quits": ("import os; os._exit(0)", "a program"),
        "server": ("import time; time.sleep(60)", "a program"),
        "examples.plot": ("open('input.csv')", "examples"),
        "config": ("PATHS = [FOLDER]", "reads"),
        "fonts": ("open('/system/fonts/Roboto.ttf')", "a device has"),
    }
    files = {f"demo/{name.replace('.', '/')}.py": code for name, (code, _) in expected.items()}
    files |= {"demo/__init__.py": "SETTINGS = 'config.py'", "demo/zlast.py": ""}
    files |= dict.fromkeys(("demo/__main__.py", "demo/tests/test_a.py"), "import os; os.abort()")
    verdict = verdict_of(files, timeout=9)
    assert (verdict.status, verdict.imported) == ("passed", 2)
    for name, (_, excuse) in expected.items():
        assert excuse in verdict.skipped[f"demo.{name}"]
    assert {"demo.__main__", "demo.tests"} < set(verdict.skipped)
    assert "demo.later, demo.plain, demo.reworded and 1 more" in " ".join(verdict.warnings)


def test_modules_are_not_blamed_for_each_other(verdict_of):
    files = {
        "demo/__init__.py": "taken = False",
        "demo/a.py": "import demo, threading\ndemo.taken = True\nprint('noise')\n"
        "threading.Thread(target=threading.Event().wait).start()",
        "demo/b/__init__.py": "import demo\nassert not demo.taken",
        "demo/b/inner.py": "",
        "demo/c.py": "import demo.d\nC = 1",
        "demo/d.py": "D = 1\nfrom demo.c import C",
    }
    verdict = verdict_of(files)
    assert (verdict.status, verdict.imported, verdict.output) == ("passed", 6, "")


@pytest.mark.parametrize(
    ("files", "status", "said"),
    [
        ({"demo.py": "import gone"}, "failed", "gone, which its metadata does not require"),
        ({"demo.py": "import winreg"}, "failed", "Only Python on Windows has winreg"),
        ({"demo.py": "raise SystemExit"}, "failed", "SystemExit"),
        ({"tests/__init__.py": "1 / 0"}, "failed", "ZeroDivisionError"),
        ({"demo.py": "import gone", "demo-1.0.dist-info/METADATA": EXTRA}, "passed", "optional"),
        ({"one.py": "", "plugin.py": "import gone"}, "passed", "optional"),
    ],
)
def test_the_main_module_must_import(verdict_of, files, status, said):
    verdict = verdict_of(files)
    assert verdict.status == status and said in verdict.reason + "".join(verdict.warnings)


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("raise LookupError('only inside a doctest')", "passed"),
        ("raise ImportError('Unable to find the shared library')", "failed"),
        ("import demo.trimmed", "failed"),
    ],
)
def test_dead_code_in_an_upstream_release_only_warns(verdict_of, code, status):
    assert verdict_of({**PACKAGE, "demo/odd.py": code}, published=["Demo"]).status == status


TRIED = "try:\n    from . import {0}\nexcept OSError:\n    {0} = None\n"


@pytest.mark.parametrize(
    ("backend", "users", "status"),
    [
        ("_gmp", [TRIED], "passed"),
        ("_gmp", ["def fast():\n    from demo._gmp import power\n", TRIED], "failed"),
        ("_gmp", ["def fast():\n    try: import demo._gmp\n    except OSError: raise\n"], "failed"),
        ("_gmp", [], "failed"),
        ("gmp", [TRIED], "failed"),  # an app may import a public module itself
    ],
)
def test_a_private_backend_may_lack_its_library(verdict_of, backend, users, status):
    files = {f"demo/user{n}.py": code.format(backend) for n, code in enumerate(users)}
    files[f"demo/{backend}.py"] = "import ctypes\nctypes.CDLL('libnot-there.so')"
    assert verdict_of({**PACKAGE, **files}, published=["Demo"]).status == status


@pytest.mark.parametrize(
    "refusal",
    [
        "ImportError(\"Sorry: no implementation for your platform ('posix') available\")",
        "NotImplementedError('platform android is not supported')",
        "RuntimeError('Unsupported platform: android')",
    ],
)
def test_a_package_that_does_not_know_android_is_told_from_a_missing_one(verdict_of, refusal):
    code = f"try: raise {refusal}\nexcept Exception as e: raise ImportError('needs serial') from e"
    verdict = verdict_of({"demo/__init__.py": code})
    assert "does not know Android" in verdict.reason and "--python 3.11" in verdict.remedy


def test_what_every_phone_has_is_no_failure(verdict_of):
    refusal = "raise ImportError('dlopen failed: library \"libandroid.so\" not found')"
    with pytest.raises(NoRunnerError, match="this Android root lacks"):
        verdict_of({"demo.py": refusal})


def test_an_exemption_covers_submodules_and_is_shown(verdict_of):
    files = {**PACKAGE, "demo/sub/java.py": "import os; os.abort()"}
    verdict = verdict_of(files, exempt={"demo.sub": "it needs a JVM"})
    assert (verdict.status, verdict.imported) == ("passed", 1)
    assert verdict.warnings == ["demo.sub is exempt from the test: it needs a JVM"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_script_as_windows_saves_it(verdict_of, tmp_path, encoding):
    (script := tmp_path / "prüfung 1.py").write_text("print(len('é'))\r\n", encoding)
    if encoding == "utf-16":
        with pytest.raises(InputError, match="UTF-16"):
            verdict_of(PACKAGE, script=script)
    else:
        assert verdict_of(PACKAGE, script=script).output == "1\n"


def test_the_harness_is_written_for_the_oldest_python():
    for file in GUEST.glob("*.py"):
        assert ast.parse(file.read_bytes(), feature_version=(3, 10)).body

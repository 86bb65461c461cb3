"""wheelforge as its users install it: outside the checkout, with recipes and toolchains inside."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from wheelforge.system.snapshots import restore, take_snapshot

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def as_wheel(copy):
    # By way of the sdist, so that it is proven complete too.
    run(sys.executable, "-m", "build", "--outdir", copy.parent, copy)
    return next(copy.parent.glob("wheelforge_build-*.whl"))


def as_git_url(copy):
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "Copy")):
        run("git", *arguments, cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("packaged", [as_wheel, as_git_url])
def test_an_installed_copy_builds_the_quick_start_wheel(wheelforge, tmp_path, packaged):
    copy, venv = tmp_path / "copy", tmp_path / "venv"
    restore(take_snapshot(CHECKOUT), copy)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin" / "python")
    run(*pip, "install", "--no-deps", "--no-compile", packaged(copy))
    copy.rename(tmp_path / "gone")
    # Its dependencies are borrowed. A folder added this way has its own .pth files ignored, so the
    # editable install of the checkout stays out of sight.
    site = next(venv.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for program in ("uv", "patchelf"):
        (venv / "bin" / program).symlink_to(Path(sysconfig.get_path("scripts"), program))

    command = (venv / "bin" / "wheelforge", "build", "markupsafe", "--abi", "linux-aarch64")
    assert "Run with qemu" in run(*command, cwd=tmp_path, env=wheelforge.env)
    assert len(list(tmp_path.glob("dist/markupsafe-*-cp313-cp313-manylinux*_aarch64.whl"))) == 1

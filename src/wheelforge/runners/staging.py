"""Puts all that a test needs in one folder, which may then move to another machine."""

from __future__ import annotations

import shutil
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import InputError
from wheelforge.formats.archive import unpack
from wheelforge.runners.case import SmokeTest
from wheelforge.runners.modules import ModuleList, list_modules
from wheelforge.runners.qemu import GUEST
from wheelforge.runners.site import (
    Owned,
    install_tree,
    install_wheel,
)
from wheelforge.system.process import run


def stage(test: SmokeTest, folder: Path, provisioner: Provisioner) -> ModuleList:
    """Returns the modules to import."""
    for name in ("site", "test", "output", "harness"):
        (folder / name).mkdir()
    _copy_beside_script(test, folder / "test")
    for name in ("harness.py", "imports.py"):
        shutil.copy(GUEST / name, folder / "harness")
    owned = _install(test, folder / "site")
    if test.compile and any((folder / "site").iterdir()):
        _compile(test, folder / "site", provisioner)
    return list_modules(owned if test.import_all else {}, folder / "site", test.target, test.exempt)


def _copy_beside_script(test: SmokeTest, folder: Path) -> None:
    if test.script and b"\0" in test.script.read_bytes():
        raise InputError(
            f"{test.script} is in UTF-16, or is not text, so Python cannot run it.",
            "Save it as UTF-8.",
        )
    sources: dict[str, Path] = {}
    for file in filter(None, (test.script, *test.files)):
        name = file.name if file.name not in ("", "..") else file.resolve().name
        if not sources.setdefault(name, file).samefile(file):
            raise InputError(
                f"{sources[name]} and {file} would both be named {name} beside the script.",
                "Rename one, or name the folders that hold them.",
            )
    for name, file in sources.items():
        if file.is_dir():
            shutil.copytree(file, folder / name, ignore_dangling_symlinks=True)
        else:
            shutil.copy(file, folder / name)


def _install(test: SmokeTest, site: Path) -> Owned:
    for wheel in test.companions:
        install_wheel(wheel, site)
    owned: Owned = {}
    for wheel in test.wheels:
        owned |= install_wheel(wheel, site)
    for tree in test.trees:
        owned |= install_tree(tree, site)
    for archive in test.test_archives:
        unpack(archive, unpacked := site.with_name("tests"), strip=0)
        shutil.copytree(unpacked, site, dirs_exist_ok=True)
        shutil.rmtree(unpacked)
    return owned


def _compile(test: SmokeTest, site: Path, provisioner: Provisioner) -> None:
    """Compiling to bytecode is many times quicker outside the emulator."""
    # The hash stays valid when a copy to a device changes the files' dates.
    options = ["-qq", "--invalidation-mode=unchecked-hash", "-x", "/tests/"]
    python = provisioner.build_python(test.toolchain)
    run([python, "-I", "-m", "compileall", *options, "site"], cwd=site.parent, check=False)

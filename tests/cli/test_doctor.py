import shutil
from pathlib import Path

import pytest
from support.command import NO_NETWORK


def root_finding(wheelforge, *arguments, status, **env):
    report = wheelforge("doctor", "--json", *arguments, status=status, env=NO_NETWORK | env).json()
    (finding,) = (each for each in report["findings"] if each["code"] == "android-root")
    return finding["severity"], finding["message"]


@pytest.mark.parametrize(("name", "said"), [("absent", "No such file"), ("home", "linker64")])
def test_a_folder_that_is_no_root_does_not_pass(bare_wheelforge, name, said):
    severity, message = root_finding(bare_wheelforge, "--android-root", name, status=3)
    assert severity == "error" and said in message
    severity, message = root_finding(bare_wheelforge, status=0, WHEELFORGE_ANDROID_ROOT=name)
    assert severity == "warning" and said in message


def test_a_root_is_started_and_promises_no_more_than_was_tried(
    wheelforge, ndk, android_root, tmp_path
):
    arguments = ("--ndk", ndk.root, "--android-root")
    severity, message = root_finding(wheelforge, *arguments, android_root, status=0)
    assert severity == "note" and "Python was not tried" in message

    if Path(android_root).is_dir():
        broken = shutil.copytree(android_root, tmp_path / "broken")
        (broken / "system/lib64/libc.so").write_bytes(b"cut short")
        severity, message = root_finding(wheelforge, *arguments, broken, status=3)
        assert severity == "error" and "no program starts" in message

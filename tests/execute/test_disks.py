"""A user who is not root, a cache that is read-only, and a disk that really fills."""

import os
import subprocess

import pytest
from support.command import Wheelforge
from support.projects import c_recipe

BUILD = ("build", "demo", "--abi", "linux-aarch64")
# The same files under another user's number, and none of root's powers.
AS_A_USER = ("unshare", "--user", "--map-user=1000", "--map-group=1000")


def skip_unless_allowed(*command):
    if subprocess.run(["sh", "-c", '"$@"', "sh", *command], capture_output=True).returncode:
        pytest.skip(f"this system does not allow {command[0]}")


@pytest.fixture
def unprivileged(wheelforge):
    if os.getuid() == 0:
        skip_unless_allowed(*AS_A_USER, "true")
        wheelforge.prefix = AS_A_USER
    return wheelforge


def test_a_plain_user_builds_and_is_told_of_a_read_only_cache(unprivileged, tmp_path):
    setup = c_recipe(tmp_path / "recipes", "demo") / "src" / "setup.py"
    assert unprivileged(*BUILD, "--json").json()["packages"][0]["test"] == "passed"
    (wheel,) = tmp_path.glob("dist/*.whl")
    before = wheel.read_bytes()

    subprocess.run(["chmod", "-R", "a-w", unprivileged.cache], check=True)
    setup.write_text(f"# changed\n{setup.read_text()}")
    try:
        said = unprivileged(*BUILD, status=3).err
    finally:
        subprocess.run(["chmod", "-R", "u+w", unprivileged.cache], check=True)
    assert "Permission denied" in said and "WHEELFORGE_CACHE" in said
    assert wheel.read_bytes() == before


@pytest.fixture
def small_disk(tmp_path):
    """A tmpfs at tmp_path/disk, and the command that enters the namespace in which it is seen."""
    (disk := tmp_path / "disk").mkdir()
    private = ("unshare", "--map-root-user", "--mount")
    skip_unless_allowed(*private, "mount", "-t", "tmpfs", "none", disk)
    hold = [*private, "sh", "-c", 'mount -t tmpfs none "$0" && echo && read done', disk]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        enter = ("nsenter", "--user", "--mount", "--preserve-credentials")
        yield disk, (*enter, f"--target={holder.pid}", f"--wd={tmp_path}")


def test_a_disk_that_fills_at_any_stage_is_named_and_costs_nothing(
    wheelforge, machine_store, small_disk, tmp_path
):
    disk, enter = small_disk
    c_recipe(tmp_path / "recipes", "demo", '[build]\ndisk = "1 kB"')
    wheelforge(*BUILD, "--no-test", "--out", "roomy")
    tools = [machine_store.folder(kind) for kind in ("tools", "uv")]
    share = 'mkdir "$0" && ln -s "$@" "$0"'
    subprocess.run([*enter, "sh", "-c", share, disk / "v1", *tools], check=True)
    cramped = Wheelforge(tmp_path, disk)
    cramped.prefix = enter

    refusals = 0
    for kilobytes in (16, 100, 1_000, 3_000, 6_000, 7_000, 8_000, 10_000, 100_000):
        resize = ["mount", "--options-mode=ignore", "-o", f"remount,size={kilobytes}k", disk]
        subprocess.run([*enter, *resize], check=True)
        result = cramped(*BUILD, "--no-test", status=None)
        if result.status == 0:
            break
        refusals += 1
        assert result.status == 3, result.err
        assert "cache prune" in result.err, result.err
        assert not list(tmp_path.glob("dist/*.whl"))
    assert refusals >= 4
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert wheel.read_bytes() == (tmp_path / "roomy" / wheel.name).read_bytes()

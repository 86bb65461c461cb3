"""SIGKILL at seeded points. KILL_POINTS=100 runs the full set; the default is one a phase."""

import hashlib
import json
import os
import random
import shutil
import signal
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import killed
from support.command import Wheelforge
from support.files_server import serving
from support.projects import c_project, write_files

from wheelforge.buildenv.conda import download_conda_env
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.events import Reporter
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store

PHASES = ("fetch", "provision", "build", "store", "publish")
POINTS = range(int(os.environ.get("KILL_POINTS", "5")))
SMALL_TOOL = "nasm=2.16"
RECIPE = """
    schema = 1
    package = {{ name = "demo", version = "1.0" }}
    source = {{ url = "{url}", sha256 = "{sha256}" }}
    needs.tools = ["{tool}"]
"""


@dataclass
class Scene:
    """A project on a loopback server, and what an undisturbed run makes of it."""

    catalog: Path
    given: list[Path]  # entries of the machine's cache: all but the small tool
    points: Counter = None
    wheel: Path = None

    def command_in(self, folder):
        root = Store(folder / "cache").root
        for entry in self.given:
            link = root.joinpath(*entry.parts[-1 if entry.name == "uv" else -2 :])
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(entry)
        return Wheelforge(folder, root.parent)

    @property
    def build(self):
        return "build", "demo", "--abi", "linux-aarch64", "--no-test", "--catalog", self.catalog

    @property
    def publish(self):
        return "publish", self.wheel, "--to", "index"


def run_until(command, phase, number, delay, arguments):
    launcher = (killed.__file__, phase, number, delay)
    with command.start(*arguments, program=launcher) as process:
        out, err = process.communicate()
    assert process.returncode == (0 if phase == "none" else -signal.SIGKILL), err
    return out


@pytest.fixture(scope="module")
def scene(tmp_path_factory, machine_store, linux_tools):
    folder = tmp_path_factory.mktemp("kills")
    c_project(folder / "project" / "demo", "demo")
    sdist = Path(shutil.make_archive(folder / "demo", "gztar", folder / "project")).read_bytes()
    tool = download_conda_env(
        load_toolchain("linux").conda_env([SMALL_TOOL]), Fetcher(machine_store), Reporter()
    )
    given = [*linux_tools, *(file.parent for file in tool), machine_store.folder("uv")]
    with serving() as server:
        server.files["/demo.tar.gz"] = sdist
        url, sha256 = f"{server.url}/demo.tar.gz", hashlib.sha256(sdist).hexdigest()
        recipe = RECIPE.format(url=url, sha256=sha256, tool=SMALL_TOOL)
        scene = Scene(write_files(folder / "recipes", {"demo/recipe.toml": recipe}), given)
        command = scene.command_in(folder)

        def points_of(arguments):
            return Counter(json.loads(run_until(command, "none", 0, 0, arguments).splitlines()[-1]))

        scene.points = points_of(scene.build)
        (scene.wheel,) = folder.glob("dist/*.whl")
        scene.points["publish"] = points_of(scene.publish)["publish"]
        yield scene


def wheels_offered(index):
    """The bytes behind each link of the project's page."""
    page = index / "simple" / "demo" / "index.json"
    files = json.loads(page.read_bytes())["files"] if page.exists() else []
    return [(page.parent / file["url"]).read_bytes() for file in files]


@pytest.mark.parametrize("seed", POINTS)
def test_the_run_after_a_kill_gives_the_same_wheel(scene, tmp_path, seed):
    chance, phase = random.Random(seed), PHASES[seed % len(PHASES)]
    number = chance.randint(1, scene.points[phase])
    # In these phases the time goes to other programs, so half of the kills land inside one.
    delay = chance.choice([0, chance.uniform(0, 0.4)]) if phase in ("provision", "build") else 0
    command, whole = scene.command_in(tmp_path), scene.wheel.read_bytes()
    arguments = scene.publish if phase == "publish" else scene.build

    def served():
        delivered = [wheel.read_bytes() for wheel in tmp_path.glob("dist/*.whl")]
        return delivered + wheels_offered(tmp_path / "index")

    run_until(command, phase, number, delay, arguments)
    assert served() in ([], [whole])
    assert "damaged" not in command(*arguments).err
    assert served() == [whole]

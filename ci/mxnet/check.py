"""Check mxnet's source build but for its compile, with PyPI's x86_64 wheel as the result.

usage: python ci/mxnet/check.py

The wheel's Python files get the recipe's patches, and are packed with its libmxnet.so as a build's
would be. The smoke test then runs on that, here, under Python 3.13 and numpy 2.
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.buildenv.uv import run_uv
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.events import Reporter
from wheelforge.drivers.packing import pack_wheel
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.trees import FetchedSource, lay_out
from wheelforge.store.store import Store


def main(store: Store, folder: Path) -> int:
    options = Options(["mxnet"], abi=["linux-aarch64"], with_=["source"])
    spec = make_plan(options, store, Reporter()).specs[-1]
    tools = Provisioner(Fetcher(store), None, Reporter())
    python = tools.build_python(spec.toolchain)
    sources, site, work = folder / "sources", folder / "site", Workspace(folder / "work")

    def install(place: Path, *requirements: str) -> None:
        run_uv(
            ["pip", "install", "--python", python, "--target", place, *requirements], Fetcher(store)
        )

    install(sources / "python", "--no-deps", f"mxnet=={spec.version}")
    for each in (work.build, work.out):
        each.mkdir(parents=True)
    for library in list(sources.glob("python/mxnet/*.so*")):
        shutil.move(library, work.build)
    patch = tools.conda_env(spec.toolchain.tools) / "bin" / "patch"
    lay_out(FetchedSource(spec.body.source, sources), work.source, spec, store, patch)
    pack_wheel(spec, work, {"name": spec.name, "build": work.build})

    (wheel,) = work.out.glob("*.whl")
    assert wheel.name == "mxnet-1.9.1-cp313-cp313-linux_aarch64.whl", wheel.name
    install(site, *spec.body.build.wheel.requires)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    for vendored in work.build.glob("*.so.*"):  # OpenBLAS, which finishing would add
        shutil.copy(vendored, site / "mxnet")
    smoke = [python, spec.recipe_folder / "smoke.py"]
    status = subprocess.run(smoke, env={"PYTHONPATH": str(site)}).returncode
    print(f"{'failed' if status else 'passed'} with {next(site.glob('numpy-*')).stem}")
    return status


if __name__ == "__main__":
    with Store() as opened, tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(opened, Path(temporary)))

"""Stands in for the compile where a recipe's source is a published wheel."""

from __future__ import annotations

import shutil
import tempfile
import time
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.execute.logs import log_path
from wheelforge.finish.unpacked import set_header, unpack
from wheelforge.formats.wheel_writer import find_dist_info, write_wheel
from wheelforge.plan.spec import BuildSpec
from wheelforge.sources.trees import FetchedSource, fetch_sources, find_licenses, lay_out
from wheelforge.store.store import Facts
from wheelforge.system.snapshots import Snapshot, restore


def patch_into(folder: Path, spec: BuildSpec, provisioner: Provisioner) -> Facts:
    """Leave in `folder` the patched wheel and licenses/. Finishing gives it its libraries."""
    name, repair, store = spec.repaired_wheel, spec.body.repair, provisioner.store
    assert name
    log_path(spec, store).write_text(f"Repairing {name}. Nothing is compiled.\n")
    fetched, _ = fetch_sources(spec, provisioner.fetcher, provisioner.reporter)
    patch = provisioner.conda_env(spec.toolchain.tools) / "bin" / "patch"
    started = time.thread_time()
    with (
        provisioner.reporter.stage("patch the published wheel"),
        tempfile.TemporaryDirectory(dir=store.folder("tmp")) as temporary,
    ):
        published, original, tree = (Path(temporary, it) for it in (name, "original", "patched"))
        if isinstance(fetched.content, Snapshot):
            restore(fetched.content, published, store.snapshots)
        else:
            shutil.copyfile(fetched.content, published)
        with unpack(published) as wheel:
            shutil.move(wheel.root, original / repair.subdir)
        lay_out(FetchedSource(fetched.source, original), tree, spec, store, patch)
        root = tree / repair.subdir
        for library in [file for soname in repair.libraries for file in root.rglob(soname)]:
            library.unlink()
        if repair.requires is not None:
            set_header(find_dist_info(root) / "METADATA", "Requires-Dist", repair.requires)
        write_wheel(root, folder / name, compress=False)
        (licenses := folder / "licenses" / spec.name).mkdir(parents=True)
        for file in find_licenses(root, spec.package.license_files):
            shutil.copyfile(file, licenses / file.name)
    cpu_seconds = round(time.thread_time() - started, 1)
    return {"label": spec.label, "cpu_seconds": cpu_seconds, "network": False}

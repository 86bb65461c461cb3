import json
import zipfile

from support import elf_fixtures as elf
from support.wheel_archives import make_wheel

from wheelforge.core.targets import make_target
from wheelforge.finish.built import FinishJob, finish_wheel
from wheelforge.finish.sbom.component import Component
from wheelforge.release.bundle.sbom import NOTICES_FILE, SBOM_FILE, write_sbom_and_notices

THEIR_SBOM = {
    "bomFormat": "CycloneDX",
    "components": [
        {"name": "libjpeg", "version": "9", "licenses": [{"license": {"id": "IJG"}}], "new": 1},
        {"name": "compiler", "scope": "excluded"},
    ],
}


def published(folder, name, headers, files):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{headers}\n"
    files = {key.replace("INFO", f"{name}-1.0.dist-info"): value for key, value in files.items()}
    return make_wheel(folder, {f"{name}-1.0.dist-info/METADATA": metadata, **files}, name=name)


def test_one_sbom_and_one_file_of_notices_cover_all_that_it_holds(tmp_path):
    texts = elf.write_tree(tmp_path, {"crate": "Crate terms", "python": "Python terms"})
    crate = Component("oxide", "2", ("MIT",), license_files=(texts / "crate",), is_crate=True)
    job = FinishJob(target=make_target("linux-aarch64"), source=Component("", "", parts=(crate,)))
    old = {
        "INFO/LICENSE": "Shared terms",
        "old/vendor/COPYING.txt": "Vendor terms",
        "old.libs/libz-0a1b2c3d.so.1": "code",
        "INFO/sboms/theirs.json": json.dumps(THEIR_SBOM),
        "INFO/sboms/theirs.spdx": "SPDXVersion: SPDX-2.3",
    }
    wheels = [
        finish_wheel(make_wheel(tmp_path, {"demo.py": ""}), tmp_path / "out", job).wheel,
        published(tmp_path, "old", "Classifier: License :: OSI Approved :: MIT License", old),
        published(tmp_path, "inline", "License: Mine\n        Inline terms", {}),
        published(tmp_path, "twin", "License-File: TERMS", {"INFO/TERMS": "Shared  terms\r\n"}),
        published(tmp_path, "silent", "License: UNKNOWN", {}),
    ]
    for wheel in wheels:
        zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    python = Component("cpython", "3.13.1", ("Python-2.0",), license_files=(texts / "python",))

    def write(folder):
        unstated = write_sbom_and_notices(tmp_path / "site", folder, "app", runtime=[python])
        return unstated, (folder / SBOM_FILE).read_text(), (folder / NOTICES_FILE).read_text()

    unstated, sbom, notices = write(tmp_path / "a")
    assert write(tmp_path / "b") == (unstated, sbom, notices)
    assert unstated == ["silent"]
    listed = {entry["name"]: entry for entry in json.loads(sbom)["components"]}
    packages = {"demo", "old", "inline", "twin", "silent"}
    assert set(listed) == packages | {"oxide", "libjpeg", "libz.so.1", "cpython"}
    assert listed["old"]["licenses"] == [{"license": {"id": "MIT"}}]
    for owner in ("Crate", "Python", "Shared", "Vendor", "Inline"):
        assert notices.count(f"{owner} terms") == 1
    assert "The same text as old-1.0.dist-info/LICENSE of old 1.0" in notices

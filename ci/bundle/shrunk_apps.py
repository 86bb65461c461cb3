"""Shrink each app of apps/, and compare its bundle with the files that it really loads.

usage: python ci/bundle/shrunk_apps.py [APP...] [-- options of `wheelforge bundle`]

The target is linux-aarch64, with published wheels. The exit status is 1 if an app fails or behaves
otherwise once shrunk, or if a bundle is over 1.2 times what is loaded, zipped or unzipped.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

APPS = Path(__file__).with_name("apps")
MOST = 1.2


def shrink(app: Path, folder: Path, options: list[str]) -> dict:
    """An app's first line names its requirements."""
    requirements = folder / "requirements.txt"
    requirements.write_text("\n".join(app.read_text().partition("\n")[0].split()[2:]))
    command = ["wheelforge", "bundle", "-r", requirements, "--abi", "linux-aarch64"]
    command += ["--out", folder, "--script", app, "--shrink", "--json", *options]
    return json.loads(subprocess.check_output(command))["bundles"][0]


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    apps = [APPS / f"{name}.py" for name in arguments[:split]] or sorted(APPS.glob("*.py"))
    failed = False
    print("| App | Before | Loaded | Shrunk | Ratio | Zipped | Ratio, zipped |")
    for app in apps:
        with tempfile.TemporaryDirectory() as folder:
            bundle = shrink(app, Path(folder), arguments[split + 1 :])
        loaded, removed = bundle["shrink"]["loaded"], bundle["shrink"]["removed"]
        ratios = [bundle[measure] / loaded[measure] for measure in ("unzipped", "zipped")]
        sizes = [bundle["unzipped"] + removed["unzipped"], loaded["unzipped"], bundle["unzipped"]]
        cells = [app.stem, *(f"{size / 1e6:.1f} MB" for size in sizes), f"{ratios[0]:.2f}"]
        cells += [f"{bundle['zipped'] / 1e6:.1f} MB", f"{ratios[1]:.2f}"]
        print("|", " | ".join(cells), "|", flush=True)
        changed = any(each["code"] == "shrink-changed-run" for each in bundle["findings"])
        failed |= changed or max(ratios) > MOST
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

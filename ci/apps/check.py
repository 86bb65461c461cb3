"""Bundles apps' requirement lists as they are, and runs a script of each app's kind of work.

usage: python ci/apps/check.py [APP]... [-- OPTION of bundle...]

APP.txt holds the requirements and APP.py the script. A program from the index is its own only
requirement, and its script is its function in programs.py. Without names, all are checked.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ANDROID = ["--abi", "arm64-v8a"]
RASPBERRY_PI = ["--abi", "linux-aarch64", "--python", "3.11"]
TARGETS = {
    "wallet": ANDROID,
    "flet_client": ANDROID,
    "data_2024": ANDROID,
    "detector": [*ANDROID, "--timeout", "3600"],
    "eink_display": RASPBERRY_PI,
    "wake_word": RASPBERRY_PI,
}
PROGRAMS = {
    "datasette": "datasette",
    "esptool": "esptool",
    "glances": "glances",
    "httpie": "httpie",
    "magic_wormhole": "magic-wormhole",
    "meshtastic": "meshtastic",
    "pdfplumber": "pdfplumber",
    "scrapy": "scrapy",
    "streamlink": "streamlink",
    "yt_dlp": "yt-dlp[default]",
}


def works(app: str, options: list[str]) -> bool:
    if app in TARGETS:
        return bundles(Path(__file__).with_name(app), [*TARGETS[app], *options])
    with tempfile.TemporaryDirectory() as folder:
        stem = Path(folder, f"run_{app}")
        stem.with_suffix(".txt").write_text(PROGRAMS[app])
        stem.with_suffix(".py").write_text(f"import programs\nprograms.{app}()\n")
        data = ["--data", str(Path(__file__).with_name("programs.py"))]
        return bundles(stem, [*ANDROID, *data, *options])


def bundles(stem: Path, options: list[str]) -> bool:
    inputs = ["-r", f"{stem}.txt", "--script", f"{stem}.py", "--out", f"dist/{stem.name}"]
    command = ["wheelforge", "bundle", "--require-test", *inputs, *options]
    return not subprocess.run(command).returncode


def main(arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    known = [*TARGETS, *PROGRAMS]
    apps = arguments[:end] or known
    if not set(apps) <= set(known):
        sys.exit(f"{__doc__}\nThe apps are {', '.join(known)}.")
    results = {app: works(app, arguments[end + 1 :]) for app in apps}
    for app, result in results.items():
        print(f"{app}: {'works' if result else 'failed'}")
    return int(not all(results.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Bundles apps' requirement lists as they are, and runs a script of each app's kind of work.

usage: python ci/apps/check.py [APP]... [-- OPTION of bundle...]

APP.txt holds the requirements and APP.py the script. Without names, every app is checked.
"""

import subprocess
import sys
from pathlib import Path

ANDROID = ["--abi", "arm64-v8a"]
RASPBERRY_PI = ["--abi", "linux-aarch64", "--python", "3.11"]
TARGETS = {
    "wallet": ANDROID,
    "flet_client": ANDROID,
    "data_2024": ANDROID,
    "detector": [*ANDROID, "--omit", "torch", "--omit", "torchvision", "--omit", "thop"],
    "eink_display": RASPBERRY_PI,
    "wake_word": RASPBERRY_PI,
}


def works(app: str, options: list[str]) -> bool:
    stem = Path(__file__).with_name(app)
    inputs = ["-r", f"{stem}.txt", "--script", f"{stem}.py", "--out", f"dist/{app}"]
    return not subprocess.run(["wheelforge", "bundle", *inputs, *TARGETS[app], *options]).returncode


def main(arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    apps = arguments[:end] or list(TARGETS)
    if not set(apps) <= set(TARGETS):
        sys.exit(f"{__doc__}\nThe apps are {', '.join(TARGETS)}.")
    results = {app: works(app, arguments[end + 1 :]) for app in apps}
    for app, result in results.items():
        print(f"{app}: {'works' if result else 'failed'}")
    return int(not all(results.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

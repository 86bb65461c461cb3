"""Runs a script of apps/ on a target, in a bundle of the requirements that lie beside it."""

import json
import subprocess
import sys
from pathlib import Path

APPS = Path(__file__).with_name("apps")


def run_app(name, data, options):
    """Return what the script answered, as JSON on its last line, for each target in the options."""
    command = ["wheelforge", "bundle", "-r", APPS / f"{name}.txt", "--script", APPS / f"{name}.py"]
    command += [f"--data={path}" for path in data]
    command += ["--timeout=3600", f"--out=dist/{name}", "--json", *options]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        print(result.stdout)
        sys.exit(result.returncode)
    answers = []
    for bundle in json.loads(result.stdout)["bundles"]:
        print(f"{bundle['abi']}: {bundle['test']} ({bundle['runner']})")
        # Android's C library may add a warning of its own.
        *_, last = (it for it in bundle["output"].splitlines() if not it.startswith("bionic-"))
        answers.append(json.loads(last))
    return answers

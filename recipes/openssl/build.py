"""Configures OpenSSL, and installs its static libraries and headers."""

import json
import os
import subprocess
import sys
from pathlib import Path

# OpenSSL's Android targets would go round the compiler wrapper, and add nothing to it.
TARGETS = {"aarch64": "linux-aarch64", "armv7l": "linux-armv4", "x86_64": "linux-x86_64"}

context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_bytes())
if not Path("Makefile").exists():
    places = [f"--prefix={context['install_prefix']}", "--libdir=lib"]
    target = TARGETS[context["machine"]]
    subprocess.run(["perl", "Configure", target, *places, *sys.argv[1:]], check=True)
make = ["make", f"-j{context['jobs']}", f"DESTDIR={context['out']}"]
subprocess.run([*make, "install_dev"], check=True)

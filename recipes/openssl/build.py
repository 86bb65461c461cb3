"""Configures OpenSSL, and installs its static libraries and headers."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# OpenSSL's Android targets would go round the compiler wrapper, and add nothing to it.
TARGETS = {"aarch64": "linux-aarch64", "armv7l": "linux-armv4", "x86_64": "linux-x86_64"}
RECIPE, MAKEFILE = Path(__file__).parent, Path("Makefile")
RULE = re.compile(r"^(\S+\.o): (\S+\.c)\b", re.MULTILINE)


def takes_header(source: Path) -> bool:
    """Not if it sets a macro before an #include, since the precompiled headers would not see it."""
    if not source.exists():  # yet to be generated
        return False
    text = source.read_bytes()
    head, _, _ = text.rpartition(b"include ")
    # bio_local.h insists on coming first.
    return b"bio_local.h" not in text and not re.search(rb"#\s*(define|undef)", head)


def precompile() -> None:
    rules = MAKEFILE.read_text()
    objects = [name for name, source in RULE.findall(rules) if takes_header(Path(source))]
    shutil.copyfile(RECIPE / "precompiled.h", "precompiled.h")
    with MAKEFILE.open("a") as makefile:
        print("PRECOMPILED =", *objects, file=makefile)
        makefile.write((RECIPE / "precompiled.mk").read_text())


context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_bytes())
if not MAKEFILE.exists():
    places = [f"--prefix={context['install_prefix']}", "--libdir=lib"]
    target = TARGETS[context["machine"]]
    subprocess.run(["perl", "Configure", target, *places, *sys.argv[1:]], check=True)
    # For this ABI, the libraries were compared with those made without it.
    if context["abi"] == "arm64-v8a":
        precompile()
make = ["make", f"-j{context['jobs']}", f"DESTDIR={context['out']}"]
subprocess.run([*make, "install_dev"], check=True)

"""A FAKE adb and phone: a folder for its storage, and qemu on Android's libraries for its CPU."""

import os
import sys
from pathlib import Path

_ADB = """#!{python}
import os, re, shutil, subprocess, sys

arguments = [word.replace("/data/local/tmp", {storage!r}) for word in sys.argv[1:]]
with open({storage!r} + ".log", "a") as log:
    print(*sys.argv[1:], file=log)
if arguments[0] == "-s":
    if arguments[1] != "fake:5555":
        sys.exit(f"adb: device '{{arguments[1]}}' not found")
    del arguments[:2]
if arguments == ["shell", "getprop"]:
    print({properties!r})
elif arguments[0] == "push":
    shutil.copytree(*arguments[1:])
elif arguments[0] == "pull":
    source, folder = arguments[1:]
    shutil.copytree(source, f"{{folder}}/{{os.path.basename(source)}}", dirs_exist_ok=True)
else:
    line = re.sub(r"(LD_LIBRARY_PATH=\\S+) (\\S+) (?=\\S+/python )", {prefix!r}, arguments[1])
    sys.exit(subprocess.run(line, shell=True, env={{"PATH": "/usr/bin:/bin"}}).returncode)
"""


def fake_phone(folder: Path, *, qemu="false", root="/", abis="arm64-v8a", api=28) -> dict[str, str]:
    """Returns the environment in which it is the only device."""
    properties = {
        "ro.build.fingerprint": "fake",
        "ro.build.version.sdk": api,
        "ro.product.cpu.abilist": abis,
        "ro.product.model": "Fake Phone",
    }
    (folder / "storage").mkdir(parents=True)
    text = _ADB.format(
        python=sys.executable,
        storage=str(folder / "storage"),
        properties="\n".join(f"[{name}]: [{value}]" for name, value in properties.items()),
        prefix=rf"\2 {qemu} -L {root} -E \1 ",
    )
    (folder / "adb").write_text(text)
    (folder / "adb").chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}

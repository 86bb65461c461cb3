"""Runs FFmpeg's configure, which is not autoconf's and takes the target in words of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_bytes())
if not Path("ffbuild/config.mak").exists():
    target = [
        "--enable-cross-compile",
        "--enable-pic",
        f"--arch={context['machine']}",
        f"--target-os={context['os']}",
        f"--prefix={context['install_prefix']}",
        f"--cross-prefix={context['triple']}-",
        f"--cc={os.environ['CC']}",
        f"--cxx={os.environ['CXX']}",
        f"--host-cc={os.environ['CC_FOR_BUILD']}",
    ]
    subprocess.run(["sh", "configure", *target, *sys.argv[1:]], check=True)
make = ["make", f"-j{context['jobs']}", f"DESTDIR={context['out']}"]
subprocess.run([*make, "install-libs", "install-headers"], check=True)

"""Builds the named routines of LAPACKE. Its own CMake files work only inside LAPACK's."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_bytes())
out = Path(context["out"] + context["install_prefix"])
routines = [precision + name for name in sys.argv[1:] for precision in "sd"]
sources = [f"src/lapacke_{routine}{layer}.c" for routine in routines for layer in ("", "_work")]
sources += ["src/lapacke_nancheck.c", "utils/lapacke_lsame.c", "utils/lapacke_xerbla.c"]
sources += sorted(map(str, Path("utils").glob("lapacke_[sd]*.c")))

# As one unit, since nearly all the time of a file goes to reading lapacke.h.
unit = Path("listed.c")
unit.write_text("".join(f'#include "{source}"\n' for source in sources))
(out / "lib").mkdir(parents=True, exist_ok=True)
compiler = [os.environ["CC"], "-Os", "-fPIC", "-shared", "-Iinclude", unit]
link = ["-Wl,-soname,liblapacke.so", "-Wl,--no-undefined", "-lopenblas"]
subprocess.run([*compiler, *link, "-o", out / "lib" / "liblapacke.so"], check=True)
shutil.copytree("include", out / "include", ignore=shutil.ignore_patterns("*.txt", "*.in"))

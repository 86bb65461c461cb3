"""Builds libpq alone out of PostgreSQL, with a pg_config that the build machine can run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

# A real one is a program for the target.
PG_CONFIG = """#!/bin/sh
for option do
  case $option in
    --includedir | --includedir-server) echo "{prefix}/include" ;;
    --libdir) echo "{prefix}/lib" ;;
    --version) echo "PostgreSQL {version}" ;;
    *) echo ;;
  esac
done
"""
HEADERS = {
    "libpq-fe.h": "interfaces/libpq",
    "libpq-events.h": "interfaces/libpq",
    "libpq/libpq-fs.h": "include",
    "pg_config.h": "include",
    "postgres_ext.h": "include",
}

context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_bytes())
prefix = context["install_prefix"]
if not Path("src/Makefile.global").exists():
    machines = ["--build=x86_64-pc-linux-gnu", f"--host={context['triple']}"]
    subprocess.run(["sh", "configure", *machines, f"--prefix={prefix}", *sys.argv[1:]], check=True)
make = ["make", f"-j{context['jobs']}", "NO_GENERATED_HEADERS=yes", "-C"]
for step in (
    # Left to itself, make compiles these helpers three times over, and the server's parser too.
    ["src/backend", "submake-catalog-headers", "submake-utils-headers"],
    ["src/port", "libpgport_shlib.a"],
    ["src/common", "libpgcommon_shlib.a"],
    # Android takes only libraries whose names end in .so.
    ["src/interfaces/libpq", "all-shared-lib", "SHLIB_PREREQS=", "soname=libpq.so"],
):
    subprocess.run([*make, *step], check=True)

out = Path(context["out"] + prefix)
for folder in ("bin", "lib", "include/libpq"):
    (out / folder).mkdir(parents=True, exist_ok=True)
shutil.copy("src/interfaces/libpq/libpq.so", out / "lib")
for header, folder in HEADERS.items():
    shutil.copy(Path("src", folder, header), out / "include" / header)
pg_config = out / "bin" / "pg_config"
pg_config.write_text(PG_CONFIG.format(prefix=prefix, version=context["version"]))
pg_config.chmod(0o755)

"""Adds libsndfile to the package, since the sdist lacks the folder that upstream keeps it in."""

import json
import os
import shutil
from pathlib import Path

from setuptools import build_meta

context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_bytes())
# What is in build/lib goes into the wheel, whatever setup.py lists for this platform.
data = Path("build/lib/_soundfile_data")
data.mkdir(parents=True, exist_ok=True)
(data / "__init__.py").touch()
shutil.copy(Path(context["prefix"], "lib/libsndfile.so"), data)
build_meta.build_wheel(context["out"])

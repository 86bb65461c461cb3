"""Run grpcio's setup.py with batches.py in place of its own parallel compiler."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_text())
shutil.copyfile(
    Path(__file__).with_name("batches.py"), "src/python/grpcio/_parallel_compile_patch.py"
)
subprocess.run(
    [sys.executable, "setup.py", "--quiet", "bdist_wheel", "--dist-dir", context["out"]],
    env={**os.environ, "WHEELFORGE_CROSS": "1"},
    check=True,
)

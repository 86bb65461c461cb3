import json
import os
import shutil
from pathlib import Path

context = json.loads(Path(os.environ["WHEELFORGE_CONTEXT"]).read_text())
include = Path(context["out"] + context["install_prefix"], "include")
include.mkdir(parents=True)
shutil.copy(Path(context["source"], "base.h"), include)
shutil.copy(os.environ["WHEELFORGE_CONTEXT"], include / "context.json")

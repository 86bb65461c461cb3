"""Print, as a CMake list, the sources that some operators need. Upstream's filelist.json says."""

import json
import sys
from pathlib import Path

VARIANTS = ("common", "estate64", "fp32", "qasymm8", "qasymm8_signed", "nchw", "nhwc")

source, wanted = Path(sys.argv[1]), sys.argv[2:]
listed = json.loads((source / "filelist.json").read_bytes())
files = {*listed["common"], *listed["cpu"]["common"]}
files.update(listed["scheduler"]["single"], listed["scheduler"]["threads"])
for name in wanted:  # which grows by each operator's dependencies
    operator = listed["cpu"]["operators"][name]
    wanted += [other for other in operator.get("deps", ()) if other not in wanted]
    neon = operator["files"].get("neon", {})
    files.update(operator["files"]["common"], *(neon.get(variant, ()) for variant in VARIANTS))
print(";".join(str(source / file) for file in sorted(files)), end="")

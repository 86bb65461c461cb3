"""Bundles programs from the index that no recipe was written for, and has each do some work.

usage: python ci/programs/check.py [PROGRAM]... [-- OPTION of bundle...]

Each program's work is its function in work.py. Without names, every program is checked.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = {
    "datasette": "datasette",
    "esptool": "esptool",
    "glances": "glances",
    "httpie": "httpie",
    "magic_wormhole": "magic-wormhole",
    "meshtastic": "meshtastic",
    "pdfplumber": "pdfplumber",
    "scrapy": "scrapy",
    "streamlink": "streamlink",
    "yt_dlp": "yt-dlp[default]",
}


def works(program: str, options: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        listing, script = Path(folder, "requirements.txt"), Path(folder, "run.py")
        listing.write_text(PROGRAMS[program])
        script.write_text(f"import work\nwork.{program}()\n")
        inputs = ["-r", listing, "--script", script, "--data", Path(__file__).with_name("work.py")]
        target = ["--abi", "arm64-v8a", "--require-test", "--out", f"dist/{program}"]
        return not subprocess.run(["wheelforge", "bundle", *inputs, *target, *options]).returncode


def main(arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    programs = arguments[:end] or list(PROGRAMS)
    if not set(programs) <= set(PROGRAMS):
        sys.exit(f"{__doc__}\nThe programs are {', '.join(PROGRAMS)}.")
    results = {program: works(program, arguments[end + 1 :]) for program in programs}
    for program, result in results.items():
        print(f"{program}: {'works' if result else 'failed'}")
    return int(not all(results.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

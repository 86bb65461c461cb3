"""Counts the packages that an app can use on a target.

usage: python ci/generic/score.py ABI [--list FILE] [--only NAME,...] [OPTION of build]...

One that has a function in answers.py is bundled as an app's only requirement, and that function
runs in the bundle. Any other is built by its recipe, whose smoke test runs. Results are kept in
score-ABI.json, so a second run tries only what has not worked yet. Delete it to start afresh.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import answers
from packaging.requirements import Requirement

from wheelforge.catalog.recipes import Catalog

TARGET_SHARE = 60 / 70
WORKING = {
    "recipe": "built by its recipe",
    "generic": "built without a recipe",
    "prebuilt": "its published wheel",
    "pure": "its published wheel in pure Python",
}


class PackageError(Exception):
    pass


def wheelforge(*arguments: str) -> dict:
    result = subprocess.run(["wheelforge", *arguments, "--json"], capture_output=True, text=True)
    if result.returncode:
        raise PackageError(result.stderr[max(result.stderr.find("error: "), 0) :].strip())
    return json.loads(result.stdout)


def origin_of(requirement: str, options: list[str]) -> str:
    """Where the package came from, once it has given the right answer."""
    name = Requirement(requirement).name
    if check := getattr(answers, name.replace("-", "_"), None):
        with tempfile.TemporaryDirectory() as folder:
            listing, script = Path(folder, "requirements.txt"), Path(folder, "check.py")
            listing.write_text(requirement)
            script.write_text(f"import answers\nanswers.{check.__name__}()\n")
            run = ["--script", str(script), "--data", answers.__file__]
            (made,) = wheelforge("bundle", "-r", str(listing), *run, *options)["bundles"]
        if made["test"] != "passed":
            raise PackageError("the bundle was not run")
    elif recipe := Catalog(_catalogs(options)).find(name):
        made = wheelforge("build", requirement, "--deps", "--require-test", *options)
        if any("." not in module for module in recipe.file.test.exempt):
            raise PackageError("it builds and loads, but can compute only inside an app")
    else:
        raise PackageError("it has neither a recipe nor a function in answers.py")
    return next(each["origin"] for each in made["packages"] if each["name"] == name)


def _read(file: Path) -> dict[str, str]:
    return json.loads(file.read_text()) if file.exists() else {}


def _catalogs(options: list[str]) -> list[Path]:
    return [Path(options[n + 1]) for n, option in enumerate(options) if option == "--catalog"]


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("abi")
    parser.add_argument("--list", type=Path, default=Path(__file__).with_name("packages.txt"))
    parser.add_argument("--only", type=lambda text: text.split(","))
    chosen, options = parser.parse_known_args()
    lines = (line.partition("#")[0].strip() for line in chosen.list.read_text().splitlines())
    requirements = list(filter(None, lines))
    file = Path(f"score-{chosen.abi}.json")
    results = _read(file)

    for requirement in requirements:
        is_wanted = not chosen.only or Requirement(requirement).name in chosen.only
        if is_wanted and results.get(requirement) not in WORKING:
            try:
                result = origin_of(requirement, ["--abi", chosen.abi, *options])
            except PackageError as error:
                result = str(error)
            # Another run may be at work on other packages.
            results = {**_read(file), requirement: result}
            file.with_suffix(".new").write_text(json.dumps(results, indent=1))
            file.with_suffix(".new").replace(file)
        if is_wanted:
            result = results[requirement]
            print(f"{requirement}: {WORKING.get(result, result)}", flush=True)

    counts = Counter(
        WORKING.get(results[each], "failed") if each in results else "not tried"
        for each in requirements
    )
    working = sum(counts[way] for way in WORKING.values())
    print(f"{working} of {len(requirements)} work on {chosen.abi}")
    for way, count in counts.most_common():
        print(f"{count:4}  {way}")
    return int(working < TARGET_SHARE * len(requirements))


if __name__ == "__main__":
    sys.exit(main())

"""Write the README's tables of recipes from their verified records.

With --check, write nothing, and exit with 1 if the README differs from the records.
"""

import argparse
import difflib
import sys
from pathlib import Path

from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.verified import VerifiedRecord
from wheelforge.core.sizes import format_size
from wheelforge.core.targets import DEFAULT_PYTHON
from wheelforge.tools.listing import ListedRecipe, list_recipe

CHECKOUT = Path(__file__).parents[1]
START, END = "<!-- Written by ci/readme_table.py. -->\n", "<!-- End of the written part. -->\n"
COLUMNS = ("arm64-v8a", "linux-aarch64")
SMALL = 1_000_000  # bytes

Shown = dict[str, tuple[VerifiedRecord, bool]]


def shown_records(listed: ListedRecipe) -> Shown:
    """For each ABI, the record of the default build, and whether it still holds."""
    default = next(it for it in listed.versions if it.version == listed.recipe.default_version)
    judged = [*((it, False) for it, _ in default.earlier), *((it, True) for it in default.current)]
    return {
        record.abi: (record, holds)
        for record, holds in judged
        if not record.variant and record.python == DEFAULT_PYTHON
    }


def row(name: str, records: Shown) -> str:
    def cell(abi: str, text: str) -> str:
        return text if records[abi][1] else f"*{text} (out of date)*"

    sizes = (
        cell(abi, format_size(records[abi][0].size or 0)) if abi in records else "no record"
        for abi in COLUMNS
    )
    others = ", ".join(cell(abi, f"`{abi}`") for abi in sorted(records) if abi not in COLUMNS)
    return f"| {' | '.join((name, *sizes, others))} |\n"


def tables(catalogue: Path) -> str:
    catalog = Catalog([catalogue])
    large, small, unrecorded = [], [], []
    for recipe in map(catalog.get, catalog.recipe_names([catalogue])):
        if recipe.file.package.kind == "wheel":
            name = f"{recipe.name} {recipe.default_version}"
            if records := shown_records(list_recipe(recipe, catalog)):
                is_small = all((record.size or 0) < SMALL for record, _ in records.values())
                (small if is_small else large).append(row(name, records))
            else:
                unrecorded.append(name)
    head = f"| Recipe | `{'` | `'.join(COLUMNS)}` | Also passed on |\n|---|---|---|---|\n"
    parts = [head + "".join(large)]
    if small:
        summary = f"<summary>{len(small)} more, each under {format_size(SMALL)}</summary>"
        parts.append(f"<details>\n{summary}\n\n{head}{''.join(small)}\n</details>\n")
    if unrecorded:
        parts.append(
            f"These have no record with their default features: {', '.join(unrecorded)}.\n"
        )
    return "\n".join(["", *parts, ""])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--readme", type=Path, default=CHECKOUT / "README.md")
    parser.add_argument("--catalog", type=Path, default=CHECKOUT / "recipes")
    arguments = parser.parse_args()
    old = arguments.readme.read_text(encoding="utf-8")
    before, _, rest = old.partition(START)
    _, end, after = rest.partition(END)
    if not end:
        parser.error(f"{arguments.readme} needs the lines {START.strip()} and {END.strip()}")
    new = before + START + tables(arguments.catalog) + END + after
    if not arguments.check:
        arguments.readme.write_text(new, encoding="utf-8")
    elif new != old:
        lines = difflib.unified_diff(old.split("\n"), new.split("\n"), "README", "records", n=0)
        print(*(line.rstrip() for line in lines), "Run `python ci/readme_table.py`.", sep="\n")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

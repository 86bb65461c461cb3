"""The parts of wheelforge's own code that shape a wheel, hashed for the keys."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wheelforge.core.hashing import hash_file, hash_value

PACKAGE = Path(__file__).parents[1]
_COMPILING = (
    *("buildenv", "drivers", "execute/compile.py", "sources/trees.py", "formats/archive.py"),
    *("catalog/substitution.py", "core/targets.py", "system/snapshots.py", "system/git.py"),
)
_FINISHING = (
    *("finish", "formats", "audit"),
    *("execute/finish.py", "execute/components.py", "execute/crates.py", "execute/repair.py"),
)


@dataclass(frozen=True)
class OwnCode:
    compiling: str = ""
    finishing: str = ""


def hash_own_code(package: Path = PACKAGE) -> OwnCode:
    def digest(parts: tuple[str, ...]) -> str:
        places = [package / part for part in parts]
        files = (file for at in places for file in (at.rglob("*.*") if at.is_dir() else [at]))
        sources = (file for file in files if "__pycache__" not in file.parts)
        return hash_value(
            {each.relative_to(package).as_posix(): hash_file(each) for each in sources}
        )

    return OwnCode(digest(_COMPILING), digest(_FINISHING))

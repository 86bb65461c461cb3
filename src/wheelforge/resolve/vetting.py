"""Decides whether a published wheel may be used."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wheelforge import __version__
from wheelforge.formats.wheel_name import BadWheelError
from wheelforge.sources.lookups import Lookup
from wheelforge.store.store import Store


@dataclass(frozen=True)
class Vetted:
    sha256: str
    size: int
    objection: str  # why it must not be used, if so


def vet(path: Path, sha256: str, store: Store) -> Vetted:
    verdict = Lookup(store, "vetted", sha256, path.name, __version__)
    facts = verdict.recall() or verdict.remember({"objection": _objection(path)})
    return Vetted(sha256, path.stat().st_size, facts["objection"])


def _objection(path: Path) -> str:
    from wheelforge.formats.elf import is_elf
    from wheelforge.formats.wheel import WheelFile

    try:
        with WheelFile(path) as wheel:
            names = [name for name in wheel.members if ".dist-info/" not in name]
            native = any(is_elf(wheel.head(name, 4)) for name in names if name[-3:] != ".py")
            leads_on = wheel.metadata and wheel.metadata["Requires-Dist"]
            if not leads_on and not any(wheel.head(name, 1) for name in names):
                return "is an empty placeholder"
            if wheel.metadata and wheel.filename.platform == "any" and not native:
                return ""  # with no machine code, there is nothing for the audit to judge
    except BadWheelError as error:
        return f"cannot be read ({error.message.rstrip('.')})"
    from wheelforge.audit import audit_wheel

    codes = sorted({finding.code for finding in audit_wheel(path).errors})
    return f"fails the audit ({', '.join(codes)})" if codes else ""

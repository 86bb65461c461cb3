"""The catalogue of codes, from rules.toml."""

from __future__ import annotations

import functools
import tomllib
from dataclasses import dataclass
from pathlib import Path

from wheelforge.core.errors import InputError, suggest
from wheelforge.core.findings import Severity


@dataclass(frozen=True)
class Rule:
    code: str
    severity: Severity  # the usual one; the explanation says when it is another
    title: str
    why: str
    remedy: str
    app_remedy: str = ""  # where the fault is in an app, which has no tag and cannot be repaired


@functools.cache
def all_rules() -> dict[str, Rule]:
    catalogue = tomllib.loads(Path(__file__).with_name("rules.toml").read_text(encoding="utf-8"))
    return {code: Rule(code, **fields) for code, fields in catalogue["rules"].items()}


def find_rule(code: str) -> Rule:
    rules = all_rules()
    spelled = code.strip().lower().replace("_", "-")
    if spelled in rules:
        return rules[spelled]
    containing = [known for known in rules if spelled and spelled in known]
    nearest = suggest(spelled, rules)
    if containing and not nearest.startswith("Did you mean"):
        nearest = f"Did you mean '{containing[0]}'?"
    hint = f"{nearest} " if nearest.startswith("Did you mean") else ""
    raise InputError(
        f"Unknown audit code '{code}'.", f"{hint}`wheelforge audit --codes` lists them all."
    )

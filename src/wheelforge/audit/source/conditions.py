"""Answers, for the target, the questions that code asks before it imports or loads something."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import IntEnum
from typing import Any

from wheelforge.audit.platforms import Platform

# In a module's, function's or variable's name, these mark code that is meant for another system.
OTHER_SYSTEM = re.compile(
    r"win(32|64|dows|api)|(?<![a-z])(win|nt|mac|ios|aix)(?![a-z])|darwin|macos|osx|cocoa|quartz"
    r"|bsd|sunos|solaris|cygwin|msvc|mingw|emscripten",
    re.IGNORECASE,
)
_FLAG = re.compile(r"(^|_)(is|has|have|use|with|on|no)_|posix|linux|unix|android", re.IGNORECASE)
_COMPARISONS: Mapping[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, within: item in within,
    ast.NotIn: lambda item, within: item not in within,
}
_LONGEST_VALUE = 200
_STRING_METHODS = ("startswith", "endswith", "lower", "upper", "find")


class Certainty(IntEnum):
    """How surely a statement runs on the target, with nothing to catch its failure."""

    NEVER = 0
    OPTIONAL = 1  # it is guarded, or depends on something that cannot be known
    LIKELY = 2  # once the module is imported or the function called, or as a last resort
    ALWAYS = 3


class _UnknownError(Exception):
    pass


def facts_of(platform: Platform | None, minor: int | None) -> dict[str, object]:
    """The values of the expressions that tell one system from another. No platform means Linux."""
    # Before 3.13, Python on Android called itself Linux.
    android = platform is not None and platform.android and (minor or 13) >= 13
    system = "Android" if android else "Linux"
    facts: dict[str, object] = {
        "sys.platform": system.lower(),
        "platform.system()": system,
        "system()": system,
        "os.name": "posix",
        "__name__": "",
        "TYPE_CHECKING": False,
        "typing.TYPE_CHECKING": False,
        "sys.version_info.major": 3,
    }
    if minor:
        facts |= {"sys.version_info": (3, minor, 0), "sys.version_info.minor": minor}
    if platform:
        facts["platform.machine()"] = platform.machine
    return facts


class Conditions:
    def __init__(self, facts: Mapping[str, object]) -> None:
        self._given, self._facts = facts, dict(facts)
        self._assigned: set[str] = set()

    def assign(self, name: str, value: ast.expr) -> None:
        """Follow `WINDOWS = os.name == "nt"`. A name that is set twice is no longer known."""
        self._facts.pop(name, None)
        if name not in self._assigned and not isinstance(value, ast.Constant):
            with suppress(_UnknownError):
                known = self._value(value)
                if len(repr(known)) < _LONGEST_VALUE:  # tuples of tuples could double for ever
                    self._facts[name] = known
        self._assigned.add(name)

    def alias(self, name: str, original: str) -> None:
        """Follow `from sys import platform`, and `import os as _os`."""
        for fact, value in self._given.items():
            if fact == original or fact.startswith((f"{original}.", f"{original}(")):
                self._facts[name + fact.removeprefix(original)] = value

    def branches(self, test: ast.expr) -> tuple[Certainty, Certainty]:
        """How surely the code runs that follows `if test`, and that which follows its `else`."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self.branches(test.operand)[::-1]
        if isinstance(test, ast.BoolOp):
            true, false = zip(*map(self.branches, test.values), strict=True)
            return (
                (min(true), max(false)) if isinstance(test.op, ast.And) else (max(true), min(false))
            )
        try:
            holds = self._value(test)
        except _UnknownError:
            return _guess(test)
        return (Certainty.ALWAYS, Certainty.NEVER) if holds else (Certainty.NEVER, Certainty.ALWAYS)

    def _value(self, node: ast.expr | None) -> Any:
        try:
            return self._evaluate(node)
        except (TypeError, ValueError, LookupError):
            raise _UnknownError from None

    def _evaluate(self, node: ast.expr | None) -> Any:
        value = self._evaluate
        match node:
            case None:
                return None
            case ast.Constant():
                return node.value
            case ast.Tuple() | ast.List() | ast.Set():
                return tuple(map(value, node.elts))
            case ast.Compare(ops=[op], comparators=[right]):
                return _COMPARISONS[type(op)](value(node.left), value(right))
            case ast.Subscript(slice=ast.Slice(lower=lower, upper=upper, step=None)):
                return value(node.value)[value(lower) : value(upper)]
            case ast.Subscript():
                return value(node.value)[value(node.slice)]
            case ast.Call(func=ast.Attribute(value=text, attr=method)) if method in _STRING_METHODS:
                return getattr(str, method)(value(text), *map(value, node.args))
            case ast.Call(args=[]):
                return self._facts[f"{dotted(node.func)}()"]
            case ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
                known = {Certainty.ALWAYS: True, Certainty.NEVER: False}
                return known[self.branches(node)[0]]
        return self._facts[dotted(node)]


def dotted(node: ast.expr) -> str:
    """`a.b.c` as text, with nothing for a part that is not a name."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id if isinstance(node, ast.Name) else "", *reversed(parts)])


def _guess(test: ast.expr) -> tuple[Certainty, Certainty]:
    """A variable that holds a library or its path is empty until the last resort is tried."""
    match test:
        case ast.Compare(ops=[ast.Is() | ast.Eq()], comparators=[ast.Constant(value=None)]):
            return Certainty.LIKELY, Certainty.OPTIONAL
        case ast.Compare(ops=[ast.IsNot() | ast.NotEq()], comparators=[ast.Constant(value=None)]):
            return Certainty.OPTIONAL, Certainty.LIKELY
        case ast.Name() | ast.Attribute():
            name = dotted(test)
            if not _FLAG.search(name) and not OTHER_SYSTEM.search(name):
                return Certainty.OPTIONAL, Certainty.LIKELY
    return Certainty.OPTIONAL, Certainty.OPTIONAL

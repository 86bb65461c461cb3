"""Finds the libraries that a module opens by name, with ctypes or cffi."""

from __future__ import annotations

import ast
import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelforge.audit.contents import LIBRARY_NAME
from wheelforge.audit.source.conditions import Certainty, dotted
from wheelforge.audit.source.outline import RESULT, Outline, Site

_OPENERS = ("CDLL", "PyDLL", "LoadLibrary", "dlopen")
_MENTIONS_OPENER = re.compile(rb"DLL\b|LoadLibrary|dlopen")
_JOINS = ("join", "joinpath", "with_name")
_PASSES_ON = ("str", "fspath", "abspath", "realpath", "Path", "list", "tuple", "sorted", "filter")
_SEARCH_NAME = re.compile(r"[\w+.-]+(?<!\.dll)(?<!\.dylib)")
_MOST_NAMES = 64
_MOST_STEPS = 20_000  # for one module
_MOST_DEPTH = 50


class LibraryName(NamedTuple):
    text: str
    searched: bool = False  # by find_library, which takes "z" for libz.so.1

    @property
    def file(self) -> str:
        return f"lib{self.text}.so" if self.searched else posixpath.basename(self.text)

    @property
    def is_plausible(self) -> bool:
        """Whether it is spelled out, and could be an ELF library's."""
        if self.searched:
            return bool(_SEARCH_NAME.fullmatch(self.text))
        return "\0" not in self.file and bool(LIBRARY_NAME.search(self.text))


UNKNOWN = LibraryName("\0")


class Load(NamedTuple):
    names: list[LibraryName]  # any one of them will do
    site: Site
    complete: bool  # no other name may be tried, that the source does not spell


def may_load(source: bytes) -> bool:
    """A quick test, so that few files are parsed."""
    if b"ctypes" not in source and b"dlopen(" not in source:
        return False
    return (
        b"find_library" in source
        or b"load_library" in source
        or (b".so" in source and bool(_MENTIONS_OPENER.search(source)))
    )


def loads_in(outline: Outline) -> list[Load]:
    """A search for a library whose result is opened elsewhere counts as an optional load."""
    evaluator = _Evaluator(outline)
    loads = [
        _load(outline, evaluator.names(call.args[0], site.scope), site)
        for opener in _OPENERS
        for call, site in outline.calls.get(opener, ())
        if call.args and site.certainty and opener not in outline.parameters
    ]
    opened = {name for load in loads for name in load.names}
    for searcher in ("find_library", "load_library"):
        for call, site in outline.calls.get(searcher, ()):
            names = evaluator.names(call, site.scope) if site.certainty else set()
            if searcher not in outline.parameters and not names & opened:
                opens = searcher == "load_library"
                loads.append(
                    _load(outline, names, site if opens else site.within(Certainty.OPTIONAL))
                )
    return [load for load in loads if load.names]


def _load(outline: Outline, found: set[LibraryName], site: Site) -> Load:
    # Code that tries several names, each under a guard, raises once they have all failed.
    if site.certainty == Certainty.OPTIONAL and outline.last_raise.get(site.scope, 0) > site.line:
        site = site._replace(certainty=Certainty.LIKELY)
    names = [name for name in found if name.is_plausible]
    return Load(
        sorted(names, key=lambda name: (len(name.file), name)),
        site,
        complete=not any("\0" in name.file for name in found),
    )


class _Evaluator:
    """Every string that an expression may stand for, whatever the order of the statements."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._open: set[tuple[str, str]] = set()
        self._steps = self._depth = 0

    def names(self, node: ast.expr, scope: str) -> set[LibraryName]:
        if self._steps > _MOST_STEPS or self._depth > _MOST_DEPTH:
            return {UNKNOWN}
        self._depth += 1
        found = self._evaluate(node, scope)
        self._depth, self._steps = self._depth - 1, self._steps + 1 + len(found)
        return found

    def _evaluate(self, node: ast.expr, scope: str) -> set[LibraryName]:
        match node:
            case ast.Constant():
                return {LibraryName(node.value[:300])} if isinstance(node.value, str) else set()
            case ast.Name() | ast.Attribute():
                return self._variable(scope, dotted(node))
            case ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Set(elts=parts):
                return self._any(parts, scope)
            case ast.BoolOp(values=parts) | ast.Dict(values=parts):
                return self._any(parts, scope)
            case ast.Subscript(value=ast.Attribute(attr="environ")):
                return set()
            case ast.Starred(value=part) | ast.Subscript(value=part) | ast.NamedExpr(value=part):
                return self.names(part, scope)
            case ast.FormattedValue(value=part) | ast.BinOp(op=ast.Div(), right=part):
                return self.names(part, scope)
            case ast.GeneratorExp(elt=part) | ast.ListComp(elt=part):
                return self.names(part, scope)
            case ast.IfExp():
                taken = self._outline.conditions.branches(node.test)
                return self._any(itertools.compress((node.body, node.orelse), taken), scope)
            case ast.JoinedStr():
                return self._joined(node.values, scope)
            case ast.BinOp(op=ast.Add()):
                return self._joined((node.left, node.right), scope)
            case ast.Call():
                return self._call(node, scope)
        return {UNKNOWN}

    def _any(self, parts: Iterable[ast.expr], scope: str) -> set[LibraryName]:
        return {name for part in parts for name in self.names(part, scope)}

    def _joined(self, parts: Iterable[ast.expr], scope: str) -> set[LibraryName]:
        choices = itertools.product(
            *(sorted(self.names(part, scope)) or [UNKNOWN] for part in parts)
        )
        return {
            LibraryName("".join(name.text for name in names)[-300:])
            for names in itertools.islice(choices, _MOST_NAMES)
        }

    def _call(self, call: ast.Call, scope: str) -> set[LibraryName]:
        callee = self._outline.callee(call)
        if callee in self._outline.parameters:
            return self._variable(callee, RESULT)
        if callee == "find_library" and call.args:
            names = self.names(call.args[0], scope)
            return {name._replace(searched=True) for name in names}
        if callee == "load_library" and dotted(call.func).endswith("ctypeslib.load_library"):
            names = self._any(call.args[:1], scope)
            return {LibraryName(n.text if "." in n.text else f"{n.text}.so") for n in names}
        if callee in ("get", "getenv") and ("env" in dotted(call.func)):
            return self._any(call.args[1:], scope)  # an app sets no variables, so the default holds
        if callee in _JOINS or callee in _PASSES_ON:
            return self._any(call.args[-1:], scope)
        return {UNKNOWN}

    def _variable(self, scope: str, name: str) -> set[LibraryName]:
        outline = self._outline
        local = (scope, name) in outline.values or {name, f"*{name}"} & {
            *outline.parameters.get(scope, ())
        }
        key = (scope if local else "", name)
        if key in self._open:
            return set()
        self._open.add(key)
        sources = [(value, key[0]) for value in outline.values.get(key, ())]
        sources += self._arguments(*key)
        found = {each for value, where in sources for each in self.names(value, where)}
        self._open.remove(key)
        return found if sources else {UNKNOWN}

    def _arguments(self, function: str, parameter: str) -> Iterator[tuple[ast.expr, str]]:
        """What the module's own calls pass for a parameter, each with the caller's scope."""
        parameters = self._outline.parameters.get(function, [])
        for call, site in self._outline.calls.get(function, ()):
            passed = [keyword.value for keyword in call.keywords if keyword.arg == parameter]
            if parameter in parameters:
                passed += call.args[parameters.index(parameter) :][:1]
            elif f"*{parameter}" in parameters:
                passed += call.args[len(parameters) - 1 :]
            yield from ((value, site.scope) for value in passed if site.certainty)

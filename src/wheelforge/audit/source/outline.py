"""A module's imports, calls and assignments, each with how surely it runs on the target."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelforge.audit.source.conditions import Certainty, Conditions, dotted
from wheelforge.system.python_syntax import parse_module

RESULT = "return"  # the name under which a function's results are kept; no variable has it
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Site(NamedTuple):
    scope: str  # the function's name (its class's, for __init__), or nothing at the top level
    certainty: Certainty
    line: int = 0

    def within(self, certainty: Certainty) -> Site:
        return self._replace(certainty=min(self.certainty, certainty))


class Outline:
    """Raises SyntaxError, ValueError, RecursionError or MemoryError for what cannot be parsed."""

    def __init__(self, source: bytes, package: str, facts: Mapping[str, object]) -> None:
        self.imports: list[tuple[str, Site]] = []  # `from a import b` gives a.b
        self.calls: dict[str, list[tuple[ast.Call, Site]]] = {}  # by the callee's own name
        self.values: dict[tuple[str, str], list[ast.expr]] = {}  # by scope and variable
        self.parameters: dict[str, list[str]] = {}  # by function; `*rest` keeps its star
        self.last_raise: dict[str, int] = {}  # its line, by scope
        self.conditions = Conditions(facts)
        self._package = package
        self._imported: dict[str, str] = {}
        self._globals: set[str] = set()
        with warnings.catch_warnings(action="ignore"):  # the package's bad escapes are not news
            tree = parse_module(source)
        self._block(tree.body, Site("", Certainty.ALWAYS))

    def imported(self, name: str) -> str:
        """The full name of what was imported as `name`, or of an attribute of that."""
        first, dot, rest = name.partition(".")
        return self._imported[first] + dot + rest if first in self._imported else ""

    def callee(self, call: ast.Call) -> str:
        written = dotted(call.func)
        return (self.imported(written) or written).rpartition(".")[2]

    def _block(self, body: Sequence[ast.stmt], site: Site, owner: str = "") -> None:
        for node in body:
            site = site._replace(line=node.lineno)
            if isinstance(node, ast.If):
                site = self._if(node, site)
            elif isinstance(node, ast.Try | ast.TryStar):
                site = self._try(node, site)
            elif isinstance(node, _FUNCTIONS):
                self._function(node, site, owner)
            elif isinstance(node, ast.ClassDef):
                self._block(node.body, site, node.name)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._import(node, site)
            else:
                self._other(node, site)

    def _if(self, node: ast.If, site: Site) -> Site:
        self._expression(node.test, site)
        true, false = self.conditions.branches(node.test)
        self._block(node.body, site.within(true))
        self._block(node.orelse, site.within(false))
        # What follows an early exit is the other branch. After a raise, it is the only way on.
        for body, other in ((node.body, false), (node.orelse, true)):
            leaves = isinstance(body[-1], ast.Return | ast.Continue) if body else False
            if leaves or (body and isinstance(body[-1], ast.Raise) and not other):
                site = site.within(other)
        return site

    def _try(self, node: ast.Try | ast.TryStar, site: Site) -> Site:
        caught = any(not _may_raise(handler.body) for handler in node.handlers)
        inside = Certainty.OPTIONAL if caught else Certainty.ALWAYS
        if not caught and any(not isinstance(h.body[-1], ast.Raise) for h in node.handlers):
            inside = Certainty.LIKELY
        self._block(node.body, site.within(inside))
        for handler in node.handlers:
            # After a library would not load, the handler's own attempt is the last resort.
            retries = "OSError" in ast.dump(handler.type) if handler.type else False
            self._block(
                handler.body, site.within(Certainty.LIKELY if retries else Certainty.OPTIONAL)
            )
        self._block(node.orelse, site.within(inside))
        self._block(node.finalbody, site)
        leaves = any(isinstance(part.body[-1], ast.Return) for part in node.handlers)
        return site.within(Certainty.OPTIONAL) if leaves else site

    def _function(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef, site: Site, owner: str
    ) -> None:
        name = owner if owner and node.name in ("__init__", "__new__") else node.name
        arguments = node.args
        plain = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
        inside = site._replace(scope=name)
        for parameter, default in zip(reversed(plain), reversed(arguments.defaults), strict=False):
            self._bind(parameter, default, inside)
        rest = [f"*{arguments.vararg.arg}"] if arguments.vararg else []
        self.parameters[name] = [p for p in plain if p not in ("self", "cls")] + rest
        self._block(node.body, inside)

    def _import(self, node: ast.Import | ast.ImportFrom, site: Site) -> None:
        parts = []
        if isinstance(node, ast.ImportFrom):
            parents = self._package.split(".")
            parts = parents[: len(parents) + 1 - node.level] if node.level else []
            parts += [node.module] if node.module else []
        for alias in node.names:
            name = ".".join([*parts, alias.name])
            self.imports.append((name, site))
            self.conditions.alias(alias.asname or alias.name, name)
            self._imported[alias.asname or alias.name] = name

    def _other(self, node: ast.stmt, site: Site) -> None:
        inside = site
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(target, value, site)
            case ast.AnnAssign(value=ast.expr() as value) | ast.AugAssign(value=value):
                self._assign(node.target, value, site)
            case ast.For():
                self._bind(dotted(node.target), node.iter, site)
            case ast.Return(value=ast.expr() as value):
                self._bind(RESULT, value, site)
            case ast.Raise() if site.certainty:
                self.last_raise[site.scope] = node.lineno
            case ast.Global():
                self._globals.update(node.names)
            case ast.With() if any("'suppress'" in ast.dump(item) for item in node.items):
                inside = site.within(Certainty.OPTIONAL)
            case ast.While():
                inside = site.within(self.conditions.branches(node.test)[0])
            case ast.Match():
                for case in node.cases:
                    self._block(case.body, site.within(Certainty.OPTIONAL))
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                self._block([child], inside)
            elif isinstance(child, ast.expr | ast.withitem):
                self._expression(child, site)

    def _assign(self, target: ast.expr, value: ast.expr, site: Site) -> None:
        if site.certainty:
            self.conditions.assign(dotted(target), value)
        self._bind(dotted(target), value, site)

    def _bind(self, name: str, value: ast.expr, site: Site) -> None:
        if site.certainty:
            shared = "." in name or name in self._globals
            self.values.setdefault(("" if shared else site.scope, name), []).append(value)

    def _expression(self, node: ast.AST, site: Site) -> None:
        match node:
            case ast.Name() | ast.Constant():
                return
            case ast.IfExp():
                true, false = self.conditions.branches(node.test)
                self._expression(node.body, site.within(true))
                self._expression(node.orelse, site.within(false))
                return
            case ast.BoolOp(op=ast.And(), values=[first, *others]):
                self._expression(first, site)
                site = site.within(self.conditions.branches(first)[0])
                for other in others:
                    self._expression(other, site)
                return
            case ast.Lambda():
                site = site.within(Certainty.OPTIONAL)
            case ast.Yield(value=ast.expr() as value) | ast.YieldFrom(value=value):
                self._bind(RESULT, value, site)
            case ast.NamedExpr():
                self._bind(node.target.id, node.value, site)
            case ast.comprehension():
                self._bind(dotted(node.target), node.iter, site)
            case ast.Call():
                self._call(node, site)
        for child in ast.iter_child_nodes(node):
            self._expression(child, site)

    def _call(self, node: ast.Call, site: Site) -> None:
        name, site = self.callee(node), site._replace(line=node.lineno)
        self.calls.setdefault(name, []).append((node, site))
        match node:
            case ast.Call(
                func=ast.Attribute(value=target, attr="append" | "extend" | "insert"),
                args=[*_, item],
            ):
                self._bind(dotted(target), item, site)
            case ast.Call(args=[ast.Constant(value=str(module))]) if name in (
                "import_module",
                "__import__",
            ):
                self.imports.append((module, site))


def _may_raise(body: Sequence[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Raise) for node in _statements(body))


def _statements(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """Those that run with `body`: a stand-in function that raises when called does not."""
    for node in body:
        if not isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.expr)):
            yield node
            yield from _statements(list(ast.iter_child_nodes(node)))

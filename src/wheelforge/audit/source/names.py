"""Works out which library names an expression may stand for, across a package's modules."""

from __future__ import annotations

import ast
import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelforge.audit.contents import LIBRARY_NAME
from wheelforge.audit.source.conditions import Certainty, dotted
from wheelforge.audit.source.modules import Modules
from wheelforge.audit.source.outline import RESULT, Outline

_SEARCH_NAME = re.compile(r"[\w+.-]+(?<!\.dll)(?<!\.dylib)")
_PLACEHOLDER = re.compile(r"%s|\{0?\}")
# Of a path, only the file's name matters, and that is in the last argument of each of these.
_PASS_ON = (
    *("join", "joinpath", "with_name", "str", "fspath", "abspath", "realpath", "Path"),
    *("list", "tuple", "sorted", "filter"),
)
_MOST_NAMES = 64
_MOST_STEPS = 20_000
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


class Scope(NamedTuple):
    module: str
    outline: Outline
    function: str  # or nothing, at the top level


class Evaluator:
    """Finds every string that an expression may stand for, whatever the order of the statements."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._open: set[tuple[Scope, str]] = set()
        self.steps = self._depth = 0

    def names(self, node: ast.expr, scope: Scope) -> set[LibraryName]:
        if self.steps > _MOST_STEPS or self._depth > _MOST_DEPTH:
            return {UNKNOWN}
        self._depth += 1
        found = self._evaluate(node, scope)
        self._depth, self.steps = self._depth - 1, self.steps + 1 + len(found)
        return found

    def _evaluate(self, node: ast.expr, scope: Scope) -> set[LibraryName]:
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
                taken = scope.outline.conditions.branches(node.test)
                return self._any(itertools.compress((node.body, node.orelse), taken), scope)
            case ast.JoinedStr():
                return self._joined(node.values, scope)
            case ast.BinOp(op=ast.Add()):
                return self._joined((node.left, node.right), scope)
            case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod(), right=part):
                return self._filled(text, part, scope)
            case ast.Call(ast.Attribute(ast.Constant(value=str(text)), "format"), [part]):
                return self._filled(text, part, scope)
            case ast.Call():
                return self._call(node, scope)
        return {UNKNOWN}

    def _any(self, parts: Iterable[ast.expr], scope: Scope) -> set[LibraryName]:
        return {name for part in parts for name in self.names(part, scope)}

    def _joined(self, parts: Iterable[ast.expr], scope: Scope) -> set[LibraryName]:
        choices = (sorted(self.names(part, scope)) or [UNKNOWN] for part in parts)
        return {
            LibraryName("".join(name.text for name in names)[-300:])
            for names in itertools.islice(itertools.product(*choices), _MOST_NAMES)
        }

    def _filled(self, template: str, value: ast.expr, scope: Scope) -> set[LibraryName]:
        parts = [ast.Constant(text) for text in _PLACEHOLDER.split(template[:300])]
        return self._joined((parts[0], value, parts[1]), scope) if len(parts) == 2 else {UNKNOWN}

    def _call(self, call: ast.Call, scope: Scope) -> set[LibraryName]:
        callee, written = scope.outline.callee(call), dotted(call.func)
        home = scope if callee in scope.outline.parameters else self._home_of(scope, written)
        if home and callee in home.outline.parameters:
            return self._variable(home._replace(function=callee), RESULT)
        if callee == "find_library":
            return {name._replace(searched=True) for name in self._any(call.args[:1], scope)}
        if written.endswith("ctypeslib.load_library"):
            names = self._any(call.args[:1], scope)
            return {LibraryName(n.text if "." in n.text else f"{n.text}.so") for n in names}
        if callee in ("get", "getenv") and "env" in written:
            return self._any(call.args[1:], scope)  # an app sets no variables, so the default holds
        return self._any(call.args[-1:], scope) if callee in _PASS_ON else {UNKNOWN}

    def _variable(self, scope: Scope, name: str) -> set[LibraryName]:
        outline = scope.outline
        is_parameter = not {name, f"*{name}"}.isdisjoint(outline.parameters.get(scope.function, ()))
        if not is_parameter and (scope.function, name) not in outline.values:
            scope = scope._replace(function="")
        if (scope, name) in self._open:
            return set()
        sources = [(value, scope) for value in outline.values.get((scope.function, name), ())]
        if is_parameter:
            sources += self._arguments(scope, name)
        elif not sources and (home := self._home_of(scope, name)):
            sources = [(ast.Name(outline.imported(name).rpartition(".")[2]), home)]
        self._open.add((scope, name))
        found = {each for value, where in sources for each in self.names(value, where)}
        self._open.remove((scope, name))
        return found if sources else {UNKNOWN}

    def _home_of(self, scope: Scope, name: str) -> Scope | None:
        """The module of the same package that an imported name was taken from."""
        module = scope.outline.imported(name).rpartition(".")[0]
        ours = module in self._modules.paths and module.split(".")[0] == scope.module.split(".")[0]
        outline = self._modules.outline(module) if ours else None
        return Scope(module, outline, "") if outline else None

    def _arguments(self, scope: Scope, parameter: str) -> Iterator[tuple[ast.expr, Scope]]:
        """What the calls that are likely to be made pass for a parameter."""
        parameters = scope.outline.parameters[scope.function]
        for module, outline, call, site in self._modules.calls_to(scope.module, scope.function):
            self.steps += 1
            if self._modules.certainty(module, site) < Certainty.LIKELY:
                continue
            passed = [keyword.value for keyword in call.keywords if keyword.arg == parameter]
            if parameter in parameters:
                passed += call.args[parameters.index(parameter) :][:1]
            else:
                passed += call.args[len(parameters) - 1 :]
            yield from ((value, Scope(module, outline, site.scope)) for value in passed)

"""Loads a TOML file into a model, and says where it is wrong."""

from __future__ import annotations

import re
import tomllib
import typing
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pydantic
from pydantic_core import ErrorDetails

from wheelforge.core.errors import InputError, suggest
from wheelforge.core.findings import Finding
from wheelforge.system.text import read_text

KeyPath = Sequence[str | int]
Problem = tuple[KeyPath, str, str]  # where, what is wrong, the remedy
M = TypeVar("M", bound="Table")


class Table(pydantic.BaseModel):
    """A TOML table with kebab-case keys, of which none may be unknown."""

    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        defer_build=True,
        alias_generator=lambda name: name.rstrip("_").replace("_", "-"),
    )


def parse_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"The values in {path} nest too deeply.", "Flatten them.") from None
    except tomllib.TOMLDecodeError as error:
        at = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", str(error))
        line = int(at[1]) if at and at[1] else len(text.splitlines())
        message = str(error)[: at.start()] if at else str(error)
        remedy = "Correct the TOML syntax; strings need straight quotes."
        finding = Finding("toml-syntax", "error", str(path), f"{message}.", remedy, line)
        raise InputError(f"{path} is not valid TOML.", findings=[finding]) from error


def load_document(path: Path, model: type[M], *, under: Sequence[str] = ()) -> M:
    """Validate the file, or the table in it that `under` names."""
    data = parse_toml(path)
    for key in under:
        data = data[key]
    newest = max(typing.get_args(model.model_fields["schema_"].annotation))
    version = data.get("schema") if isinstance(data, dict) else None
    if isinstance(version, int) and version > newest:
        problem = f"schema {version} is newer than this wheelforge, which reads {newest}."
        raise invalid(path, [((*under, "schema"), problem, "Upgrade wheelforge.")])
    try:
        return model.model_validate(data)
    except pydantic.ValidationError as error:
        problems = [_explain(model, details) for details in error.errors()]
        located = [((*under, *keys), message, remedy) for keys, message, remedy in problems]
        raise invalid(path, located) from error


def invalid(path: Path, problems: Iterable[Problem]) -> InputError:
    lines = read_text(path).split("\n")
    findings = [
        Finding("invalid-value", "error", str(path), message, remedy, _line_of(lines, keys))
        for keys, message, remedy in problems
    ]
    return InputError(f"{path} is not valid.", findings=sorted(findings, key=lambda f: f.line or 0))


def _explain(model: type[Table], details: ErrorDetails) -> Problem:
    keys = tuple(key for key in details["loc"] if key != "[key]")
    dotted = ".".join(str(key) for key in keys if isinstance(key, str))
    given = details["input"]
    match details["type"]:
        case "extra_forbidden":
            return keys, f"Unknown key '{dotted}'.", suggest(str(keys[-1]), _keys(model, keys[:-1]))
        case "missing":
            return keys, f"'{dotted}' is missing.", "Add it."
        case "literal_error":
            choices = re.findall(r"'([^']*)'|(\d+)", details["ctx"]["expected"])
            remedy = suggest(str(given), ("".join(choice) for choice in choices))
            return keys, f"'{dotted}' cannot be {given!r}.", remedy
        case "value_error":
            cause = details["ctx"]["error"]
            message, remedy = (*cause.args, "")[:2]
            return keys, f"{dotted}: {message}" if dotted else message, remedy
    wanted = re.sub(r"valid dictionary.*", "table", details["msg"].replace("Input should", "must"))
    quoting = isinstance(given, int | float) and details["type"] == "string_type"
    return keys, f"'{dotted}' {wanted}, not {given!r}.", "Put it in quotes." if quoting else ""


def _keys(annotation: Any, path: KeyPath) -> list[str]:
    """The keys that the table at `path` may have."""
    if isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel):
        fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
        return _keys(fields[str(path[0])].annotation, path[1:]) if path else list(fields)
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) in (list, dict):
        return _keys(arguments[-1], path[1:])
    return _keys(arguments[0], path) if arguments else []


def _line_of(lines: list[str], keys: KeyPath) -> int:
    """The first line of the statement that defines as much of `keys` as the file has."""
    line, deepest, start = 1, 0, 1
    # No TOML library keeps positions, so parse ever longer beginnings of the file.
    for end in range(1, len(lines) + 1):
        try:
            depth = _depth(tomllib.loads("\n".join(lines[:end])), keys)
        except tomllib.TOMLDecodeError:
            continue
        if depth > deepest:
            line, deepest = start, depth
        start = end + 1
    return line


def _depth(value: Any, keys: KeyPath) -> int:
    for depth, key in enumerate(keys):
        try:
            value = value[key]
        except (LookupError, TypeError):
            return depth
    return len(keys)

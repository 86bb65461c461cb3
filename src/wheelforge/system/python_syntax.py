"""Parses Python source from any thread."""

from __future__ import annotations

import ast
import threading

# Python 3.11 counts the depth of all trees in one place, so a second thread causes a SystemError.
_ONE_AT_A_TIME = threading.Lock()


def parse_module(source: str | bytes) -> ast.Module:
    with _ONE_AT_A_TIME:
        return ast.parse(source)


def parse_literal(source: str) -> ast.Expression:
    with _ONE_AT_A_TIME:
        return ast.parse(source.lstrip(" \t"), mode="eval")

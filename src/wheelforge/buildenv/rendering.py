"""Renders a toolchain's templates into a work folder."""

from __future__ import annotations

import json
import shlex
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wheelforge.system.atomic import write_text


def _cmake_string(value: object) -> str:
    escaped = str(value).replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$")
    return f'"{escaped}"'


def _meson_string(value: object) -> str:
    escaped = str(value).replace("\\", "\\\\").replace("'", "\\'")
    return f"'{escaped}'"


class Renderer:
    def __init__(self, templates: Mapping[str, str], variables: Mapping[str, Any]) -> None:
        import jinja2

        self._environment = jinja2.Environment(
            loader=jinja2.DictLoader(templates),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._environment.globals.update(variables)
        self._environment.filters.update(
            sh=lambda value: shlex.quote(str(value)),
            toml=lambda value: json.dumps(str(value), ensure_ascii=False),
            pc=lambda value: str(value).replace(" ", "\\ "),
            cmake=_cmake_string,
            meson=_meson_string,
        )

    def text(self, template: str, **variables: object) -> str:
        return self._environment.get_template(template).render(variables)

    def table(self, template: str) -> dict[str, Any]:
        return tomllib.loads(self.text(template))

    def write(self, template: str, destination: Path, **variables: object) -> None:
        """Leave an unchanged file alone: a new time stamp makes a resumed build reconfigure."""
        text = self.text(template, **variables)
        if not destination.is_file() or destination.read_bytes() != text.encode():
            write_text(destination, text)
        if text.startswith("#!"):
            destination.chmod(0o755)

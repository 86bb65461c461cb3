"""Builds through cibuildwheel, for projects whose [tool.cibuildwheel] already covers Android."""

from __future__ import annotations

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from wheelforge.buildenv.uv import uv_settings
from wheelforge.catalog.documents import parse_toml
from wheelforge.drivers.context import BuildContext
from wheelforge.system.atomic import write_text

_LAUNCHER = Path(__file__).with_name("cibuildwheel_launcher.py")
# The finish, audit and test that every wheel gets take the place of these.
_LEFT_TO_US = ("repair-wheel-command", "audit-command", "test-command")
_SELECTORS = ("archs", "build", "enable", "skip")


def build_with_cibuildwheel(context: BuildContext) -> None:
    import tomlkit

    workspace, environment, target = context.workspace, context.environment, context.spec.target
    config, plan = workspace.toolchain / "cibuildwheel.toml", workspace.toolchain / "cibw.json"
    write_text(config, tomlkit.dumps({"tool": {"cibuildwheel": _configuration(context)}}))
    assert environment.target_python
    places = {
        "build_python": str(workspace.build_python.resolve()),
        "prefix": str(environment.target_python.prefix),
        "toolchain": str(workspace.saved_environ),
    }
    write_text(plan, json.dumps(places))
    pins = workspace.toolchain / "constraints.txt"
    write_text(pins, "\n".join([*environment.python.overrides, *environment.python.constraints]))
    env = {
        **uv_settings(environment.python.fetcher),
        "UV_VENV_SEED": "1",  # projects' own commands call pip
        "UV_CONSTRAINT": pins.as_uri(),
        "UV_FIND_LINKS": workspace.wheels.as_uri(),
        "PIP_FIND_LINKS": workspace.wheels.as_uri(),
        "CIBW_CACHE_PATH": str(workspace.build),
        "ANDROID_HOME": str(workspace.build),  # demanded, and unused with our toolchain
    }
    only = f"{target.python_tag}-android_{target.abi.tag_arch}"
    options = [f"--only={only}", f"--config-file={config}", f"--output-dir={workspace.out}"]
    context.run([sys.executable, "-P", _LAUNCHER, plan, *options, *context.arguments], env=env)


def _configuration(context: BuildContext) -> dict[str, Any]:
    """The project's own, and over it the recipe's."""
    pyproject = context.project / "pyproject.toml"
    tools = (parse_toml(pyproject) if pyproject.is_file() else {}).get("tool", {})
    own = {k: value for k, value in tools.get("cibuildwheel", {}).items() if k not in _SELECTORS}
    build = context.spec.body.build
    settings = {key: context.fill(values) for key, values in build.settings.items()}
    environ = {"ANDROID_API_LEVEL": context.variable("api")}
    environ |= {name: context.environment.environ[name] for name in build.env}
    ours = {
        "select": "*",
        "inherit": {"config-settings": "append", "environment": "append"},
        "config-settings": settings,
        "environment": " ".join(f"{name}={shlex.quote(text)}" for name, text in environ.items()),
        "build-frontend": "build[uv]",
        **dict.fromkeys(_LEFT_TO_US, ""),
    }
    return {**own, "overrides": [*own.get("overrides", []), ours]}

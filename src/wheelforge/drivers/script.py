"""Runs a recipe's own Python script, for packages with a build system of their own."""

from __future__ import annotations

import os
import re

from wheelforge.core.errors import InputError
from wheelforge.drivers.context import BuildContext
from wheelforge.system.process import CommandError


def build_with_script(context: BuildContext) -> None:
    workspace, script = context.workspace, context.spec.body.build.script
    if not script:
        raise InputError(
            f"The recipe of {context.spec.name} names no script for this build.",
            "Set build.script outside its [[when]] blocks.",
        )
    try:
        context.run([workspace.build_python, workspace.recipe / script, *context.arguments])
    except CommandError as error:
        said = dict(re.findall(r"(?m)^(error|remedy): (.*)", error.result.output))
        if error.result.status == os.EX_DATAERR and "error" in said:
            raise InputError(said["error"], said.get("remedy", "")) from None
        raise

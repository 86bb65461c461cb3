"""Works out the part of a system's toolchain that one build uses."""

from __future__ import annotations

from dataclasses import replace

from wheelforge.catalog.schema import Body, Package
from wheelforge.catalog.toolchains import Toolchain
from wheelforge.core.errors import UnsupportedError
from wheelforge.core.targets import Target
from wheelforge.plan.spec import ToolchainSpec


def target_toolchain(toolchain: Toolchain, target: Target, ndk_identity: str) -> ToolchainSpec:
    tools = toolchain.declared.abis[target.abi.name]
    emulator = tools.emulator.packages
    return ToolchainSpec(
        identity=tools.description if tools.compiler else ndk_identity,
        abi=tools,
        compiler=toolchain.conda_env(tools.compiler) if tools.compiler else None,
        tools=toolchain.conda_env(toolchain.common.tools),
        build_python=toolchain.conda_env(toolchain.common.python[target.python]),
        meson=toolchain.common.meson,
        emulator=toolchain.conda_env(emulator) if emulator else None,
        runtimes=tuple(toolchain.declared.runtimes),
        templates=toolchain.templates[target.abi.name],
    )


def build_toolchain(
    toolchain: Toolchain, target: Target, ndk_identity: str, package: Package, body: Body
) -> ToolchainSpec:
    spec, abi = target_toolchain(toolchain, target, ndk_identity), target.abi.name
    if package.kind == "library":
        # A change to how the target's Python is presented should not recompile libraries.
        kept = (name for name in spec.templates if not name.startswith("python"))
        spec = replace(spec, templates={name: spec.templates[name] for name in kept})
    for addon in toolchain.addons_for(body):
        if abi not in addon.declared.abis:
            raise UnsupportedError(
                f"{package.name} needs {addon.name.title()}, which is not set up for {abi}.",
                f"Choose one of {', '.join(addon.declared.abis)}.",
            )
        variables = spec.abi.variables | addon.declared.abis[abi].variables
        spec = replace(
            spec,
            abi=spec.abi.model_copy(update={"variables": variables}),
            templates={**spec.templates, **addon.templates},
        )
    return spec

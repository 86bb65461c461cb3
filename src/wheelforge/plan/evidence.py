"""Says what a verified record vouches for, and whether that still holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from wheelforge.catalog.recipes import Recipe
from wheelforge.catalog.toolchains import CondaEnv, Toolchain
from wheelforge.catalog.verified import VerifiedRecord
from wheelforge.core.errors import InputError
from wheelforge.core.hashing import hash_value
from wheelforge.core.targets import DEFAULT_API, DEFAULT_PYTHON, System, make_target
from wheelforge.plan.conditions import Case, evaluate
from wheelforge.plan.spec import BuildSpec, ToolchainSpec
from wheelforge.plan.toolchains import build_toolchain

_DIGITS = 16


def make_record(spec: BuildSpec, runner: str, size: int | None = None) -> VerifiedRecord:
    return VerifiedRecord.model_validate(
        {
            "version": spec.version,
            "target": spec.target_label,
            "api": spec.target.api,
            "variant": spec.local_version,
            "features": list(spec.features),
            "recipe-hash": spec.recipe_hash,
            "toolchain": spec.toolchain.identity,
            "toolchain-hash": _toolchain_hash(spec.toolchain, spec.tools),
            "links": {each.name: each.recipe_hash[:_DIGITS] for each in spec.all_libraries},
            "runner": runner,
            "size": size,
        }
    )


def record_of(spec: BuildSpec) -> VerifiedRecord | None:
    """The record that covers this very build, whichever NDK it names."""
    basis = make_record(spec, "").basis
    return next((r for r in spec.records if r.basis == basis and not spec.checkout), None)


def why_outdated(
    record: VerifiedRecord,
    recipe: Recipe,
    find: Callable[[str], Recipe | None],
    toolchains: Mapping[System, Toolchain],
) -> str | None:
    """What has changed since the record was made; None if nothing has."""
    if record.recipe_hash != recipe.hash:
        return "the recipe"
    for name, digest in record.links.items():
        if not (library := find(name)) or library.hash[:_DIGITS] != digest:
            return f"the library {name}"
    try:
        target = make_target(record.abi, record.python or DEFAULT_PYTHON, record.api or DEFAULT_API)
        body = evaluate(recipe.file, Case(target, record.version, record.features))
        toolchain = toolchains[target.os]
        used = build_toolchain(toolchain, target, "", recipe.file.package, body)
    except InputError:
        return "the toolchain"
    now = _toolchain_hash(used, toolchain.tools_for(body, target.abi.name))
    return None if record.toolchain_hash == now else "the toolchain"


def _toolchain_hash(toolchain: ToolchainSpec, tools: CondaEnv | None) -> str:
    # Which NDK it was stands in the record as text: a list of recipes has no NDK to compare.
    return hash_value([replace(toolchain, identity="").key, tools and tools.key])[:_DIGITS]

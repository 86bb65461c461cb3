"""Says what a verified record vouches for, and whether that still holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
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
    record = record_but_for_recipe(spec, spec.records)
    return record if record and record.recipe_hash == spec.recipe_hash else None


def record_but_for_recipe(
    spec: BuildSpec, records: Sequence[VerifiedRecord]
) -> VerifiedRecord | None:
    """The one that would cover this build, were it not for changes to its own recipe."""
    now = make_record(spec, "")
    record = next((each for each in records if each.subject == now.subject), None)
    if not record or spec.checkout or record.toolchain_hash != now.toolchain_hash:
        return None
    holds = record.links.keys() == now.links.keys() and all(
        _link_holds(record, each.name, each.recipe_hash, each.records)
        for each in spec.all_libraries
    )
    return record if holds else None


def with_contents(
    record: VerifiedRecord, contents: str, earlier: VerifiedRecord | None
) -> VerifiedRecord:
    """A library's record, which keeps those of its users alive if the files are as before."""
    same_as = []
    if earlier and (earlier.recipe_hash == record.recipe_hash or earlier.contents == contents):
        hashes = {*earlier.same_as, earlier.recipe_hash[:_DIGITS]}
        same_as = sorted(hashes - {record.recipe_hash[:_DIGITS]})
    return record.model_copy(update={"contents": contents, "same_as": same_as})


def why_outdated(
    record: VerifiedRecord,
    recipe: Recipe,
    find: Callable[[str], Recipe | None],
    toolchains: Mapping[System, Toolchain],
) -> str | None:
    """What has changed since the record was made; None if nothing has."""
    if record.recipe_hash != recipe.hash:
        return "the recipe"
    for name in record.links:
        library = find(name)
        served = [r for r in library.records if library.serves(r.version)] if library else []
        if not library or not _link_holds(record, name, library.hash, served):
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


def _link_holds(
    user: VerifiedRecord, name: str, recipe_hash: str, records: Sequence[VerifiedRecord]
) -> bool:
    """Whether the library's recipe is the one that was linked, or was seen to give its files."""
    if (linked := user.links[name]) == recipe_hash[:_DIGITS]:
        return True
    # A link names neither the library's version nor its features, so it may mean any of these.
    meant = [r for r in records if (r.abi, r.api) == (user.abi, user.api) and not r.variant]
    if not meant or f"{name}." in (user.variant or ""):
        return False
    return all(r.recipe_hash == recipe_hash and linked in r.same_as for r in meant)


def _toolchain_hash(toolchain: ToolchainSpec, tools: CondaEnv | None) -> str:
    # Which NDK it was stands in the record as text: a list of recipes has no NDK to compare.
    return hash_value([replace(toolchain, identity="").key, tools and tools.key])[:_DIGITS]

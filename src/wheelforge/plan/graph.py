"""Turns what was asked for into build specs, dependencies first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelforge.catalog.own_code import OwnCode
from wheelforge.catalog.recipes import Recipe
from wheelforge.catalog.schema import Body, Driver, Profile
from wheelforge.catalog.source import Source
from wheelforge.catalog.toolchains import Toolchain
from wheelforge.catalog.unbuildable import Unbuildable
from wheelforge.core.errors import InputError, UnsupportedError
from wheelforge.core.targets import System, Target
from wheelforge.plan.conditions import Case, evaluate
from wheelforge.plan.features import (
    FeatureChoice,
    additions,
    choose_features,
    local_version,
    refuse_idle_choices,
)
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.spec import BuildSpec, LocalPath, TargetPython
from wheelforge.plan.toolchains import build_toolchain, target_toolchain
from wheelforge.system.snapshots import Snapshot

PythonChoice = Literal["official", "source"] | LocalPath | None


@dataclass(frozen=True)
class Wanted:
    recipe: Recipe
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    checkout: Snapshot | None = None
    sdist: IndexFile | None = None  # of a release that the recipe serves and does not name
    implied: bool = False  # not asked for, but compiled against


@dataclass(frozen=True)
class Choices:
    """What holds for every package of a plan."""

    toolchains: Mapping[System, Toolchain]
    ndk_identity: str = ""
    own_code: OwnCode = field(default_factory=OwnCode)
    features: Sequence[FeatureChoice] = ()
    android_python: PythonChoice = None
    profile: Profile | None = None
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    driver: Driver | None = None  # for the packages that were asked for by name
    share_libraries: bool = False
    unbuildable: Sequence[Unbuildable] = ()  # read only if a feature is chosen


def plan_builds(
    wanted: Mapping[Target, Sequence[Wanted]], choices: Choices, lookup: Callable[[str], Recipe]
) -> list[BuildSpec]:
    ordered: dict[str, BuildSpec] = {}
    recipes: list[Recipe] = []
    for target, packages in wanted.items():
        planner = TargetPlanner(target, choices, lookup, packages)
        for package in (each for each in packages if not each.implied):
            planner.plan(package.recipe)
        for spec in planner.specs.values():
            ordered.setdefault(spec.key, spec)
        recipes += planner.recipes
    refuse_idle_choices(choices.features, recipes, list(wanted), choices.unbuildable)
    return list(ordered.values())


class TargetPlanner:
    """Plans for one target, on which each package has one version and one set of features."""

    def __init__(
        self,
        target: Target,
        choices: Choices,
        lookup: Callable[[str], Recipe],
        wanted: Iterable[Wanted] = (),
    ) -> None:
        self._target, self._choices, self._lookup = target, choices, lookup
        self._toolchain = choices.toolchains[target.os]
        self._wanted: dict[str, Wanted] = {}
        for each in wanted:
            earlier = self._wanted.get(each.recipe.name, each)
            specifier = earlier.specifier & each.specifier
            self._wanted[each.recipe.name] = replace(earlier, specifier=specifier)
        self._chain: list[str] = []
        self.specs: dict[str, BuildSpec] = {}
        self.recipes: list[Recipe] = []
        self.toolchain = target_toolchain(self._toolchain, target, choices.ndk_identity)

    def plan(self, recipe: Recipe, specifier: SpecifierSet | None = None) -> BuildSpec:
        name = recipe.name
        if name in self._chain:
            cycle = " -> ".join([*self._chain[self._chain.index(name) :], name])
            raise InputError(f"Recipes need each other: {cycle}.", "Remove one of those needs.")
        if name not in self.specs:
            wanted = self._wanted.get(name) or Wanted(recipe, specifier or SpecifierSet())
            self._chain.append(name)
            self.specs[name] = self._make_spec(wanted)
            self._chain.pop()
            self.recipes.append(wanted.recipe)
        spec = self.specs[name]
        if specifier and not specifier.contains(spec.version, prereleases=True):
            raise InputError(
                f"{self._chain[-1]} needs {name}{specifier}, but this build has {spec.version}.",
                f"Ask for '{name}{specifier}' too, or build the two separately.",
            )
        return spec

    def plan_python(self) -> TargetPython:
        target, toolchain = self._target, self._toolchain
        offered = toolchain.declared.python[target.python]
        choice = (target.os == "android" and self._choices.android_python) or offered.default
        if isinstance(choice, LocalPath):
            return choice
        if choice == "conda" and (platform := self.toolchain.abi.conda_platform):
            return toolchain.conda_env(offered.conda, platform)
        if choice in ("official", "conda") and target.abi.name in offered.official:
            return offered.official[target.abi.name]
        if choice in ("source", "conda") and offered.source:
            return self._plan_needed(offered.source, "library")
        if target.os == "linux":
            raise UnsupportedError(
                f"There is no Python {target.python} for {target.abi.name}: neither conda-forge "
                "nor Debian has one, and no recipe builds it from source.",
                "Choose another --python or --abi.",
            )
        raise UnsupportedError(
            f"No {choice} build of Python {target.python} can be had for {target.abi.name}.",
            "Give --target-python a prefix of your own, or a folder with Chaquopy's "
            f"target-{target.python}.*-{target.abi.name}.zip and -stdlib.zip from Maven Central. "
            "Or choose another --python.",
        )

    def _make_spec(self, wanted: Wanted) -> BuildSpec:
        recipe, target, checkout = wanted.recipe, self._target, wanted.checkout
        version = _choose_version(wanted)
        features = choose_features(recipe, target, self._choices.features)
        body = evaluate(recipe.file, Case(target, version, features, checkout is not None))
        if wanted.sdist and not checkout:
            body = _with_sdist(recipe.name, body, wanted.sdist)
        driver = (
            self._choices.driver if recipe.name in self._wanted and not wanted.implied else None
        )
        if other_driver := driver not in (None, body.build.driver):
            body = _with_driver(recipe.name, body, driver)
        self._refuse_unsupported(recipe.name, body)
        needs, is_wheel = body.needs, recipe.file.package.kind == "wheel"
        shares = self._choices.share_libraries and bool(needs.wheels)
        python = self.plan_python() if is_wheel else None
        libraries = tuple(self._plan_needed(text, "library") for text in needs.libs)
        return BuildSpec(
            package=recipe.file.package,
            version=version,
            local_version=local_version(
                recipe, target, features, checkout, libraries, shares=shares
            ),
            shares_libraries=shares,
            target=target,
            body=self._with_trim_choices(body),
            features=features,
            lacks=tuple(name for name in additions(recipe, target) if name not in features),
            checkout=checkout,
            toolchain=build_toolchain(
                self._toolchain, target, self._choices.ndk_identity, recipe.file.package, body
            ),
            tools=self._toolchain.tools_for(body, target.abi.name),
            python=python,
            libraries=libraries,
            wheels=tuple(self._plan_needed(text, "wheel") for text in needs.wheels),
            recipe_files=recipe.files,
            recipe_hash=recipe.hash,
            sources=recipe.sources,
            records=recipe.records_of(version),
            own_code=self._choices.own_code,
            keeps_records=recipe.keeps_records and not other_driver,
        )

    def _plan_needed(self, text: str, kind: str) -> BuildSpec:
        requirement = Requirement(text)
        needer = self._chain[-1] if self._chain else "the toolchain"
        try:
            recipe = self._lookup(requirement.name)
        except InputError as error:
            error.message += f" {needer} needs it."
            raise
        if recipe.file.package.kind != kind:
            raise InputError(
                f"{needer} needs {recipe.name} as a {kind}, which it is not.",
                "Name libraries under needs.libs and Python packages under needs.wheels.",
            )
        return self.plan(recipe, requirement.specifier)

    def _refuse_unsupported(self, name: str, body: Body) -> None:
        target = self._target
        if body.unsupported:
            raise UnsupportedError(
                f"Cannot build {name} for {target.label}: {body.unsupported.rstrip('.')}.",
                "Choose another ABI, Python, version or set of features.",
            )
        if body.build.driver == "cibuildwheel" and (target.os, target.abi.bits) != ("android", 64):
            raise UnsupportedError(
                f"Cannot build {name} for {target.label} with cibuildwheel, which cross-compiles "
                "only for arm64-v8a and x86_64.",
                "Use the pep517 driver for this ABI.",
            )
        if body.build.driver == "cibuildwheel" and target.sys_platform != "android":
            raise UnsupportedError(
                f"Cannot build {name} for {target.label} with cibuildwheel, whose Android builds "
                "start at Python 3.13.",
                "Use the pep517 driver for this Python.",
            )
        if target.api and body.needs.api and target.api < body.needs.api:
            raise UnsupportedError(
                f"{name}, as chosen, needs Android API {body.needs.api}, not {target.api}.",
                f"Pass --api {body.needs.api}.",
            )

    def _with_trim_choices(self, body: Body) -> Body:
        choices, trim = self._choices, body.trim
        changes = {
            "profile": choices.profile or trim.profile,
            "keep": [*trim.keep, *choices.keep],
            "drop": [*trim.drop, *choices.drop],
        }
        return body.model_copy(update={"trim": trim.model_copy(update=changes)})


def _with_driver(name: str, body: Body, driver: Driver | None) -> Body:
    if body.build.driver not in ("pep517", "cibuildwheel"):
        how = "a repair" if body.source.wheel else f"the {body.build.driver} driver"
        raise UnsupportedError(
            f"{name} is built by {how}, not by a PEP 517 backend.", "Leave --driver out."
        )
    return body.model_copy(update={"build": body.build.model_copy(update={"driver": driver})})


def _with_sdist(name: str, body: Body, sdist: IndexFile) -> Body:
    """The recipe's patches apply to it. Its other locations are those of the named release."""
    if body.source.wheel:
        raise UnsupportedError(
            f"The recipe of {name} repairs {body.source.wheel}, which is not {sdist.version}.",
            "Limit the repair to its version with a [[when]] block.",
        )
    pin = {"pypi": body.source.pypi or name, "sha256": sdist.sha256}
    source = Source.model_validate({**pin, "patches": body.source.patches})
    return body.model_copy(update={"source": source})


def _choose_version(wanted: Wanted) -> str:
    recipe = wanted.recipe
    if wanted.sdist:
        return str(Version(wanted.sdist.version))
    for version in (recipe.default_version, *recipe.versions):
        if wanted.specifier.contains(version, prereleases=True):
            return version
    raise InputError(
        f"The recipe of {recipe.name} has no version that matches '{wanted.specifier}'.",
        f"Choose one of {', '.join(recipe.versions)}; or pass that version's sources with "
        "--source DIR; or add it to a copy of the recipe in your own --catalog.",
    )

"""Lists the ways in which one target can get a package, best first."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.targets import Target
from wheelforge.plan.conditions import Case, evaluate
from wheelforge.plan.features import FeatureChoice, choose_features
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.packages import Candidate, Origin
from wheelforge.resolve.needs import Need
from wheelforge.resolve.published import Published, Releases

# Within a factor of about three for the recipes whose times are known.
_CPU_MINUTES_PER_MB = 0.6


@dataclass(frozen=True)
class ResolutionPolicy:
    catalog: Catalog
    features: Sequence[FeatureChoice] = ()
    local: Mapping[str, Recipe] = field(default_factory=dict)  # the user's own folders and sdists
    named: Collection[str] = ()  # SPECs whose recipe is the only way
    pre: bool = False
    no_binary: Collection[str] = ()
    only_binary: Collection[str] = ()
    omit: Collection[str] = ()

    def must_build(self, name: str) -> bool:
        return name in self.no_binary or (
            ":all:" in self.no_binary and name not in self.only_binary
        )

    def may_build(self, name: str) -> bool:
        return self.must_build(name) or not {name, ":all:"} & set(self.only_binary)

    def recipe(self, name: str) -> Recipe | None:
        recipe = self.local.get(name) or self.catalog.find(name)
        return recipe if recipe and recipe.file.package.kind == "wheel" else None


class CandidateFinder:
    def __init__(self, target: Target, policy: ResolutionPolicy, published: Published) -> None:
        self.target, self.policy, self.published = target, policy, published
        self.rejected: dict[IndexFile, str] = {}  # wheels that failed their vetting, and why
        self._ranks = {tag: rank for rank, tag in enumerate(_tags(target))}

    def candidates(self, name: str, needs: Sequence[Need]) -> list[Candidate]:
        """Empty if no release matches; one that is `unavailable` if none of those can be had."""
        recipe = None if name in self.published.direct else self.policy.recipe(name)
        wanted = functools.reduce(SpecifierSet.__and__, (n.specifier for n in needs))
        from_source = any(need.from_source for need in needs) or self.policy.must_build(name)
        hashes = frozenset[str]().union(*(need.hashes for need in needs))
        ours = list(self._from_recipe(recipe, wanted, hashes)) if recipe else []
        customised = recipe and any(choice.concerns(recipe) for choice in self.policy.features)
        if name in (*self.policy.local, *self.policy.named) or customised or (ours and from_source):
            return _usable(ours) or ours[:1]
        if not self.policy.may_build(name):
            ours = []
        releases = self._matching(name, wanted, hashes, recipe)
        if not self.policy.pre and (ours or any(not v.is_prerelease for v in releases)):
            finals = {v: files for v, files in releases.items() if not v.is_prerelease}
        else:
            finals = dict(releases)
        theirs = list(self._from_index(name, finals, recipe, from_source))
        if usable := _usable(ours):
            newer = [c for c in theirs if c.origin != "generic" and c.version >= usable[0].version]
            if refused := self._refusals(finals):
                usable = [replace(c, reason=refused) for c in usable]
            return [*newer, *usable, *(c for c in theirs if c not in newer)]
        # A recipe that refuses this target knows better than a build with default settings.
        theirs = [c for c in theirs if c.origin != "generic"] if ours else theirs
        return theirs or ours[:1] or self._unavailable(name, finals, releases)

    def recipe_needs(self, candidate: Candidate) -> list[str]:
        """The wheels that a recipe is compiled against."""
        recipe = candidate.recipe
        if not (recipe and recipe.folder and candidate.origin == "recipe"):
            return []
        return evaluate(recipe.file, self._case(recipe, str(candidate.version))).needs.wheels

    def _case(self, recipe: Recipe, version: str) -> Case:
        features = choose_features(recipe, self.target, self.policy.features)
        return Case(self.target, version, features)

    def _from_recipe(
        self, recipe: Recipe, wanted: SpecifierSet, hashes: frozenset[str]
    ) -> Iterator[Candidate]:
        name, api, lock = recipe.name, self.target.api, self.published.lock
        if not recipe.folder:
            version = Version(recipe.default_version)
            if version == Version("0") or wanted.contains(version, prereleases=True):
                yield Candidate(name, version, "generic", "a local project", recipe=recipe)
            return
        for text in dict.fromkeys([recipe.default_version, *recipe.versions]):
            version = Version(text)
            if not wanted.contains(version, prereleases=True):
                continue
            if lock and not lock.release(name, version):
                continue
            body = evaluate(recipe.file, self._case(recipe, text))
            refusal = body.unsupported
            if api and body.needs.api and api < body.needs.api:
                refusal = f"it needs --api {body.needs.api}"
            if refusal:
                yield Candidate(name, version, "unavailable", f"its recipe says: {refusal}")
                continue
            reason = "it has a recipe"
            if hashes and body.source.sha256 not in hashes:
                reason += ", which pins its own source: the hashes given do not apply"
            yield Candidate(name, version, "recipe", reason, recipe=recipe)

    def _matching(
        self, name: str, wanted: SpecifierSet, hashes: frozenset[str], recipe: Recipe | None
    ) -> Releases:
        exact = any(s.operator in ("==", "===") and "*" not in s.version for s in wanted)
        matching = {}
        for version, files in self.published.releases(name).items():
            # Beside a recipe, a local version is a variant with other features.
            if recipe and version.local and "+" not in str(wanted):
                continue
            if wanted.contains(version, prereleases=True):
                kept = [
                    file
                    for file in files
                    if (exact or not file.yanked)
                    and _suits(file.requires_python, self.target.python)
                ]
                if hashes:
                    kept = [self.published.hashed(f) if self._may_use(f) else f for f in kept]
                    kept = [file for file in kept if file.sha256 in hashes]
                if kept:
                    matching[version] = kept
        return matching

    def _may_use(self, file: IndexFile) -> bool:
        return not file.is_wheel or self._rank(file) is not None

    def _rank(self, file: IndexFile) -> int | None:
        ranks = (self._ranks.get(tag) for tag in _tags_of(file.name))
        return min((rank for rank in ranks if rank is not None), default=None)

    def _from_index(
        self, name: str, releases: Releases, recipe: Recipe | None, from_source: bool
    ) -> Iterator[Candidate]:
        passed_over, seen_native = "", False
        for version, files in releases.items():
            native = any(map(_is_native, files))
            if seen_native and not native and not self.published.lock:
                continue  # a placeholder, or from before the package had compiled code
            seen_native |= native
            notes = [*filter(None, [self._refusals({version: files}), passed_over])]
            notes += ["a pre-release"] if version.is_prerelease else []
            notes += ["yanked"] if all(file.yanked for file in files) else []
            ways = list(self._ways(name, files, recipe, from_source))
            for origin, file, reason in ways:
                minutes = _guess_minutes(files) if origin == "generic" else None
                said = "; ".join([reason, *notes])
                yield Candidate(name, version, origin, said, file, cpu_minutes=minutes)
            if not ways and not passed_over:
                passed_over = self._refusals({version: files}) or f"{version} has nothing that fits"

    def _ways(
        self, name: str, files: Sequence[IndexFile], recipe: Recipe | None, from_source: bool
    ) -> Iterator[tuple[Origin, IndexFile, str]]:
        ranked = ((self._rank(f), f) for f in files if f.is_wheel and f not in self.rejected)
        fitting = [(rank, file) for rank, file in ranked if rank is not None]
        wheel = min(fitting, key=lambda pair: pair[0])[1] if fitting else None
        sdist = next((file for file in files if not file.is_wheel), None)
        placeholder = any("placeholder" in self.rejected.get(file, "") for file in files)
        if not self.policy.may_build(name) or placeholder:
            sdist = None
        native = any(map(_is_native, files))
        built = sdist and ((from_source and native) or self.policy.must_build(name))
        if wheel and not built:
            if _is_native(wheel):
                yield "prebuilt", wheel, "its published wheel passes the audit"
            else:
                yield "pure", wheel, "pure Python"
        elif sdist:
            lacks = f"its recipe has only {', '.join(recipe.versions)}" if recipe else "no recipe"
            yield "generic", sdist, f"{'asked for' if wheel else 'no wheel fits'}, and {lacks}"

    def _refusals(self, releases: Releases) -> str:
        files = (file for files in releases.values() for file in files if file in self.rejected)
        return next((f"{file.name} {self.rejected[file]}" for file in files), "")

    def _unavailable(self, name: str, finals: Releases, releases: Releases) -> list[Candidate]:
        if not finals:
            return []
        newest = next(iter(finals))
        ways = "no recipe and no sdist" if self.policy.may_build(name) else "--only-binary"
        reasons = [self._refusals(finals) or f"no wheel for {self.target.label}", ways]
        for version, files in releases.items():
            if version != newest and any(self._ways(name, files, None, False)):
                what = "a pre-release" if version.is_prerelease else "taken for a placeholder"
                reasons.append(f"{version} is {what} (pin it to use it)")
                break
        return [Candidate(name, newest, "unavailable", "; ".join(reasons))]


def _usable(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.origin != "unavailable"]


def _is_native(file: IndexFile) -> bool:
    return file.is_wheel and not file.name.endswith("-any.whl")


def _guess_minutes(files: Sequence[IndexFile]) -> float:
    sizes = sorted(file.size or 0 for file in files if _is_native(file)) or [0]
    return round(0.2 + sizes[len(sizes) // 2] / 1e6 * _CPU_MINUTES_PER_MB, 1)


def _tags_of(wheel: str) -> frozenset[tags.Tag]:
    return _parse_tag("-".join(wheel.removesuffix(".whl").split("-")[-3:]))


_parse_tag = functools.cache(tags.parse_tag)


@functools.cache
def _suits(requires_python: str | None, python: str) -> bool:
    try:
        allowed = SpecifierSet(requires_python or "")
    except InvalidSpecifier:
        return True
    return f"{python}.0" in allowed or f"{python}.99" in allowed


def manylinux_platforms(glibc: str, machine: str) -> list[str]:
    """Best first."""
    legacy = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
    minors = range(int(glibc.partition(".")[2]), 4, -1)
    names = (name for m in minors for name in (f"manylinux_2_{m}", legacy.get(m)) if name)
    return [f"{name}_{machine}" for name in names]


def python_tags(python: str, platforms: Sequence[str]) -> list[tags.Tag]:
    """Best first."""
    version, name = tuple(map(int, python.split("."))), f"cp{python.replace('.', '')}"
    specific = tags.cpython_tags(version, [name], platforms)
    return [*specific, *tags.compatible_tags(version, name, platforms)]


def _tags(target: Target) -> list[tags.Tag]:
    if target.os == "android":
        return python_tags(target.python, [*tags.android_platforms(target.api, target.abi.name)])
    tools = load_toolchain(target.os).declared.abis.get(target.abi.name)
    glibc = (tools and tools.glibc) or "2.17"
    return python_tags(target.python, manylinux_platforms(glibc, target.abi.tag_arch))

"""Lists the published wheels and sdists from which one target can get a package, newest first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelforge.catalog.recipes import Recipe
from wheelforge.core.targets import Target
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.packages import Candidate, Origin
from wheelforge.resolve.needs import is_exact
from wheelforge.resolve.policy import ResolutionPolicy
from wheelforge.resolve.published import Published, Releases
from wheelforge.resolve.recipes import describe_range, has_range
from wheelforge.resolve.tags import Compatibility

AUDITED = "its published wheel passes the audit"
UNAUDITED = "its published wheel, which is audited once it is downloaded"
# Within a factor of about three for the recipes whose times are known.
_CPU_MINUTES_PER_MB = 0.6


@dataclass(frozen=True)
class Demand:
    """All that is asked of one package, taken together."""

    name: str
    specifier: SpecifierSet
    hashes: frozenset[str]  # empty if any file will do
    from_source: bool
    direct: tuple[IndexFile, ...]
    recipe: Recipe | None


class PublishedReleases:
    def __init__(self, target: Target, policy: ResolutionPolicy, published: Published) -> None:
        self.target, self.policy, self.published = target, policy, published
        self.rejected: dict[IndexFile, str] = {}  # wheels that failed their vetting, and why
        self._compatibility = Compatibility(target)

    def matching(self, demand: Demand) -> Releases:
        wanted, hashes = demand.specifier, demand.hashes
        matching, exact = {}, is_exact(wanted)
        for version, files in self.published.releases(demand.name, demand.direct).items():
            # Beside a recipe, a local version is a variant with other features.
            if demand.recipe and version.local and "+" not in str(wanted):
                continue
            if wanted.contains(version, prereleases=True):
                kept = [
                    file
                    for file in files
                    if (exact or not file.yanked) and self._compatibility.suits_python(file)
                ]
                if hashes:
                    kept = [self.published.hashed(f) if self._may_use(f) else f for f in kept]
                    kept = [file for file in kept if file.sha256 in hashes]
                if kept:
                    matching[version] = kept
        return matching

    def _may_use(self, file: IndexFile) -> bool:
        return not file.is_wheel or self._compatibility.rank(file) is not None

    def candidates(self, demand: Demand, releases: Releases) -> Iterator[Candidate]:
        name, direct = demand.name, bool(demand.direct)
        passed_over, seen_native = "", False
        for version, files in releases.items():
            native = any(map(_is_native, files))
            if seen_native and not native and not self.published.lock:
                continue  # a placeholder, or from before the package had compiled code
            seen_native |= native
            notes = [*filter(None, [self.refusals({version: files}), passed_over])]
            notes += ["a pre-release"] if version.is_prerelease else []
            notes += ["yanked"] if all(file.yanked for file in files) else []
            ways = list(self._ways(demand, files))
            for origin, file, reason in ways:
                minutes = _guess_minutes(files) if origin == "generic" else None
                said = "; ".join([reason, *notes])
                yield Candidate(
                    name, version, origin, said, file, cpu_minutes=minutes, direct=direct
                )
            if not ways and not passed_over:
                passed_over = self.refusals({version: files}) or f"{version} has nothing that fits"

    def _ways(
        self, demand: Demand, files: Sequence[IndexFile]
    ) -> Iterator[tuple[Origin, IndexFile, str]]:
        name, recipe, from_source = demand.name, demand.recipe, demand.from_source
        ranked = (
            (self._compatibility.rank(f), f) for f in files if f.is_wheel and f not in self.rejected
        )
        fitting = [(rank, file) for rank, file in ranked if rank is not None]
        wheel = min(fitting, key=lambda pair: pair[0])[1] if fitting else None
        sdist = next((file for file in files if not file.is_wheel), None)
        placeholder = any("placeholder" in self.rejected.get(file, "") for file in files)
        # A recipe's range says which releases can be built: default settings do no better.
        if not self.policy.may_build(name) or placeholder or has_range(recipe):
            sdist = None
        native = any(map(_is_native, files))
        built = sdist and ((from_source and native) or self.policy.must_build(name))
        if wheel and not built:
            if _is_native(wheel):
                glibc = self._compatibility.newer_glibc(wheel)
                yield "prebuilt", wheel, AUDITED + (f"; needs glibc {glibc}" if glibc else "")
            else:
                yield "pure", wheel, "pure Python"
        elif sdist:
            lacks = f"its recipe {describe_range(recipe)}" if recipe else "no recipe"
            yield "generic", sdist, f"{'asked for' if wheel else 'no wheel fits'}, and {lacks}"

    def refusals(self, releases: Releases) -> str:
        files = (file for files in releases.values() for file in files if file in self.rejected)
        return next((f"{file.name} {self.rejected[file]}" for file in files), "")

    def unavailable(self, demand: Demand, finals: Releases, releases: Releases) -> list[Candidate]:
        if not finals:
            return []
        newest = next(iter(finals))
        no_wheel = self.refusals(finals) or f"no wheel for {self.target.label}"
        reasons = [no_wheel, self._why_not_built(demand, newest)]
        for version, files in releases.items():
            if version != newest and any(self._ways(replace(demand, from_source=False), files)):
                what = "a pre-release" if version.is_prerelease else "taken for a placeholder"
                reasons.append(f"{version} is {what} (pin it to use it)")
                break
        return [Candidate(demand.name, newest, "unavailable", "; ".join(reasons))]

    def _why_not_built(self, demand: Demand, version: Version) -> str:
        recipe, files = demand.recipe, self.published.releases(demand.name, demand.direct)[version]
        if demand.direct:
            return f"only {files[0].name} was asked for"
        if not self.policy.may_build(demand.name):
            return "--only-binary"
        if has_range(recipe) and recipe and not recipe.serves(str(version)):
            return f"its recipe {describe_range(recipe)}"
        sdists = [file for file in files if not file.is_wheel]
        if demand.hashes and sdists and not any(f.sha256 in demand.hashes for f in sdists):
            return "the hashes given leave out its sdist"
        if recipe:
            return f"its recipe {describe_range(recipe)}, and this release has no sdist"
        for each in self.policy.catalog.unbuildable:
            if (each.package, each.feature) == (demand.name, None):
                return f"it cannot be built: {each.reason}. {each.remedy.rstrip('.')}"
        return "no recipe and no sdist"


def _is_native(file: IndexFile) -> bool:
    return file.is_wheel and not file.name.endswith("-any.whl")


def _guess_minutes(files: Sequence[IndexFile]) -> float:
    sizes = sorted(file.size or 0 for file in files if _is_native(file)) or [0]
    return round(0.2 + sizes[len(sizes) // 2] / 1e6 * _CPU_MINUTES_PER_MB, 1)

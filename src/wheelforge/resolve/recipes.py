"""Lists the releases that a recipe can build for one target, best first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelforge.catalog.recipes import Recipe
from wheelforge.catalog.schema import Body
from wheelforge.core.targets import DEFAULT_PYTHON, Target
from wheelforge.plan.conditions import Case, evaluate
from wheelforge.plan.features import FeatureChoice, choose_features
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.packages import RECIPE_SAYS, Candidate
from wheelforge.resolve.needs import is_exact
from wheelforge.resolve.published import Published, Releases
from wheelforge.resolve.tags import Compatibility


def has_range(recipe: Recipe | None) -> bool:
    return recipe is not None and recipe.file.package.serves is not None


def describe_range(recipe: Recipe) -> str:
    """To follow "its recipe"."""
    served = recipe.file.package.serves
    if served is None:
        return f"has only {', '.join(recipe.versions)}"
    others = [each for each in recipe.versions if not SpecifierSet(served).contains(each, True)]
    return f"serves {' and '.join([str(served), *others])}"


class RecipeReleases:
    def __init__(
        self, target: Target, features: Sequence[FeatureChoice], published: Published, pre: bool
    ) -> None:
        self._target, self._features, self._published, self._pre = target, features, published, pre
        self._compatibility = Compatibility(target)
        self._bodies: dict[tuple[str, Version], Body] = {}

    def candidates(
        self, recipe: Recipe, wanted: SpecifierSet, hashes: frozenset[str] = frozenset()
    ) -> Iterator[Candidate]:
        """The default version, then the newest. The index is asked only once it is needed."""
        default = Version(recipe.default_version)
        if not recipe.folder:
            if default == Version("0") or wanted.contains(default, prereleases=True):
                yield Candidate(recipe.name, default, "generic", "a local project", recipe=recipe)
            return
        named = [v for v in map(Version, recipe.versions) if wanted.contains(v, prereleases=True)]
        named = [
            version for version in named if not self._hashes_are_wrong(recipe, version, hashes)
        ]
        if default in named:
            yield self._named(recipe, default, hashes)
        sdists = {} if named and is_exact(wanted) else self._sdists(recipe, wanted, hashes)
        if not self._pre and (named or any(not version.is_prerelease for version in sdists)):
            sdists = {v: sdist for v, sdist in sdists.items() if not v.is_prerelease}
        for version in sorted({*named, *sdists} - {default}, reverse=True):
            if version in named:
                yield self._named(recipe, version, hashes)
            else:
                yield self._served(recipe, version, sdists[version])

    def body(self, recipe: Recipe, version: Version) -> Body:
        if (key := (recipe.name, version)) not in self._bodies:
            text = next((v for v in recipe.versions if Version(v) == version), str(version))
            features = choose_features(recipe, self._target, self._features)
            self._bodies[key] = evaluate(recipe.file, Case(self._target, text, features))
        return self._bodies[key]

    def _named(self, recipe: Recipe, version: Version, hashes: frozenset[str]) -> Candidate:
        if refusal := self._refusal(recipe, version) or self._other_python(recipe, version):
            return Candidate(recipe.name, version, "unavailable", refusal)
        repairs = self.body(recipe, version).source.wheel
        reason = "its published wheel needs repair" if repairs else "it has a recipe"
        if hashes and self.body(recipe, version).source.sha256 not in hashes:
            reason += ", which pins its own source: the hashes given do not apply"
        return Candidate(recipe.name, version, "recipe", reason, recipe=recipe)

    def _served(self, recipe: Recipe, version: Version, sdist: IndexFile) -> Candidate:
        if refusal := self._refusal(recipe, version):
            return Candidate(recipe.name, version, "unavailable", refusal)
        notes = [f"its recipe {describe_range(recipe)}"]
        notes += ["a pre-release"] if version.is_prerelease else []
        notes += ["yanked"] if sdist.yanked else []
        return Candidate(recipe.name, version, "recipe", "; ".join(notes), sdist, recipe)

    def _hashes_are_wrong(self, recipe: Recipe, version: Version, hashes: frozenset[str]) -> bool:
        """Those of the release's wheels will do: a recipe may have the only source there is."""
        if not hashes or self.body(recipe, version).source.sha256 in hashes:
            return False
        files = self._published.releases(recipe.name).get(version, ())
        return bool(files) and all(file.sha256 and file.sha256 not in hashes for file in files)

    def _refusal(self, recipe: Recipe, version: Version) -> str:
        body, api = self.body(recipe, version), self._target.api
        if api and body.needs.api and api < body.needs.api:
            return f"{RECIPE_SAYS}it needs --api {body.needs.api}"
        return f"{RECIPE_SAYS}{body.unsupported}" if body.unsupported else ""

    def _other_python(self, recipe: Recipe, version: Version) -> str:
        """A recipe is written for the default Python, so only an older one needs the index."""
        published = recipe.file.source.pypi or recipe.file.package.serves is not None
        if not published or Version(self._target.python) >= Version(DEFAULT_PYTHON):
            return ""
        files = self._releases(recipe).get(version, ())
        if not files or any(map(self._compatibility.suits_python, files)):
            return ""
        return f"it requires Python {files[0].requires_python}"

    def _sdists(
        self, recipe: Recipe, wanted: SpecifierSet, hashes: frozenset[str]
    ) -> dict[Version, IndexFile]:
        if recipe.file.package.serves is None or recipe.file.package.kind != "wheel":
            return {}
        found, exact = {}, is_exact(wanted)
        for version, files in self._releases(recipe).items():
            if version.local or not wanted.contains(version, prereleases=True):
                continue
            if not recipe.serves(str(version)):
                continue
            sdists = [
                file
                for file in files
                if not file.is_wheel
                and (exact or not file.yanked)
                and self._compatibility.suits_python(file)
                and (not hashes or self._published.hashed(file).sha256 in hashes)
            ]
            if sdists:
                found[version] = min(sdists, key=lambda file: file.name)
        return found

    def _releases(self, recipe: Recipe) -> Releases:
        # A lock file lists a release under the recipe's name, whatever its project is called.
        project = None if self._published.lock else recipe.file.source.pypi
        return self._published.releases(canonicalize_name(project or recipe.name))

"""Plans whole dependency trees: resolves each target's, then plans what must be built."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import unquote, urldefrag, urlsplit

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelforge.catalog.lock import Lock
from wheelforge.catalog.recipes import Catalog, Recipe
from wheelforge.core.errors import InputError, PrerequisiteError, suggest
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.core.targets import Target
from wheelforge.plan.graph import Choices, Wanted, plan_builds
from wheelforge.plan.indexes import IndexFile
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.plan import Plan
from wheelforge.request.choices import local_path
from wheelforge.request.options import Options
from wheelforge.request.planner import Built, Named, text_has_extras
from wheelforge.request.projects import recipe_for_path, recipe_from_sdist
from wheelforge.resolve.finder import CandidateFinder, ResolutionPolicy
from wheelforge.resolve.needs import Line, Need
from wheelforge.resolve.published import Published
from wheelforge.resolve.requirements import checked_sha256, read_requirements, split_extras
from wheelforge.resolve.solver import resolve
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.index import parse_filename
from wheelforge.system import http

_QUICK_DOWNLOAD = 5_000_000

Root = tuple[Need, Marker | None]


class TreePlanner:
    def __init__(
        self,
        options: Options,
        catalog: Catalog,
        choices: Choices,
        lock: Lock | None,
        fetcher: Fetcher,
        reporter: Reporter,
    ) -> None:
        self._options, self._catalog, self._choices = options, catalog, choices
        self._store, self._reporter = fetcher.store, reporter
        self._files = read_requirements(options.requirements)
        self._fetcher = replace(fetcher, indexes=self._files.indexes)
        self._published = Published(self._fetcher, reporter, lock)
        self._named: dict[str, Wanted] = {}
        self._local: dict[str, Recipe] = {}

    def plan(self, named: Mapping[str, Named], built: Built, *, sketch: bool) -> Plan:
        trees = self._resolve(named, built)
        libraries = [w for w in self._named.values() if w.recipe.file.package.kind == "library"]
        wanted = {
            target: [*libraries, *filter(None, (self._wanted(each, sketch) for each in tree))]
            for target, tree in trees.items()
        }
        specs = plan_builds(wanted, self._choices, self._catalog.get)
        plan = Plan(list(trees), specs, trees=trees, indexes=self._fetcher.indexes)
        return replace(plan, after=dict(_test_order(plan)))

    def _resolve(
        self, named: Mapping[str, Named], built: Built
    ) -> dict[Target, list[ResolvedPackage]]:
        files = self._files
        roots = [root for text, spec in named.items() for root in self._named_root(text, spec)]
        roots += map(self._root, files.lines)
        if not (roots or named):
            listed = ", ".join(map(str, self._options.requirements))
            raise InputError(f"There is no requirement in {listed}.", "Was it saved whole?")
        constraints = list(map(self._root, files.constraints))
        omit = set(map(canonicalize_name, self._options.omitted))
        policy = ResolutionPolicy(
            self._catalog,
            self._choices.features,
            self._local,
            set(self._named),
            files.pre or self._options.pre,
            files.no_binary,
            files.only_binary,
            omit,
        )
        trees = {}
        for target in self._options.targets():
            reporter = self._reporter.about(target.label)
            finder = CandidateFinder(target, policy, self._published)
            needs, limits = _applying(roots, target), _applying(constraints, target)
            try:
                with reporter.stage("resolve"):
                    trees[target] = resolve(needs, limits, finder, reporter, built.get(target))
            except http.UnreachableError as error:
                raise self._with_near_misses(error, named.values()) from None
            if files.require_hashes:
                _refuse_unhashed(trees[target], [*needs, *limits])
        mentioned = {need.name for need, _ in roots} | _mentioned(trees.values())
        for name in sorted(omit - mentioned) if not built else ():
            self._reporter.warn(f"nothing requires {name}, so --omit {name} changes nothing")
        return trees

    def _with_near_misses(
        self, error: PrerequisiteError, named: Iterable[Named]
    ) -> PrerequisiteError:
        if name := next((each.name for each in named if isinstance(each, Requirement)), None):
            error.message = f"There is no recipe for '{name}'. {error.message}"
            error.remedy = f"{suggest(name, self._catalog.names)}\n{error.remedy}"
        return error

    def _named_root(self, text: str, spec: Named) -> Iterator[Root]:
        if isinstance(spec, Requirement):
            yield replace(Need.of(spec), from_source=True), spec.marker
            return
        recipe = spec.recipe
        self._named[recipe.name] = spec
        if not recipe.folder:
            self._local[recipe.name] = recipe
            extras = split_extras(text)[1] if text_has_extras(text) else frozenset[str]()
            yield Need(recipe.name, extras=extras), None
        elif recipe.file.package.kind == "wheel":
            requirement = Requirement(text)
            yield replace(Need.of(requirement), name=recipe.name), requirement.marker

    def _root(self, line: Line) -> Root:
        if requirement := line.requirement:
            need = replace(Need.of(requirement, line.where), hashes=line.hashes)
            if requirement.url:
                self._add_direct(requirement.url, line)
            return need, requirement.marker
        assert line.path
        if line.hashes and line.path.is_file() and hash_file(line.path) not in line.hashes:
            message = f"{line.where}: {line.path} has none of the hashes given."
            raise InputError(message, "Update the hash, if you changed the file.")
        if line.path.suffix == ".whl":
            name = self._add_direct(line.path.resolve().as_uri(), line, hash_file(line.path))
        else:
            recipe = recipe_for_path(local_path(line.path), self._catalog, self._store)
            self._local[name := recipe.name] = recipe
        need = Need(name, extras=line.extras, where=line.where)
        return need, Marker(line.marker) if line.marker else None

    def _add_direct(self, url: str, line: Line, sha256: str | None = None) -> str:
        url, fragment = urldefrag(url)
        filename = unquote(urlsplit(url).path).rpartition("/")[2]
        parsed, named = parse_filename(filename), line.requirement
        if not parsed or (named and canonicalize_name(named.name) != parsed[0]):
            raise InputError(
                f"{line.where}: {filename} is not the name of a wheel or sdist of that package.",
                "Download it and name the file or folder, or write a recipe with its hash.",
            )
        if given := re.search("sha256=([^&]*)", fragment):
            sha256 = checked_sha256(f"sha256:{given[1]}", line.where)
        self._published.direct.setdefault(parsed[0], []).append(
            IndexFile(filename, parsed[1], url, sha256)
        )
        return parsed[0]

    def _wanted(self, package: ResolvedPackage, sketch: bool) -> Wanted | None:
        chosen = package.chosen
        if chosen.recipe:
            wanted = self._named.get(chosen.name) or Wanted(chosen.recipe)
            return replace(wanted, specifier=SpecifierSet(f"=={chosen.version}"))
        if chosen.origin != "generic":
            return None
        file = chosen.file
        assert file
        at_hand = file.sha256 and self._store.has("downloads", file.sha256)
        if sketch and not at_hand and (file.size or 0) > _QUICK_DOWNLOAD:
            return None
        recipe = recipe_from_sdist(
            file, self._catalog, self._fetcher, self._reporter, chosen.cpu_minutes
        )
        return Wanted(recipe)


def _applying(roots: Iterable[Root], target: Target) -> list[Need]:
    needs = []
    for need, marker in roots:
        try:
            if not marker or marker.evaluate(target.markers):
                needs.append(need)
        except (UndefinedComparison, UndefinedEnvironmentName):
            message = f"{need.where or need.name}: the marker '{marker}' cannot be evaluated."
            raise InputError(message, "Compare a variable of PEP 508 with a string.") from None
    return needs


def _refuse_unhashed(tree: Sequence[ResolvedPackage], needs: Sequence[Need]) -> None:
    hashed = {need.name for need in needs if need.hashes}
    if loose := [p.name for p in tree if p.chosen.file and p.name not in hashed]:
        raise InputError(
            f"--require-hashes is on, and no hash is given for {', '.join(loose)}.",
            "Add each with its version and --hash; another platform's file may not list them.",
        )


def _mentioned(trees: Iterable[Sequence[ResolvedPackage]]) -> set[str]:
    texts = (text for tree in trees for package in tree for text in package.declared or ())
    return {canonicalize_name(re.split(r"[^\w.-]", text.strip())[0]) for text in texts}


def _test_order(plan: Plan) -> Iterator[tuple[str, list[str]]]:
    """A generic wheel is tested with its requirements, so those that are built come first."""
    position = {spec.key: index for index, spec in enumerate(plan.specs)}
    for target, tree in plan.trees.items():
        below: dict[str, set[str]] = {}
        for package in tree:
            below[package.name] = set(package.requires).union(
                *(below.get(name, ()) for name in package.requires)
            )
            if package.origin == "generic" and (spec := plan.spec_of(package.name, target)):
                needed = filter(None, (plan.spec_of(name, target) for name in below[package.name]))
                yield spec.key, [s.key for s in needed if position[s.key] < position[spec.key]]

"""Loads what the options name, and plans it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import DEFAULT_PYTHON, Target
from wheelforge.plan.graph import Wanted, plan_builds
from wheelforge.plan.plan import Plan
from wheelforge.request.choices import installed_ndk, load_choices
from wheelforge.request.options import Options
from wheelforge.request.projects import recipe_for_path
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store
from wheelforge.system import http
from wheelforge.system.snapshots import snapshot_sources

Named = Wanted | Requirement  # a SPEC with a recipe or a local source, or one that needs the index
Built = Mapping[Target, Mapping[tuple[str, Version], Sequence[str]]]

_ARCHIVES = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")


def make_plan(
    options: Options,
    store: Store,
    reporter: Reporter,
    *,
    built: Built | None = None,
    sketch: bool = False,
) -> Plan:
    """`built` holds the true requirements of wheels that have been built.

    In a `sketch` no sdist is downloaded for the sake of its spec, so a generic build may lack one.
    """
    targets = options.targets()
    if not (options.specs or options.requirements):
        remedy = "Name one, or pass -r FILE; `wheelforge list` shows the recipes."
        raise InputError("No package was named.", remedy)
    fetcher = Fetcher(store, http.Network(options.downloads_folder, options.offline))
    catalog = Catalog(options.catalog, store.snapshots)
    named = {text: _load_spec(text, catalog, store) for text in options.specs}
    if options.source:
        named = _with_checkout(named, options.source, store)
    ndk = installed_ndk(options, targets, store)
    choices = load_choices(options, targets, catalog, ndk)
    lock = None
    if options.lock_file:
        from wheelforge.request import locked

        lock, choices = locked.open_lock(options.lock_file, targets, choices, ndk)
    wanted = [each for each in named.values() if isinstance(each, Wanted)]
    plain = len(wanted) == len(named) and not any(text_has_extras(text) for text in named)
    plain = plain and all(each.checkout or _names_it(each, targets) for each in wanted)
    if plain and not (options.requirements or options.deps):
        specs = plan_builds(dict.fromkeys(targets, wanted), choices, catalog.get)
        plan = Plan(targets, specs)
    else:
        from wheelforge.request.tree import TreePlanner

        planner = TreePlanner(options, catalog, choices, lock, fetcher, reporter)
        plan = planner.plan(named, built or {}, sketch=sketch)
    if lock:
        return locked.hold_to_lock(plan, lock, fetcher)
    return plan


def _names_it(wanted: Wanted, targets: Sequence[Target]) -> bool:
    recipe = wanted.recipe
    if recipe.file.package.serves is None:
        return True
    older = any(Version(target.python) < Version(DEFAULT_PYTHON) for target in targets)
    return not older and any(wanted.specifier.contains(v, True) for v in recipe.versions)


def text_has_extras(spec: str) -> bool:
    return "[" in spec and not Path(spec).exists()


def _load_spec(text: str, catalog: Catalog, store: Store) -> Named:
    if text.endswith(".whl"):
        raise InputError(
            f"{text} is a wheel, not a source.", "See `wheelforge audit`, `repair` and `trim`."
        )
    if text.endswith(".txt") and Path(text).is_file():
        raise InputError(f"{text} is a file, not a package.", f"Write -r {text}.")
    if text.startswith((".", "~")) or text.endswith(_ARCHIVES) or ("/" in text and "@" not in text):
        path = Path(text.rpartition("[")[0] if text_has_extras(text) else text).expanduser()
        if not path.exists():
            raise InputError(f"{text} does not exist.", "Check the path.")
        return Wanted(recipe_for_path(path, catalog, store))
    try:
        requirement = Requirement(text)
    except InvalidRequirement as error:
        raise InputError(
            f"'{text}' is not a requirement.",
            "Write it like name or name==1.2.3, and a local project like ./project.",
            detail=str(error),
        ) from None
    if requirement.url:
        raise InputError(
            f"'{http.redact(text)}' names a URL, which pins nothing.",
            "Download it and name the file, or write a recipe with its hash or commit.",
        )
    recipe = catalog.find(requirement.name)
    if recipe is None and Path(text, "pyproject.toml").is_file():
        raise InputError(
            f"'{text}' could be a package on the index or the folder of that name.",
            f"Write ./{text} for the folder, or '{text}>0' for the package.",
        )
    return Wanted(recipe, requirement.specifier) if recipe else requirement


def _with_checkout(named: dict[str, Named], source: Path, store: Store) -> dict[str, Named]:
    if len(named) != 1:
        raise InputError("--source stands for one package's sources.", "Name that package alone.")
    if not source.expanduser().exists():
        raise InputError(f"--source {source} does not exist.", "Check the path.")
    ((text, wanted),) = named.items()
    if not isinstance(wanted, Wanted):
        raise InputError(
            f"{wanted.name} has no recipe for --source.", f"Name {source} as the SPEC."
        )
    return {
        text: replace(
            wanted, checkout=snapshot_sources(source.expanduser().resolve(), store.snapshots)
        )
    }

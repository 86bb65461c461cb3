"""wheelforge from Python. The command line is a caller of this module like any other.

    from wheelforge.api import Options, build

    result = build(Options(["markupsafe"], abi=["linux-aarch64"]))
    print(result.wheels)

Every failure is a `WheelforgeError`, with the message, remedy and exit status of the command line.
Nothing is printed: pass a `Reporter` to follow the work. Calls share no state but the cache, so
several can run in one process, with different indexes, and in threads.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wheelforge.core.errors import InputError, WheelforgeError
from wheelforge.core.events import Event, Reporter
from wheelforge.execute.pipeline import Outcome, is_cached, run_plan
from wheelforge.plan.indexes import PackageIndexes
from wheelforge.plan.plan import Plan
from wheelforge.plan.steps import Step, steps_of
from wheelforge.request.options import Options, with_project_config
from wheelforge.request.planner import make_plan
from wheelforge.request.resume import UnfinishedPlan

if TYPE_CHECKING:
    from wheelforge.audit import Report
    from wheelforge.release.bundle.result import Bundle

__all__ = [
    "BuildResult",
    "Event",
    "Options",
    "Outcome",
    "PackageIndexes",
    "Plan",
    "Reporter",
    "Step",
    "WheelforgeError",
    "audit",
    "build",
    "bundle",
    "load_plan",
    "plan",
    "steps",
    "with_project_config",
]

_SILENT = Reporter()


@dataclass(frozen=True)
class BuildResult:
    plan: Plan
    outcomes: Sequence[Outcome]  # one for each of the plan's builds, in order

    @property
    def wheels(self) -> list[Path]:
        return [outcome.wheel for outcome in self.outcomes if outcome.wheel]

    @property
    def errors(self) -> list[WheelforgeError]:
        errors = (outcome.error for outcome in self.outcomes if outcome.error)
        return list({error.message: error for error in errors}.values())


def plan(
    options: Options,
    *,
    save: Path | str | None = None,
    audit_all: bool = True,
    reporter: Reporter = _SILENT,
) -> Plan:
    """Decide every version and origin, and compile nothing.

    With `save`, build requirements are pinned as well, and the plan is written to that file.
    Otherwise, `audit_all=False` spares downloading large published wheels in order to audit them.
    """
    with options.open_store() as store:
        planned = make_plan(options, store, reporter, audit_all=audit_all or save is not None)
        if save is None:
            return planned
        from wheelforge.lock.pinning import pinned
        from wheelforge.request.saved import write_plan
        from wheelforge.request.saving import saved_form

        planned = pinned(planned, options, store, reporter)
        write_plan(saved_form(planned, options.requirements), Path(save))
        return planned


def load_plan(
    path: Path | str, options: Options | None = None, *, sources_as_they_are: bool = False
) -> Plan:
    """Read a saved plan, and check that the recipes and local sources that it names are unchanged.

    With `sources_as_they_are`, local sources that differ are built as they now stand.
    """
    from wheelforge.request.loading import plan_from
    from wheelforge.request.saved import read_plan

    options = options or Options()
    with options.open_store() as store:
        document = read_plan(Path(path))
        return plan_from(
            document, options.indexes, store.snapshots, as_they_are=sources_as_they_are
        )


def steps(planned: Plan, options: Options | None = None) -> list[Step]:
    """What would happen to each package, and whether it is verified, untried or known to fail."""
    with (options or Options()).open_store() as store:
        return steps_of(planned, lambda spec: is_cached(spec, store))


def build(
    what: Options | Plan,
    options: Options | None = None,
    *,
    check: bool = True,
    reporter: Reporter = _SILENT,
) -> BuildResult:
    """Build, audit and test wheels.

    Given a `Plan`, it resolves nothing, and `options` only say how to carry it out: the output
    folder, the jobs, the NDK. Unless `check` is false, the first failure is raised.
    """
    options = _settings_in(what, options)
    with options.open_store() as store, UnfinishedPlan(options, store) as unfinished:
        if isinstance(what, Plan):
            planned = what
        else:
            planned = unfinished.load(reporter) or make_plan(options, store, reporter)
        if not options.keep_going:
            planned.refuse_unavailable()
        if planned is not what and not all(is_cached(spec, store) for spec in planned.specs):
            unfinished.keep(planned)
        result = BuildResult(planned, run_plan(planned, options.settings, store, reporter))
    if check:
        for error in result.errors:
            raise error
        planned.refuse_unavailable()
    return result


def bundle(
    what: Options | Plan,
    options: Options | None = None,
    *,
    script: Path | str | None = None,
    data: Sequence[Path | str] = (),
    exempt: Sequence[str] = (),
    shrink: bool = False,
    compile: bool = False,
    runtime: bool = False,
    benchmark: bool = False,
    device: str | None = None,
    timeout: float | None = None,
    check: bool = True,
    reporter: Reporter = _SILENT,
) -> list[Bundle]:
    """Make an app's whole site-packages for each target, as `wheelforge bundle` does.

    Unless `check` is false, a bundle that is over its budget is raised as an error.
    """
    from wheelforge.release.bundle.make import make_bundles
    from wheelforge.release.bundle.options import BundleOptions

    options = _settings_in(what, options)
    wanted = BundleOptions(
        trim=options.trim or "app",
        keep=options.keep,
        drop=options.drop,
        budget=options.budget,
        script=Path(script) if script else None,
        data=list(map(Path, data)),
        exempt=exempt,
        catalog=options.catalog,
        shrink=shrink,
        compile=compile,
        runtime=runtime,
        benchmark=benchmark,
        device=device,
        timeout=timeout,
    )
    # The wheels are those of `build`. Only the bundle is trimmed for an app.
    request = replace(options, deps=True, drop=(), trim="none" if options.trim == "none" else None)
    with options.open_store() as store:
        if isinstance(what, Plan):
            if not what.trees:
                message = "The plan does not say what its packages require."
                raise InputError(message, "Make it again with --deps or -r.")
            bundles = make_bundles(what, options.settings, wanted, store, reporter)
        else:
            with UnfinishedPlan(request, store) as unfinished:
                planned = unfinished.load(reporter) or make_plan(request, store, reporter)
                unfinished.keep(planned)
                bundles = make_bundles(
                    planned,
                    options.settings,
                    wanted,
                    store,
                    reporter,
                    replan=lambda built: make_plan(request, store, reporter, built=built),
                )
    for error in (each.error for each in bundles if check and each.error):
        raise error
    return bundles


def audit(
    paths: Sequence[Path | str],
    *,
    ignore: Collection[str] = (),
    ignore_for: Mapping[str, Collection[str]] | None = None,
    abi: str | None = None,
    api: int | None = None,
    termux: bool = False,
    beside: Sequence[Path] = (),
    python: Path | None = None,
) -> list[Report]:
    """Check wheels, bundles, apps (.apk, .aab, .aar) or libraries, without running them.

    There is one report for each. `ignore` leaves codes out everywhere, and `ignore_for` only for
    the packages that it names. `abi` and `api` describe the target of inputs that do not.
    `beside` are installed too and may supply libraries. `python` is the prefix of the target's
    Python, which tells what standard modules it lacks.
    """
    from wheelforge.audit import audit_files

    files = list(map(Path, [paths] if isinstance(paths, str | Path) else paths))
    return audit_files(
        files,
        ignore=ignore,
        ignore_for=ignore_for,
        abi=abi,
        api=api,
        termux=termux,
        beside=beside,
        python=python,
    )


def _settings_in(what: Options | Plan, options: Options | None) -> Options:
    if isinstance(what, Plan):
        return options or Options()
    if options:
        raise TypeError("Give the options once: a second set is only for a Plan.")
    return what

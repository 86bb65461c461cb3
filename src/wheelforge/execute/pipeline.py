"""Takes each spec of a plan through compile, finish, audit, test and delivery."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import InputError, PrerequisiteError, WheelforgeError
from wheelforge.core.events import Reporter
from wheelforge.core.findings import Finding
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.execute.deliver import deliver
from wheelforge.execute.pins import held_to_pins, installing_only_pins
from wheelforge.execute.prerequisites import prepare_to_compile, provisioner_for
from wheelforge.execute.records import carry_record_over, record_verified
from wheelforge.execute.scheduler import schedule
from wheelforge.execute.shortfall import as_likely_cause, shortfall_of
from wheelforge.execute.verify import untested_error, verify
from wheelforge.plan.plan import Plan
from wheelforge.plan.settings import BuildSettings
from wheelforge.plan.spec import BuildSpec
from wheelforge.runners.smoke import Verdict
from wheelforge.store.store import Entry, Facts, Store
from wheelforge.system.atomic import remove
from wheelforge.system.resources import available_resources

Status = Literal["built", "cached", "failed", "skipped"]
_MOST_OF_ONE_CODE = 3  # warnings that are shown


@dataclass(frozen=True)
class Outcome:
    spec: BuildSpec
    status: Status
    wheel: Path | None = None
    verdict: Verdict | None = None
    cpu_seconds: float | None = None  # of the compile, whenever that was
    error: WheelforgeError | None = None
    shortfall: tuple[Finding, ...] = ()  # native parts that it lacks; a note if on purpose

    @property
    def missing(self) -> list[str]:
        """The native parts that it lost. With any, it is no plain success."""
        return [finding.path for finding in self.shortfall if finding.severity != "note"]

    def as_json(self) -> dict[str, Any]:
        return {
            **self.spec.as_json(),
            "status": self.status,
            "wheel": self.wheel and str(self.wheel),
            "size": self.wheel and self.wheel.stat().st_size,
            "test": self.verdict and self.verdict.status,
            "runner": self.verdict and self.verdict.runner,
            "cpu_seconds": self.cpu_seconds,
            "error": self.error and self.error.message,
            "complete": self.wheel and not self.missing,
            "missing": [finding.as_json() for finding in self.shortfall],
        }


def is_cached(spec: BuildSpec, store: Store) -> bool:
    """Whether it needs no compile."""
    return store.has("builds", spec.build_key)


def run_plan(
    plan: Plan, settings: BuildSettings, store: Store, reporter: Reporter
) -> list[Outcome]:
    """One outcome for each spec, in the plan's order. A spec's failure is in its outcome."""
    out = settings.out
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is not a folder.", "Name a folder, new or existing.")
    provisioner = provisioner_for(plan, settings, store, reporter)
    _refuse_other_ndk(plan, provisioner)
    outcomes = _run(held_to_pins(plan, store, reporter), settings, provisioner)
    return [replace(each, spec=spec) for each, spec in zip(outcomes, plan.specs, strict=True)]


def _refuse_other_ndk(plan: Plan, provisioner: Provisioner) -> None:
    planned = {spec.toolchain.identity for spec in plan.specs if spec.target.os == "android"}
    if (ndk := provisioner.ndk) and (others := planned - {ndk.identity}):
        raise PrerequisiteError(
            f"The plan was made for {min(others)}, and this build would use {ndk.identity}.",
            "Name the planned one with --ndk, or plan again with this one.",
        )


def _run(plan: Plan, settings: BuildSettings, provisioner: Provisioner) -> list[Outcome]:
    unfetched = prepare_to_compile(plan, settings, provisioner)
    if unfetched and not settings.keep_going:
        return [_unfinished(spec, unfetched) for spec in plan.specs]
    pipeline = _Pipeline(plan, settings, provisioner, unfetched)
    done = schedule(
        plan.specs,
        pipeline.run,
        available_resources(),
        keep_going=settings.keep_going,
        fixed_jobs=settings.jobs,
        after=plan.after,
    )
    return [done.results.get(spec.key) or _unfinished(spec, done.failures) for spec in plan.specs]


def _unfinished(spec: BuildSpec, failures: Mapping[str, WheelforgeError]) -> Outcome:
    error = failures.get(spec.key)
    return Outcome(spec, "failed" if error else "skipped", error=error)


@dataclass(frozen=True)
class _Pipeline:
    plan: Plan
    settings: BuildSettings
    provisioner: Provisioner
    unfetched: Mapping[str, WheelforgeError]
    wheels: dict[str, Path] = field(default_factory=dict)  # in the store, by key
    digests: dict[Path, str] = field(default_factory=dict)  # of those wheels

    def run(self, spec: BuildSpec, jobs: int) -> Outcome:
        if error := self.unfetched.get(spec.key):
            raise error
        reporter = self.provisioner.reporter.about(spec.label)
        provisioner = replace(self.provisioner, reporter=reporter)
        store, settings = provisioner.store, self.settings
        for note in spec.body.notes:
            reporter.note(note)
        if spec.body.known_failure:
            reporter.warn(f"this is known to fail: {spec.body.known_failure}")
        compiled, status = _compile(spec, installing_only_pins(provisioner, self.plan), jobs)
        if spec.is_library:
            carry_record_over(spec, store)
            return Outcome(spec, status, cpu_seconds=compiled["cpu_seconds"])

        companions = [self.wheels[each.key] for each in spec.all_wheels]
        finished = _finish(spec, provisioner, companions)
        stored = self.wheels[spec.key] = finished.path / finished.facts["wheel"]
        self.digests[stored] = finished.facts["sha256"]
        shortfall = shortfall_of(spec, compiled, provisioner)
        _warn_of(finished.facts["findings"], reporter)
        verdict = Verdict("not run", reason="--no-test was given")
        if settings.test:
            tree = self.plan.trees.get(spec.target, ())
            with as_likely_cause(shortfall):
                verdict = verify(
                    spec, stored, companions, self.digests, provisioner, settings, tree
                )
        wheel = deliver(spec, finished, compiled, verdict, shortfall, settings.out)
        if verdict.status == "passed":
            record_verified(spec, wheel, verdict, store)
        is_refused = settings.require_test and verdict.status != "passed"
        refusal = untested_error(wheel, verdict) if is_refused else None
        return Outcome(spec, status, wheel, verdict, compiled["cpu_seconds"], refusal, shortfall)


def _warn_of(findings: Sequence[Facts], reporter: Reporter) -> None:
    seen = Counter[str]()
    for finding in (each for each in findings if each["severity"] == "warning"):
        seen[finding["code"]] += 1
        if seen[finding["code"]] <= _MOST_OF_ONE_CODE:
            reporter.warn("[{code}] {path}: {message}".format(**finding))
    for code, count in seen.items():
        if (more := count - _MOST_OF_ONE_CODE) > 0:
            reporter.warn(f"[{code}] and {more} more, which the wheel's provenance record lists")


# Compiling and finishing import much that a repeated build has no use for.


def _compile(spec: BuildSpec, provisioner: Provisioner, jobs: int) -> tuple[Facts, Status]:
    store, compiled_here = provisioner.store, []

    def make(folder: Path) -> Facts:
        from wheelforge.buildenv.workspace import Workspace
        from wheelforge.catalog.timelines import timeline_key
        from wheelforge.execute.cache_hits import CacheHits
        from wheelforge.execute.compile import compile_into
        from wheelforge.execute.repair import patch_into
        from wheelforge.execute.time_left import telling_time_left

        compiled_here.append(spec)
        if spec.repaired_wheel:
            return patch_into(folder, spec, provisioner)
        key = timeline_key(spec.name, spec.target.abi.name, spec.version)
        hits = CacheHits(Workspace(store.path("work", spec.build_key)).ccache_log)
        learnt, plain = store.folder("logs"), provisioner.reporter
        with telling_time_left(key, jobs, learnt, plain, hits.are_most) as reporter:
            return compile_into(folder, spec, replace(provisioner, reporter=reporter), jobs)

    entry = store.ensure("builds", spec.build_key, make, provisioner.reporter)
    if compiled_here:
        remove(store.path("work", spec.build_key))
    return entry.facts, "built" if compiled_here else "cached"


def _finish(spec: BuildSpec, provisioner: Provisioner, companions: Sequence[Path]) -> Entry:
    def make(folder: Path) -> Facts:
        from wheelforge.execute.finish import finish_into

        return {**finish_into(folder, spec, provisioner, companions), "notices": notices}

    store, notices = provisioner.store, _ndk_notices(spec, provisioner)
    entry = store.ensure("wheels", spec.wheel_key, make, provisioner.reporter)
    if entry.facts.get("notices") == notices:
        return entry
    return store.ensure("wheels", hash_value([spec.wheel_key, notices]), make, provisioner.reporter)


def _ndk_notices(spec: BuildSpec, provisioner: Provisioner) -> list[str]:
    """The only licences that are packed and that no plan can pin: it may be made without an NDK."""
    if not (ndk := provisioner.ndk) or spec.target.os != "android":
        return []
    patterns = {pattern for each in spec.toolchain.runtimes for pattern in each.license_files}
    return sorted(hash_file(file) for pattern in patterns for file in ndk.root.glob(pattern))

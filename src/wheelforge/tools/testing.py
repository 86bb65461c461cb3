"""Tests wheels that already exist, ours or anyone's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.catalog.recipes import Catalog
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.hashing import hash_file
from wheelforge.core.targets import ABIS, DEFAULT_API, DEFAULT_PYTHON, PYTHONS, Target, make_target
from wheelforge.execute.dependencies import DependencyFinder, no_wheels_error
from wheelforge.execute.pipeline import run_plan
from wheelforge.execute.prerequisites import require_ndk
from wheelforge.execute.provenance import describe_test, read_record, record_path, write_test
from wheelforge.formats.wheel import WheelFile
from wheelforge.formats.wheel_name import WheelName
from wheelforge.plan.conditions import Case, evaluate
from wheelforge.plan.features import choose_features
from wheelforge.plan.graph import TargetPlanner
from wheelforge.plan.plan import Plan
from wheelforge.request.choices import load_choices
from wheelforge.request.options import Options
from wheelforge.runners.adb import Device
from wheelforge.runners.device import check_device
from wheelforge.runners.roots import NoRunnerError, find_root
from wheelforge.runners.smoke import SmokeTest, Verdict, run_smoke_test
from wheelforge.sources.fetcher import Fetcher
from wheelforge.store.store import Store
from wheelforge.system.http import Network
from wheelforge.system.machine import require_build_machine

_SUITE_SECONDS = 4 * 3600
_BUILT_OTHERWISE = (
    "wheelforge did not build this wheel, and it fails the recipe's smoke test, which expects "
    "the recipe's features. Only its imports were tested."
)


@dataclass(frozen=True)
class Extras:
    """What `test` can be asked for beyond the recipe's smoke test under qemu."""

    script: Path | None = None
    pytest: Sequence[str] | None = None
    requires: Sequence[str] = ()
    benchmark: bool = False
    device: str | None = None  # its serial; empty for the only one
    timeout: float | None = None
    cpu: str | None = None  # one of qemu's models
    data: Sequence[Path] = ()  # put beside the script
    exempt: Sequence[str] = ()  # modules not to import


def run_wheels(
    wheels: Sequence[Path], options: Options, extras: Extras, store: Store, reporter: Reporter
) -> Iterator[tuple[Path, Verdict]]:
    """Each wheel is tested with what it requires, taken first from the others for its target."""
    require_build_machine()
    names = {wheel: _read_name(wheel) for wheel in wheels}
    targets = {wheel: _target_of(wheel, name, options) for wheel, name in names.items()}
    catalog = Catalog(options.catalog)
    device = None if extras.device is None else Device(extras.device)
    tested = targets if extras.pytest is None else _owners(extras.pytest, targets)
    for wheel, target in tested.items():
        others = [
            other
            for other in wheels
            if targets[other] in (target, None)
            and names[other].distribution != names[wheel].distribution
        ]
        if target is None:
            if not any(targets.values()):
                raise InputError(f"{wheel.name} is for any platform.", "Choose one with --abi.")
            continue
        about, sha256 = reporter.about(wheel.name), hash_file(wheel)
        try:
            if device:
                check_device(device, target)
            test, provisioner = prepare_smoke_test(target, options, catalog, store, about, device)
            test, requires = _as_declared(replace(test, wheels=[wheel]), sha256, extras, catalog)
            test = _with_extras(
                _with_companions(test, requires, others, extras, provisioner), extras
            )
            root = device or find_root(target, options.settings, provisioner)
            log = store.folder("logs") / f"{wheel.stem}.test.log"
            log.write_text("")
            with about.stage("test"):
                verdict = run_smoke_test(test, root, provisioner, log)
                if _expects_our_build(test, verdict, extras):
                    verdict = run_smoke_test(replace(test, script=None), root, provisioner, log)
                    verdict = replace(verdict, warnings=[_BUILT_OTHERWISE, *verdict.warnings])
            _record(wheel, sha256, verdict, extras, about)
        except NoRunnerError as error:
            verdict = Verdict("not run", "", error.message, error.remedy, error.detail)
        yield wheel, verdict


def prepare_smoke_test(
    target: Target,
    options: Options,
    catalog: Catalog,
    store: Store,
    reporter: Reporter,
    device: Device | None = None,
) -> tuple[SmokeTest, Provisioner]:
    """A test of no wheel yet, with its Python ready to run."""
    settings = options.settings
    fetcher = Fetcher(store, Network(settings.downloads, settings.offline))
    if not device:
        find_root(target, settings, Provisioner(fetcher, None, reporter))
    ndk = require_ndk(settings, fetcher, reporter) if target.os == "android" else None
    planner = TargetPlanner(target, load_choices(options, [target], catalog, ndk), catalog.get)
    python = planner.plan_python()
    for outcome in run_plan(
        Plan([target], list(planner.specs.values())), settings, store, reporter
    ):
        if outcome.error:
            raise outcome.error
    return SmokeTest(target, planner.toolchain, python, wheels=()), Provisioner(
        fetcher, ndk, reporter
    )


def _read_name(wheel: Path) -> WheelName:
    with WheelFile(wheel) as opened:
        for member in opened.members:
            opened.hash(member)  # a damaged member is refused here, not by the installer
        return opened.filename


def _target_of(wheel: Path, name: WheelName, options: Options) -> Target | None:
    """None for a pure wheel, unless --abi says where to run it."""
    versions = [v for v in PYTHONS if f"cp{v.replace('.', '')}" in name.abi.split(".")]
    if not versions and name.abi not in ("abi3", "none"):
        raise InputError(
            f"{wheel.name} is for {name.abi}, which cannot be run here.",
            f"Wheels for Python {' and '.join(PYTHONS)} can.",
        )
    python = next(iter([*versions, *options.python]), DEFAULT_PYTHON)
    if name.platform == "any":
        return replace(options, python=[python]).targets()[0] if options.abi else None
    for abi in ABIS.values():
        system = r"android_(\d+)" if abi.os == "android" else r"(?:many)?linux[\d_]*()"
        if match := re.fullmatch(rf"{system}_{abi.tag_arch}", name.platform.split(".")[0]):
            return make_target(abi.name, python, max(int(match[1] or 0), DEFAULT_API))
    raise InputError(
        f"{wheel.name} is for {name.platform}, which cannot be run here.",
        f"Wheels for {', '.join(ABIS)} can.",
    )


def _as_declared(
    test: SmokeTest, sha256: str, extras: Extras, catalog: Catalog
) -> tuple[SmokeTest, Sequence[str]]:
    """With what the wheel's recipe says of its test, and the requirements of its script."""
    name = WheelName.parse(test.wheels[0].name)
    test = replace(test, script=extras.script)
    recipe = catalog.find_for(name.distribution, test.target.os)
    if not (recipe and recipe.folder and recipe.file.package.kind == "wheel"):
        return test, ()
    version, _, local = name.version.partition("+")
    built = (read_record(test.wheels[0], sha256) or {}).get("test", {}).get("features")
    features = built if isinstance(built, dict) else choose_features(recipe, test.target, ())
    body = evaluate(recipe.file, Case(test.target, version, features))
    declared, published = body.test, () if body.source.path else [name.distribution]
    test = replace(test, exempt=declared.exempt, published=published)
    # Without a record, the smoke test cannot be told what a variant was built with.
    if extras.script or extras.pytest is not None or (local and built is None):
        return test, declared.requires if extras.pytest is not None else ()
    return replace(
        test,
        script=recipe.folder / declared.script if declared.script else None,
        files=[recipe.folder / file for file in declared.files],
        features=features,
        timeout=declared.timeout,
    ), declared.requires


def _with_companions(
    test: SmokeTest,
    requires: Sequence[str],
    others: Sequence[Path],
    extras: Extras,
    provisioner: Provisioner,
) -> SmokeTest:
    files = [Path(text) for text in extras.requires if text.endswith(".whl") and "@" not in text]
    texts = [text for text in extras.requires if Path(text) not in files]
    texts += [*requires, *(["pytest"] if extras.pytest is not None else [])]
    # A script may use any wheel that was named. Imports get only what is required.
    named = [*files, *(others if test.script or extras.pytest is not None else ())]
    for file in files:
        _read_name(file)
    finder = DependencyFinder(
        test.target,
        provisioner.fetcher,
        provisioner.reporter,
        given=others,
        folder=test.wheels[0].resolve().parent,
    )
    found = finder.find([*named, *test.wheels], texts)
    if found.missing:
        raise no_wheels_error(found.missing, test.target)
    return replace(test, companions=[*found.wheels, *named])


def _owners(
    arguments: Sequence[str], targets: Mapping[Path, Target | None]
) -> dict[Path, Target | None]:
    """The wheels whose packages pytest is pointed at. The others are only installed."""
    named = {argument.partition(".")[0] for argument in arguments}

    def packages(wheel: Path) -> set[str]:
        with WheelFile(wheel) as opened:
            return {member.partition("/")[0] for member in opened.members}

    if not (owners := {wheel: at for wheel, at in targets.items() if named & packages(wheel)}):
        raise InputError(
            "--pytest names no package of these wheels.", "Write it like --pytest package.module."
        )
    return owners


def _with_extras(test: SmokeTest, extras: Extras) -> SmokeTest:
    wheel = test.wheels[0]
    if (extras.benchmark or extras.data) and not test.script and extras.pytest is None:
        raise InputError(
            f"{wheel.name} has no smoke test to {'time' if extras.benchmark else 'read --data'}.",
            "Pass --script FILE."
            + " Its functions named bench_* are timed, or else all of it." * extras.benchmark,
        )
    if extras.pytest is not None:
        archives = (w.parent / "tests" / f"{w.stem}.tests.zip" for w in (wheel, *test.companions))
        found = [archive for archive in archives if archive.is_file()]
        test = replace(test, pytest=extras.pytest, test_archives=found, timeout=_SUITE_SECONDS)
    return replace(
        test,
        files=[*test.files, *extras.data],
        exempt={**dict.fromkeys(extras.exempt, "--exempt was given"), **test.exempt},
        benchmark=extras.benchmark,
        timeout=extras.timeout or test.timeout,
        cpu=extras.cpu,
    )


def _expects_our_build(test: SmokeTest, verdict: Verdict, extras: Extras) -> bool:
    """Whether a recipe's script may have failed only because someone else built the wheel."""
    from wheelforge.finish.sbom.wheel import SBOM_NAME

    error = verdict.output.rpartition("\n")[2]
    signs = ("ImportError", "AssertionError") if test.features else ("ImportError",)
    if not (verdict.status == "failed" and error.startswith(signs) and test.published):
        return False
    with WheelFile(test.wheels[0]) as wheel:
        is_ours = any(name.endswith(f"/sboms/{SBOM_NAME}") for name in wheel.members)
    return bool(test.script) and not (is_ours or extras.benchmark)


def _record(wheel: Path, sha256: str, verdict: Verdict, extras: Extras, reporter: Reporter) -> None:
    """Only the wheel's own test overrules an earlier one. A user's script may fail by itself."""
    record, path = read_record(wheel, sha256), record_path(wheel)
    was_run = (record or {}).get("test", {}).get("status") in ("passed", "failed")
    is_own = not extras.script and extras.pytest is None
    if verdict.status == "passed":
        counts = is_own or not was_run
    else:
        counts = bool(record) and is_own and not (extras.cpu or extras.timeout or extras.requires)
    if not counts:
        return
    if not record and path.exists():
        reporter.warn(f"{path} is not a record of this wheel. Remove it to have the test recorded.")
        return
    added = {"script": extras.script and extras.script.name, "requires": list(extras.requires)}
    try:
        write_test(wheel, sha256, describe_test(verdict) | {k: v for k, v in added.items() if v})
    except OSError as error:
        reporter.warn(f"the test cannot be recorded in {path}: {error.strerror}")

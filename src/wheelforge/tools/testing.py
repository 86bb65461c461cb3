"""Tests wheels that already exist, ours or anyone's."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.schema import Test
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.core.targets import ABIS, DEFAULT_API, DEFAULT_PYTHON, PYTHONS, Target, make_target
from wheelforge.execute.deliver import PROVENANCE_SUFFIX
from wheelforge.execute.pipeline import run_plan
from wheelforge.execute.prerequisites import require_ndk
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

_SUITE_SECONDS = 4 * 3600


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


def run_wheels(
    wheels: Sequence[Path], options: Options, extras: Extras, store: Store, reporter: Reporter
) -> Iterator[tuple[Path, Verdict]]:
    """Each wheel is tested with the others for its target installed beside it."""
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
        about = reporter.about(wheel.name)
        try:
            if device:
                check_device(device, target)
            test, provisioner = prepare_smoke_test(target, options, catalog, store, about, device)
            test = replace(test, wheels=[wheel], companions=others)
            test = _with_extras(_with_script(test, names[wheel], extras.script, catalog), extras)
            test = replace(test, cpu=extras.cpu)
            root = device or find_root(target, options.settings, provisioner)
            log = store.folder("logs") / f"{wheel.stem}.test.log"
            log.write_text("")
            with about.stage("test"):
                verdict = run_smoke_test(test, root, provisioner, log)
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


def _with_script(
    test: SmokeTest, name: WheelName, script: Path | None, catalog: Catalog
) -> SmokeTest:
    wheel = test.wheels[0]
    test = replace(test, with_dependencies=True, wheel_folders=[wheel.resolve().parent])
    recipe, built = catalog.find(name.distribution), _provenance(wheel)
    if script or not (recipe and recipe.folder and recipe.file.package.kind == "wheel"):
        return replace(test, script=script)
    version, _, local = name.version.partition("+")
    features: Mapping[str, object]
    if built is not None:
        features = built
    elif not local:
        features = choose_features(recipe, test.target, ())
    else:
        return test  # the smoke test cannot be told what the wheel was built with
    declared: Test = evaluate(recipe.file, Case(test.target, version, features)).test
    return replace(
        test,
        requirements=declared.requires,
        script=recipe.folder / declared.script if declared.script else None,
        files=[recipe.folder / file for file in declared.files],
        features=features,
        timeout=declared.timeout,
    )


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
    wheel, requirements = test.wheels[0], [*test.requirements, *extras.requires]
    if extras.benchmark and not test.script:
        raise InputError(
            f"{wheel.name} has no smoke test to time.",
            "Pass --script FILE. Its functions named bench_* are timed, or else all of it.",
        )
    if extras.pytest is not None:
        archives = (w.parent / "tests" / f"{w.stem}.tests.zip" for w in (wheel, *test.companions))
        test = replace(
            test,
            pytest=extras.pytest,
            test_archives=[archive for archive in archives if archive.is_file()],
            script=extras.script,
            timeout=_SUITE_SECONDS,
        )
        requirements.append("pytest")
    timeout = extras.timeout or test.timeout
    return replace(test, requirements=requirements, benchmark=extras.benchmark, timeout=timeout)


def _provenance(wheel: Path) -> Mapping[str, object] | None:
    """The features that the wheel was built with."""
    try:
        record = json.loads(wheel.with_name(wheel.name + PROVENANCE_SUFFIX).read_bytes())
        return dict(record["test"]["features"])
    except (OSError, ValueError, KeyError, TypeError):
        return None

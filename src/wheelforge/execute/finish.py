"""Finishes a compiled wheel and audits its final bytes."""

from __future__ import annotations

import fnmatch
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelforge.audit import audit_wheel
from wheelforge.buildenv.openmp import realigned_openmp
from wheelforge.buildenv.provision import Provisioner
from wheelforge.core.errors import WorkError
from wheelforge.core.findings import Finding, errors_in
from wheelforge.core.hashing import hash_file
from wheelforge.core.sizes import format_size, parse_size
from wheelforge.execute.components import describe_source
from wheelforge.execute.logs import log_path
from wheelforge.finish.built import FinishJob, finish_wheel
from wheelforge.formats.wheel import WheelFile
from wheelforge.plan.spec import BuildSpec
from wheelforge.store.store import Facts


def finish_into(
    folder: Path, spec: BuildSpec, provisioner: Provisioner, beside: Sequence[Path]
) -> Facts:
    """Leave the wheel and its side archives in `folder`, or raise if it must not ship."""
    reporter, trim = provisioner.reporter, spec.body.trim
    compiler = provisioner.compiler(spec.toolchain, spec.target)
    libraries = [provisioner.built(library) / "prefix" / "lib" for library in spec.all_libraries]
    with reporter.stage("finish"):
        libraries += realigned_openmp(spec, compiler, provisioner.store)
        finished = finish_wheel(
            next(provisioner.built(spec).glob("*.whl")),
            folder,
            FinishJob(
                target=spec.target,
                local_version=spec.local_version,
                build_number=spec.build_number,
                profile=trim.profile,
                keep=tuple(trim.keep),
                drop=tuple(trim.drop),
                library_dirs=(*libraries, *compiler.runtime_dirs),
                replaced=spec.body.repair.libraries,
                dependencies=tuple(beside),
                shares_libraries=spec.shares_libraries,
                source=describe_source(spec, provisioner),
                forget=_own_paths(spec, provisioner),
                log=log_path(spec, provisioner.store),
            ),
        )
    with reporter.stage("audit"):
        report = audit_wheel(finished.wheel, ignore=spec.body.audit.ignore, beside=beside)
        findings = [*finished.trim.findings, *report.findings]
        findings += _broken_expectations(spec, finished.wheel)
        if errors := errors_in(findings):
            raise WorkError(
                f"{finished.wheel.name} failed its audit, so it was not written.",
                f"The compile is kept: {provisioner.built(spec)}",
                detail=_why_absent(spec, provisioner, errors),
                findings=errors,
            )
    trimmed = {name: kind for name, kind in finished.trim.removed.items() if kind != "tests"}
    if removed := Counter(finished.trim.removed.values()):
        counts = ", ".join(f"{kind}: {count}" for kind, count in removed.items())
        reporter.note(f"trimming removed files ({counts}); --keep PATTERN keeps one")
    return {
        "label": spec.label,
        "wheel": finished.wheel.name,
        "sha256": hash_file(finished.wheel),
        "symbols": finished.symbols and finished.symbols.name,
        "tests": finished.tests and finished.tests.name,
        "trimmed": trimmed,  # the tests have an archive of their own
        "findings": [finding.as_json() for finding in findings],
    }


def _why_absent(spec: BuildSpec, provisioner: Provisioner, errors: Sequence[Finding]) -> str:
    """An expected module is most often absent because the build carried on after it failed."""
    compiled = provisioner.store.get("builds", spec.build_key)
    if not compiled or all(error.code != "expected-file-missing" for error in errors):
        return ""
    return "\n".join(dict.fromkeys(compiled.facts.get("survived_errors", {}).values()))


def _own_paths(spec: BuildSpec, provisioner: Provisioner) -> tuple[tuple[str, str], ...]:
    """Some builds write their folders into the wheel. The compiler maps them the same way."""
    compiled = provisioner.store.get("builds", spec.build_key)
    assert compiled
    # As it was for the compile, which may have run on another machine.
    work = compiled.facts.get("work", str(provisioner.store.path("work", spec.build_key)))
    return ((work, "/wheelforge/work"), (str(provisioner.store.root), "/wheelforge"))


def _broken_expectations(spec: BuildSpec, wheel: Path) -> Iterator[Finding]:
    expected = spec.body.audit
    with WheelFile(wheel) as opened:
        names = list(opened.members)
    # A recipe is written for native code, so one that yields none has silently gone wrong.
    for pattern in expected.expect or (["*.so*"] if spec.origin == "recipe" else []):
        if not fnmatch.filter(names, pattern):
            yield Finding(
                "expected-file-missing",
                "error",
                pattern,
                "The recipe expects such a file, and the wheel has none.",
                "See in the log why it was not built or packed, or correct audit.expect.",
            )
    size = wheel.stat().st_size
    if expected.max_size and size > parse_size(expected.max_size):
        yield Finding(
            "over-size-limit",
            "error",
            wheel.name,
            f"It is {format_size(size)}, and the recipe allows {expected.max_size}.",
            "Turn features off, drop files with --drop, or raise audit.max-size.",
        )

"""Reopens a build's environment, or prepares one."""

from __future__ import annotations

import json
from dataclasses import replace

from wheelforge.buildenv.crossenv import HOOK_SWITCH
from wheelforge.buildenv.workspace import Workspace
from wheelforge.core.errors import InputError
from wheelforge.core.events import Reporter
from wheelforge.execute.compile import prepare
from wheelforge.execute.logs import find_logs
from wheelforge.execute.pipeline import run_plan
from wheelforge.execute.prerequisites import provisioner_for
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store
from wheelforge.store.work import work_folder
from wheelforge.system.process import clean_environment
from wheelforge.system.resources import available_resources


def reopen(store: Store, key: str) -> Workspace:
    for log in find_logs(store, key=key):
        workspace = Workspace(work_folder(store, log.key))
        if workspace.saved_environ.exists():
            _refuse_running(store, log.key)
            return workspace
    raise InputError(
        f"No unfinished build has the key {key}: it has succeeded since, or was pruned.",
        "Leave out --key, and give the arguments of the build, to prepare a fresh environment.",
    )


def prepare_fresh(options: Options, store: Store, reporter: Reporter) -> Workspace:
    """Build what the package needs, and lay out its own sources and environment."""
    if len(options.specs) != 1 or len(options.targets()) != 1:
        raise InputError("A shell is for one build.", "Name one package, ABI and Python.")
    plan = make_plan(options, store, reporter)
    if any(tree[-1].origin not in ("recipe", "generic") for tree in plan.trees.values()):
        raise InputError(f"{options.specs[0]} is not built from source.", "See `wheelforge plan`.")
    *needed, spec = plan.specs
    if spec.repaired_wheel:
        raise InputError(f"{spec.name} is repaired, not compiled.", "See `wheelforge plan`.")
    settings = replace(options.settings, test=False)
    provisioner = provisioner_for(plan, settings, store, reporter.about(spec.label))
    for outcome in run_plan(replace(plan, specs=needed), settings, store, reporter):
        if outcome.error:
            raise outcome.error
    _refuse_running(store, spec.build_key)
    workspace = Workspace(work_folder(store, spec.build_key))
    jobs = options.jobs or available_resources().cores
    prepare(spec, workspace, provisioner, jobs)
    return workspace


def enter(workspace: Workspace, terminal: str) -> dict[str, str]:
    """The environment as the driver had it. The next build will not trust this folder."""
    workspace.touched.touch()
    saved = json.loads(workspace.saved_environ.read_text(encoding="utf-8"))
    cross = {HOOK_SWITCH: "1"} if workspace.python.is_dir() else {}
    return clean_environment(**cross | saved, TERM=terminal, PS1=r"(wheelforge) \W\$ ")


def _refuse_running(store: Store, key: str) -> None:
    if store.is_being_made("builds", key):
        raise InputError("That build is running now.", "Watch it with `wheelforge logs --follow`.")

"""A fake GitHub Actions: runs a workflow's jobs here, each in a workspace and cache of its own.

`run` steps and local composite actions really run. GitHub's own actions are imitated.
"""

import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from wheelforge.system.snapshots import restore, take_snapshot

CHECKOUT = Path(__file__).parents[2]
_OWN_REPOSITORY = "team/wheelforge"
_TOKEN = re.compile(r"'[^']*'|\.[\w-]+|\[\d+\]|&&|\|\||!=|!|[A-Za-z]\w*\(?")
_STATUS_CHECK = re.compile(r"\b(always|failure|cancelled)\(")


class _Value:
    """Indexing follows GitHub's rule: what is absent is null, and so is anything below it."""

    def __init__(self, key):
        self.key = key

    def __rmatmul__(self, holder):
        try:
            return holder[self.key]
        except (LookupError, TypeError):
            return None


def evaluate(expression, contexts):
    def translate(match):
        token = match[0]
        if token[0] in ".[":
            return f" @ _Value({token[1:]!r})" if token[0] == "." else f" @ _Value({token[1:-1]})"
        if token[0].isalpha() and not token.endswith("("):
            return f"contexts[{token!r}]"
        return {"&&": " and ", "||": " or ", "!": " not "}.get(token, token)

    names = {
        "_Value": _Value,
        "contexts": contexts,
        "fromJSON": json.loads,
        "toJSON": lambda value: json.dumps(value, indent=2),
        "always": lambda: True,
        "cancelled": lambda: False,
        "failure": lambda: contexts["failed"],
    }
    return eval(_TOKEN.sub(translate, expression).strip(), names)


def expand(value, contexts):
    def text(match):
        found = evaluate(match[1], contexts)
        return "" if found is None else found if isinstance(found, str) else json.dumps(found)

    if isinstance(value, dict):
        return {name: expand(each, contexts) for name, each in value.items()}
    return re.sub(r"\$\{\{(.*?)\}\}", text, value) if isinstance(value, str) else value


def _holds(condition, contexts, all_well):
    condition = condition.removeprefix("${{").removesuffix("}}")
    if not (all_well or _STATUS_CHECK.search(condition)):
        return False
    return not condition or bool(evaluate(condition, contexts))


@dataclass
class Job:
    name: str
    folder: Path
    env: dict
    log: str = ""
    failed: bool = False
    variables_seen: set = field(default_factory=set)  # the values that any step was given

    @property
    def summary(self):
        return (self.folder / "summary").read_text()


class FakeGitHub:
    def __init__(self, folder, project, new_cache, env=(), *, really_install=False):
        self.folder, self.project, self.new_cache = folder, project, new_cache
        self.env, self.really_install = dict(env), really_install
        self.runs, self.caches = 0, {}

    def run(self, workflow, inputs=(), secrets=(), only=None):
        """The jobs that ran, by name. `only` replaces a matrix of the workflow's own."""
        self.runs += 1
        self.artifacts, self.jobs, needs = {}, {}, {}
        workflow = yaml.safe_load(workflow.read_text())
        declared = (workflow[True].get("workflow_call") or {}).get("inputs", {})  # True is `on`
        inputs = {name: each["default"] for name, each in declared.items()} | dict(inputs)
        assert inputs.keys() == declared.keys()
        for name, job in workflow["jobs"].items():
            earlier = [job["needs"]] if isinstance(job.get("needs"), str) else job.get("needs", [])
            results = {needs[each]["result"] for each in earlier}
            contexts = {
                "inputs": inputs,
                "secrets": dict(secrets),
                "needs": {each: needs[each] for each in earlier},
                "github": {"run_id": self.runs, "run_attempt": 1, "token": "fake"},
                "job": {"workflow_repository": _OWN_REPOSITORY, "workflow_sha": "HEAD"},
                "failed": "failure" in results,
            }
            needs[name] = {"result": "skipped", "outputs": {}}
            if _holds(job.get("if", ""), contexts, results <= {"success"}):
                matrix = only or job.get("strategy", {}).get("matrix", '{"include": [{}]}')
                entries = json.loads(expand(matrix, contexts))["include"]
                done = [self._job(name, job, {**contexts, "matrix": each}) for each in entries]
                result = "failure" if any(failed for failed, _ in done) else "success"
                needs[name] = {"result": result, "outputs": done[-1][1]}
        return self.jobs

    def _job(self, name, declared, contexts):
        name = expand(declared.get("name", name), contexts)
        folder = self.folder / f"run-{self.runs}" / name
        (folder / "workspace").mkdir(parents=True)
        # As actions/cache would restore them: the tools, and nothing that was built.
        self.new_cache(folder / "temp" / "wheelforge" / "cache")
        env = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("WHEELFORGE_", "GITHUB_"))},
            **self.env,
            **expand(declared.get("env", {}), contexts),
            "GITHUB_ACTIONS": "true",
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "RUNNER_TEMP": str(folder / "temp"),
        }
        job = self.jobs[name] = Job(name, folder, env)
        self._after = []
        contexts = self._steps(declared["steps"], contexts, job)
        for save in self._after * (not job.failed):
            save()
        return job.failed, expand(declared.get("outputs", {}), contexts)

    def _steps(self, steps, contexts, job, action=""):
        contexts = {**contexts, "steps": {}}
        for step in steps:
            contexts["failed"] = job.failed
            if _holds(step.get("if", ""), contexts, not job.failed):
                outputs = self._step(expand(step, contexts), contexts, job, action)
                contexts["steps"][step.get("id")] = {"outputs": outputs}
        return contexts

    def _step(self, step, contexts, job, action):
        workspace, given = job.folder / "workspace", step.get("with", {})
        if step.get("id") == "install" and not self.really_install:
            if not (venv := job.folder / "temp" / "wheelforge" / "venv").exists():
                venv.symlink_to(sys.prefix)
            return {}
        if "run" in step:
            return self._shell(step, job, action)
        if step["uses"].startswith("./"):
            folder = workspace / step["uses"]
            declared = yaml.safe_load((folder / "action.yml").read_text())
            inputs = {name: each["default"] for name, each in declared["inputs"].items()} | given
            visible = {"inputs": inputs, "github": contexts["github"]}
            inner = self._steps(declared["runs"]["steps"], visible, job, folder)
            return {
                name: expand(each["value"], inner) for name, each in declared["outputs"].items()
            }
        imitation = step["uses"].partition("@")[0].removeprefix("actions/")
        return getattr(self, "_" + re.sub("[-/]", "_", imitation))(given, workspace)

    def _shell(self, step, job, action):
        files = {f"GITHUB_{name}": job.folder / name for name in ("OUTPUT", "ENV", "PATH")}
        for file in files.values():
            file.write_text("")
        env = {**job.env, **step.get("env", {}), **files, "GITHUB_ACTION_PATH": action}
        job.variables_seen |= set(map(str, env.values()))
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=job.folder / "workspace" / step.get("working-directory", "."),
            env={name: str(value) for name, value in env.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        job.log += done.stdout
        job.failed |= bool(done.returncode)
        outputs, variables, paths = (file.read_text().splitlines() for file in files.values())
        job.env |= dict(line.split("=", 1) for line in variables)
        job.env["PATH"] = os.pathsep.join([*paths, job.env["PATH"]])
        return dict(line.split("=", 1) for line in outputs)

    def _checkout(self, given, workspace):
        destination = workspace / given.get("path", ".")
        if given.get("repository") != _OWN_REPOSITORY:
            shutil.copytree(self.project, destination, dirs_exist_ok=True, symlinks=True)
        elif self.really_install:
            restore(take_snapshot(CHECKOUT), destination)
        else:
            destination.symlink_to(CHECKOUT)

    def _setup_python(self, given, workspace):
        return {"python-path": sys.executable}

    def _cache(self, given, workspace):
        if not Path(given["path"]).is_symlink():
            self._cache_restore(given, workspace)
            self._after.append(lambda: self._cache_save(given, workspace))

    def _cache_restore(self, given, workspace):
        near = [key for key in self.caches if key.startswith(given.get("restore-keys", "\0"))]
        if key := given["key"] if given["key"] in self.caches else near and near[-1]:
            shutil.copytree(self.caches[key], given["path"], dirs_exist_ok=True)

    def _cache_save(self, given, workspace):
        if Path(given["path"]).exists():
            self.caches.setdefault(given["key"], Path(given["path"]))

    def _upload_artifact(self, given, workspace):
        assert re.fullmatch(r"[\w.-]+", given["name"]) and given["name"] not in self.artifacts
        if any((path := workspace / given["path"].partition("*")[0]).rglob("*")):
            self.artifacts[given["name"]] = path

    def _download_artifact(self, given, workspace):
        for name in fnmatch.filter(self.artifacts, given["pattern"]):
            shutil.copytree(self.artifacts[name], given["path"], dirs_exist_ok=True)

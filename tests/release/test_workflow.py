"""The workflows and the action: linted by actionlint, and replayed with real builds."""

import json
import re
import shutil
import subprocess

import yaml
from support.fake_github import CHECKOUT, FakeGitHub
from support.projects import c_recipe, library_recipe, write_files, write_recipe
from support.servers import PASSWORD, USER, pypiserver

from wheelforge.buildenv.conda import provision_conda_env
from wheelforge.catalog.toolchains import CondaEnv
from wheelforge.core.events import Reporter
from wheelforge.sources.fetcher import Fetcher

WORKFLOWS = CHECKOUT / ".github" / "workflows"
ACTION = CHECKOUT / "ci" / "action" / "action.yml"
LINKED = {"preamble": "#include <base.h>", "answer": "base()", "extension": 'libraries=["base"]'}


def test_actionlint_and_shellcheck_find_nothing(tmp_path, machine_store):
    kit = CondaEnv("linux-64", ("actionlint=1.7.12", "shellcheck"))
    programs = provision_conda_env(kit, Fetcher(machine_store), Reporter()) / "bin"
    # Laid out as on a runner, so that what is passed to the action is checked against it.
    workflows = shutil.copytree(WORKFLOWS, tmp_path / ".github" / "workflows")
    (tmp_path / ".git").mkdir()
    (tmp_path / "wheelforge").symlink_to(CHECKOUT)
    (tmp_path / "ci").symlink_to(CHECKOUT / "ci")
    # actionlint does not look into a composite action's steps, so they become a workflow's.
    action = yaml.safe_load(ACTION.read_text())
    inputs = {name: {**each, "type": "string"} for name, each in action["inputs"].items()}
    outputs = {name: each["value"] for name, each in action["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": action["runs"]["steps"]}
    as_workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (workflows / "action.yml").write_text(yaml.safe_dump(as_workflow))
    page = (CHECKOUT / "docs/tasks/github-actions.md").read_text()
    documented = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)
    (workflows / "caller.yml").write_text(
        re.sub(r"OWNER/wheelforge(\S+)@\S+", r".\1", documented[1])
    )

    command = [programs / "actionlint", "-verbose", "-shellcheck", programs / "shellcheck"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert f"Found 0 errors in {len(list(workflows.iterdir()))} files" in done.stderr


def test_no_expression_is_pasted_into_a_script():
    documents = [yaml.safe_load(file.read_text()) for file in WORKFLOWS.iterdir()]
    jobs = [job for document in documents for job in document["jobs"].values()]
    jobs.append(yaml.safe_load(ACTION.read_text())["runs"])
    scripts = [step["run"] for job in jobs for step in job.get("steps", ()) if "run" in step]
    assert scripts
    assert not [script for script in scripts if "${{" in script]


def statuses(job):
    return dict(re.findall(r"<tr><td>(\w+)</td>.*?<td>(built|cached|failed|skipped)<", job.summary))


def test_a_run_builds_each_thing_once_and_publishes_it(tmp_path, new_cache):
    project = write_files(tmp_path / "project", {"wheelforge.toml": "schema = 1\n"})
    library_recipe(project / "recipes", "base")
    c_recipe(project / "recipes", "first", '[needs]\nlibs = ["base"]', **LINKED)
    c_recipe(
        project / "recipes", "second", '[needs]\nlibs = ["base"]\nwheels = ["first"]', **LINKED
    )
    github = FakeGitHub(tmp_path / "github", project, new_cache)
    secrets = {"index-username": USER, "index-password": PASSWORD}
    arguments = {"arguments": "first 'second>=1' --abi linux-aarch64"}

    with pypiserver(tmp_path) as (upload, _):
        inputs = {**arguments, "index": upload, "publish": True}
        jobs = github.run(WORKFLOWS / "wheels.yml", inputs, secrets)
        assert not [job.log for job in jobs.values() if job.failed]
        plan, base, first, second, publish = jobs.values()
        assert "wheelforge-plan" in github.artifacts
        assert statuses(base) == {"base": "built"}
        assert statuses(first) == {"base": "cached", "first": "built"}
        assert statuses(second) == {"base": "cached", "first": "cached", "second": "built"}
        assert "<td>passed</td><td>qemu" in second.summary
        assert publish.summary.count("<td>published</td>") == 2
        uploaded = sorted(file.name.partition("-")[0] for file in tmp_path.glob("packages/*"))
        assert uploaded == ["first", "second"]
        assert [job for job in jobs.values() if PASSWORD in job.variables_seen] == [plan, publish]
        assert not any(PASSWORD in job.log + job.summary for job in jobs.values())

        assert list(github.run(WORKFLOWS / "wheels.yml", inputs, secrets)) == ["plan"]

    # Without the index there are jobs again, and actions/cache spares them every compile.
    jobs = github.run(WORKFLOWS / "wheels.yml", arguments)
    assert "publish" not in jobs
    assert {status for job in jobs.values() for status in statuses(job).values()} == {"cached"}
    delivered = github.artifacts["wheelforge-wheels-second-cp313-linux-aarch64"]
    (wheel,) = delivered.glob("*.whl")
    assert wheel.read_bytes() == (tmp_path / "packages" / wheel.name).read_bytes()
    assert wheel.with_name(f"{wheel.name}.provenance.json").is_file()


def test_a_failure_stops_the_run_and_what_it_says_stays_text(tmp_path, new_cache):
    hostile = "<img src=x> [link](x) ::error::forged ##[error]forged"
    script = f"print({'error: ' + hostile!r}); print('::error::forged'); raise SystemExit(65)"
    build = '[build]\ndriver = "script"\nscript = "build.py"'
    recipe = write_recipe(tmp_path / "project" / "recipes", "broken", build)
    write_files(recipe, {"build.py": script, "src/file": ""})
    github = FakeGitHub(tmp_path / "github", tmp_path / "project", new_cache)
    inputs = {
        "arguments": f"broken --abi linux-aarch64 --keep '$(touch {tmp_path}/expanded)'",
        "index": str(tmp_path / "index"),
        "publish": True,
    }

    plan, job = github.run(WORKFLOWS / "wheels.yml", inputs).values()

    assert job.failed and not plan.failed
    assert "&lt;img src=x&gt;" in job.summary and "<img" not in job.summary
    assert "forged" in job.log and not re.search(r"(?m)^\s*::error::forged|##\[error", job.log)
    assert list(github.artifacts) == [
        "wheelforge-plan",
        "wheelforge-logs-broken-cp313-linux-aarch64",
    ]
    assert not (tmp_path / "expanded").exists() and not (tmp_path / "index").exists()


def test_the_recipes_workflow_builds_what_supports_the_abi(tmp_path, new_cache):
    project, abi = tmp_path / "project", "linux-aarch64"
    c_recipe(project / "recipes", "plain")
    c_recipe(project / "recipes", "phone", '[[when]]\nif = { os = "linux" }\nunsupported = "no"')
    (project / "ci").symlink_to(CHECKOUT / "ci")
    github = FakeGitHub(tmp_path / "github", project, new_cache)

    only = json.dumps({"include": [{"abi": abi}]})
    (job,) = github.run(WORKFLOWS / "recipes.yml", only=only).values()

    assert not job.failed, job.log
    assert statuses(job) == {"plain": "built"}
    assert (github.artifacts[f"verified-{abi}"] / "plain" / "verified.toml").is_file()

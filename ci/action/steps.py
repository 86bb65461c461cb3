"""The work of the composite action: runs wheelforge, and writes outputs and the job summary."""

import hashlib
import html
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HOME = Path(os.environ["RUNNER_TEMP"], "wheelforge")
PLAN = HOME / "plan" / "plan.json"
LEVELS = 6  # as many as the reusable workflow has jobs for
TOOLCHAINS = Path(__file__).resolve().parents[2] / "toolchains"


def given(name):
    return os.environ.get(f"INPUT_{name}", "").strip()


def prepare():
    job = json.loads(given("JOB") or "{}")
    name = job.get("name") or digest(given("ARGUMENTS").encode())
    target = f"{job['abi']}-{job['python']}" if job else name
    pins = b"".join(file.read_bytes() for file in sorted(TOOLCHAINS.rglob("*.toml")))
    output(
        home=HOME,
        name=name,
        key=job.get("key", ""),
        abi=job.get("abi", ""),
        level=job.get("level", 0),
        # The tools hold their own absolute paths.
        tools_key=f"{target}-{digest(pins + bytes(HOME))}",
        by_artifact=bool(job) and not given("SHARED_CACHE"),
        needed_later=job.get("needed_later", False),
    )
    # Only the command goes on PATH: the environment's python would hide the job's own.
    (HOME / "bin").mkdir(exist_ok=True)
    if not (HOME / "bin" / "wheelforge").is_symlink():
        (HOME / "bin" / "wheelforge").symlink_to(HOME / "venv" / "bin" / "wheelforge")
    append("GITHUB_PATH", HOME / "bin")
    append("GITHUB_ENV", f"WHEELFORGE_CACHE={HOME / 'cache'}")
    append("GITHUB_ENV", f"CCACHE_DIR={HOME / 'ccache'}")
    return 0


def plan():
    # A cached wheel still gets its short job, which tests it and makes it an artifact.
    flags = ["--keep-cached", f"--save={PLAN}", *options("CHANGED", "INDEX", "CHANNEL")]
    status, matrix = wheelforge("matrix", *arguments(), *flags)
    if status:
        return status
    jobs, levels = matrix["include"], {}
    for job in jobs:
        # A job builds whatever it lacks, so deeper levels can share the last one.
        levels.setdefault(min(job["level"], LEVELS - 1), []).append(job)
    output(
        levels=json.dumps([{"include": levels[level]} for level in sorted(levels)]),
        wheel_count=sum(len(job["delivers"].split()) for job in jobs),
    )
    summarise("Plan", jobs, "level", "package", "abi", "python")
    return 0


def build():
    job = json.loads(given("JOB") or "{}")
    shared, made, out = HOME / "shared", HOME / "made", HOME / "out"
    taken_over = entries_in(shared)
    copy(entries_in(made), made, shared)
    command = ["matrix", "--run", job["builds"], "--keep-going"] if job else ["build", "--json"]
    command += [f"--plan={PLAN}"] if job and PLAN.exists() else []
    command += switches("REQUIRE_TEST", "ACCEPT_ANDROID_LICENSES")
    status, result = wheelforge(*command, *arguments(), "--out", out, shared=job and shared)
    copy(entries_in(shared) - taken_over, shared, made)

    packages = result.get("packages", [])
    for package in packages:
        # What a job needed besides its own wheels is another job's to deliver, or is published.
        if package["wheel"] and (not job or package["id"] in job["delivers"].split()):
            name = Path(package["wheel"]).name
            stem = name.removesuffix(".whl")
            files = (file for file in out.rglob("*") if file.name.startswith(f"{stem}."))
            copy([file.relative_to(out) for file in files], out, HOME / "wheels")
        package["size"] = package["size"] and f"{package['size'] / 1e6:.2f} MB"
    output(compiled=any(package["status"] in ("built", "failed") for package in packages))
    columns = ("name", "version", "abi", "status", "size", "test", "runner", "error")
    summarise("Build", packages, *columns)
    return status


def publish():
    flags = ["--json", f"--to={given('INDEX')}", *options("CHANNEL"), *switches("REQUIRE_TEST")]
    status, result = wheelforge("publish", HOME / "wheels", *flags)
    summarise("Publish", result.get("wheels", []), "file", "channel", "status", "sha256")
    return status


def arguments():
    try:
        return shlex.split(given("ARGUMENTS"))
    except ValueError as error:
        fail(f"the input `arguments` cannot be split: {error}. Quote it as for a shell.")


def options(*names):
    return [f"--{name.lower()}={given(name)}" for name in names if given(name)]


def switches(*names):
    return [
        f"--{name.lower().replace('_', '-')}" for name in names if given(name).lower() == "true"
    ]


def wheelforge(*words, shared=None):
    """Its exit status and its JSON. Progress and errors go straight to the log."""
    index_key = (given("INDEX_USERNAME"), given("INDEX_PASSWORD"))
    s3_key = (given("CACHE_KEY_ID"), given("CACHE_SECRET_KEY"))
    if given("INDEX").startswith("s3://") and not all(s3_key):
        s3_key = index_key
    settings = {
        "WHEELFORGE_SHARED_CACHE": given("SHARED_CACHE") or shared,
        "WHEELFORGE_PUBLISH_USERNAME": index_key[0],
        "WHEELFORGE_PUBLISH_PASSWORD": index_key[1],
        "AWS_ACCESS_KEY_ID": s3_key[0],
        "AWS_SECRET_ACCESS_KEY": s3_key[1],
        "AWS_ENDPOINT_URL": given("S3_ENDPOINT"),
        "AWS_DEFAULT_REGION": given("S3_REGION"),
    }
    env = os.environ | {name: str(value) for name, value in settings.items() if value}
    command = [sys.executable, "-P", "-m", "wheelforge", *map(str, words)]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        append("GITHUB_STEP_SUMMARY", f"wheelforge failed with status {done.returncode}.\n")
    return done.returncode, json.loads(done.stdout or "{}")


def entries_in(cache):
    kinds = ("builds", "wheels")
    return {file.relative_to(cache) for kind in kinds for file in cache.glob(f"*/{kind}/*")}


def copy(names, source, destination):
    for name in names:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, destination / name)


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def output(**values):
    for name, value in values.items():
        text = json.dumps(value) if isinstance(value, bool) else " ".join(str(value).splitlines())
        append("GITHUB_OUTPUT", f"{name.replace('_', '-')}={text}")


def summarise(title, rows, *columns):
    """In HTML without blank lines, inside which GitHub reads no Markdown."""

    def row(tag, cells):
        texts = (html.escape(" ".join(str("" if c is None else c).split())) for c in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    body = [row("td", (each.get(column) for column in columns)) for each in rows]
    table = ["<table>", row("th", columns), *body, "</table>"] if rows else ["Nothing."]
    append("GITHUB_STEP_SUMMARY", "\n".join([f"### {title}", "", *table, ""]))


def append(variable, text):
    with Path(os.environ[variable]).open("a", encoding="utf-8", errors="replace") as file:
        print(text, file=file)


def fail(message):
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (prepare, plan, build, publish)}
    if sys.argv[1] not in steps:
        fail("the input `step` must be plan, build, publish or install.")
    sys.exit(steps[sys.argv[1]]())

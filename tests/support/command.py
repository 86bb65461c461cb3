"""Runs the real command in a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support.forked import can_fork, run_forked

# Nothing listens on the discard port, so with these every request fails at once, on loopback.
NO_NETWORK = {
    **dict.fromkeys(
        ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), "http://127.0.0.1:9"
    ),
    **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
}
# Importing readline sets COLUMNS, which would fold the tables.
_NOT_INHERITED = ("WHEELFORGE_", "ANDROID_", "GITHUB_", "COLUMNS")


@dataclass
class Result:
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


class Wheelforge:
    def __init__(self, cwd: Path, cache: Path, **env: str):
        self.cwd, self.cache = cwd, cache
        self.prefix = ()  # a program that runs the rest, such as unshare
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        self.env = {**inherited, "WHEELFORGE_CACHE": str(cache), "WHEELFORGE_DEBUG": "1", **env}

    def start(self, *arguments, env=None, program=("-m", "wheelforge"), **options):
        return subprocess.Popen(
            [*self.prefix, sys.executable, *map(str, (*program, *arguments))],
            cwd=self.cwd,
            env=self._environ(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def __call__(self, *arguments, status=0, env=None) -> Result:
        """Fails the test on another exit status than `status` (None allows any), or a traceback."""
        environ = self._environ(env)
        if can_fork(environ) and not self.prefix:
            result = Result(*run_forked(list(map(str, arguments)), self.cwd, environ))
        else:
            with self.start(*arguments, env=env) as process:
                out, err = process.communicate()
            result = Result(process.returncode, out, err)
        assert "\nTraceback" not in f"\n{result.err}", result.err
        assert status in (None, result.status), f"exit {result.status}\n{result.out}\n{result.err}"
        return result

    def _environ(self, more):
        return {**self.env, **{name: str(value) for name, value in (more or {}).items()}}

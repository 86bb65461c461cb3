"""Runs programs: argument lists, an allow-listed environment and a process group each."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NoReturn

from wheelforge.core.errors import PrerequisiteError, WorkError
from wheelforge.system.workers import raise_if_stopping, stopped_by

Command = Sequence[str | Path]

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_PASSED_ON = (
    *("HOME", "USER", "LOGNAME", "TMPDIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
)
_TAIL_LINES = 400
_GRACE_SECONDS = 2.0

# Kills its group if wheelforge dies without a chance to, which closes the pipe it reads.
_WATCHDOG = "trap '' TERM HUP; read -r _; kill -TERM 0; sleep 2; kill -KILL 0"


@dataclass(frozen=True)
class Completed:
    status: int
    output: str  # stdout and stderr as they came; only the last lines when a log was kept
    cpu_seconds: float


class CommandError(WorkError):
    def __init__(self, command: Command, result: Completed, reason: str = "") -> None:
        reason = reason or _describe_status(result.status)
        tail = "\n".join(result.output.splitlines()[-30:])
        super().__init__(f"{Path(command[0]).name} {reason}.", detail=tail)
        self.result = result


def clean_environment(**extra: str) -> dict[str, str]:
    """The caller's proxy and certificate settings, and none of its flags or credentials."""
    kept = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return {"PATH": os.pathsep.join(SYSTEM_PATH), "LC_ALL": "C.UTF-8", **kept, **extra}


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    log: Path | None = None,
    on_line: Callable[[str], None] | None = None,
    timeout: float | None = None,
    check: bool = True,
) -> Completed:
    """Run `command` to its end. Whatever it started ends with it."""
    raise_if_stopping()
    lines: deque[str] = deque(maxlen=_TAIL_LINES if log else None)
    with contextlib.ExitStack() as stack:
        sink = stack.enter_context(log.open("a", encoding="utf-8", buffering=1)) if log else None
        if sink:
            sink.write(f"$ {shlex.join(map(str, command))}\n")
        group = stack.enter_context(_process_group())
        child = stack.enter_context(_start(command, cwd, env, group))
        assert child.stdout
        reader = _OutputReader(child.stdout, lines, sink, on_line, group)
        expired = stack.enter_context(_deadline(timeout, group))
        try:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        finally:
            _end(child, group)
            reader.join(_GRACE_SECONDS * 5)
    raise_if_stopping()
    if reader.failure:
        raise reader.failure
    result = Completed(child.returncode, "".join(lines), usage.ru_utime + usage.ru_stime)
    if expired.is_set():
        raise CommandError(command, result, f"did not finish in {timeout:g} s")
    if check and result.status:
        raise CommandError(command, result)
    return result


def start_detached(command: Command, output: IO[bytes]) -> int:
    """Start a program that outlives this one and its terminal. Returns its process group."""
    report = '"$@"; echo "Exit status: $?"'
    return subprocess.Popen(
        ["/bin/sh", "-c", report, "sh", *command],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    ).pid


def replace_process(command: Command, *, cwd: Path, env: Mapping[str, str]) -> NoReturn:
    """Hand the terminal over to an interactive program."""
    os.chdir(cwd)
    os.execvpe(command[0], [str(part) for part in command], dict(env))


class _OutputReader(threading.Thread):
    def __init__(
        self,
        stream: IO[bytes],
        lines: deque[str],
        sink: IO[str] | None,
        on_line: Callable[[str], None] | None,
        group: int,
    ) -> None:
        super().__init__(daemon=True)
        self._stream, self._lines, self._sink = stream, lines, sink
        self._on_line, self._group = on_line, group
        self.failure: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            for raw in self._stream:
                line = raw.decode(errors="replace")
                self._lines.append(line)
                if self._sink:
                    self._sink.write(line)
                if self._on_line:
                    self._on_line(line)
        except Exception as error:  # a full disk, say: the program would block on its pipe
            self.failure = error
            _signal(self._group, signal.SIGKILL)


@contextlib.contextmanager
def _process_group() -> Iterator[int]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG],
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        env=clean_environment(),
        process_group=0,
    ) as leader:
        try:
            with stopped_by(lambda: _terminate(leader.pid)):
                yield leader.pid
        finally:
            _signal(leader.pid, signal.SIGKILL)


def _start(
    command: Command, cwd: Path | None, env: Mapping[str, str] | None, group: int
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [str(part) for part in command],
            cwd=cwd,
            env=clean_environment() if env is None else env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=group,
        )
    except OSError as error:
        raise PrerequisiteError(
            f"Cannot run {command[0]}: {error.strerror}.",
            "Install it, or check that it is a program for this machine.",
        ) from error


@contextlib.contextmanager
def _deadline(seconds: float | None, group: int) -> Iterator[threading.Event]:
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        _signal(group, signal.SIGKILL)

    timer = threading.Timer(seconds or 0, expire)
    if seconds:
        timer.start()
    try:
        yield expired
    finally:
        timer.cancel()


def _end(child: subprocess.Popen[bytes], group: int) -> None:
    if child.returncode is None:
        _terminate(group)
    _signal(group, signal.SIGKILL)


def _terminate(group: int) -> None:
    """End a group's members and their children: ninja gives each compiler a group of its own."""
    import psutil

    family = set()
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            if child.pid != group and os.getpgid(child.pid) == group:
                family |= {child, *child.children(recursive=True)}
    # Asked politely, make and ninja delete the outputs that were half written.
    _signal(group, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in family:
        with contextlib.suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.02)
            process.kill()


def _signal(group: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _describe_status(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"failed with exit status {status}"

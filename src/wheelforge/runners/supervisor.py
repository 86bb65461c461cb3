"""Runs an emulator so that it finds only the target's files, and notes those that it uses.

qemu looks for a path under its root and then on this machine. A seccomp filter hands each system
call that names a path to this program, which answers "no such file" unless the path is visible.
That takes no privilege and no namespace. It keeps a test honest; it is not a security boundary.

A program of its own, which imports nothing of wheelforge: supervisor.py RULES.json COMMAND...
"""

from __future__ import annotations

import array  # noqa: F401 - send_fds imports it, and would wait for ever behind the filter
import contextlib
import ctypes
import errno
import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
import sys
from typing import Any, NoReturn

# x86-64's system calls: the argument that holds the path. A folder's descriptor comes before it.
_OPENS = {2: 0, 85: 0, 257: 1, 437: 1}  # open, creat, openat, openat2
_RUNS = {59: 0, 322: 1}  # execve, execveat
_LOOKS = {
    **dict.fromkeys((4, 6, 21, 80, 89, 137), 0),  # stat, lstat, access, chdir, readlink, statfs
    **dict.fromkeys((262, 267, 269, 332, 439), 1),  # their *at forms, and statx
}
_CHANGES = {
    **dict.fromkeys((76, 82, 83, 84, 87, 90), 0),  # truncate, rename, mkdir, rmdir, unlink, chmod
    **dict.fromkeys((258, 263, 264, 268, 316), 1),  # their *at forms
}
_CALLS = {**_OPENS, **_RUNS, **_LOOKS, **_CHANGES}
_STATUS = {4: (1, 144), 6: (1, 144), 262: (2, 144), 332: (4, 256)}  # the result's place and size
_KERNEL = ("/proc/", "/sys/", "/dev/")

# From linux/seccomp.h, linux/prctl.h and linux/fcntl.h.
_SYS_SECCOMP, _SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 317, 1, 8, 32
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_SET_FLAGS, _WAKE_IN_TURN = 0x40082104, 1
_NOTIFY, _ALLOW, _CONTINUE = 0x7FC00000, 0x7FFF0000, 1
_SYS_PIDFD_OPEN, _NO_NEW_PRIVILEGES, _AT_FDCWD = 434, 38, -100
_NOTICE = struct.Struct("=QIIiIQ6Q")


class View:
    """Which of this machine's paths the run may find."""

    def __init__(self, rules: dict[str, Any]) -> None:
        self.root: str = rules["root"]
        shown = {form(path) for path in rules["visible"] for form in (str, os.path.realpath)}
        self._trees = (*_KERNEL, *(f"{path}/" for path in shown))
        self._above = {
            path[:end] or "/" for path in shown for end, c in enumerate(path) if c == "/"
        }
        # The target's temporary folders are this machine's, less what was in them before.
        self._scratch = {
            folder: set(os.listdir(folder)) for folder in rules["scratch"] if os.path.isdir(folder)
        }

    def shows(self, path: str) -> bool:
        if f"{path}/".startswith(self._trees) or path in self._above:
            return True
        return any(
            f"{path}/".startswith(f"{folder}/")
            and path[len(folder) + 1 :].partition("/")[0] not in before
            for folder, before in self._scratch.items()
        )


class Supervisor:
    def __init__(self, listener: int, view: View) -> None:
        self._listener, self._view = listener, view
        self._emulating = False  # until then, the emulator and what starts it are being loaded
        self.opened: set[str] = set()
        self.checked: set[str] = set()
        self.problem = ""

    def serve(self, child: int) -> None:
        ended = _descriptor_of(child)
        with contextlib.suppress(OSError):  # from Linux 6.6, the two take turns on one CPU
            fcntl.ioctl(self._listener, _SET_FLAGS, _WAKE_IN_TURN)
        while ended not in select.select([self._listener, ended], [], [])[0]:
            notice = bytearray(_NOTICE.size)
            with contextlib.suppress(FileNotFoundError):  # the caller died, or took a signal
                fcntl.ioctl(self._listener, _RECEIVE, notice)
                answer = struct.pack("=QqiI", *self._answer(*_NOTICE.unpack(notice)))
                fcntl.ioctl(self._listener, _SEND, answer)
        if not self._emulating:
            self.problem = self.problem or "the emulator's system calls cannot be read in /proc"

    def _answer(self, key: int, pid: int, _: int, call: int, *rest: int) -> tuple[int, ...]:
        _, address, *arguments = rest
        proceed = (key, 0, 0, _CONTINUE)
        try:
            path = _path_of(pid, arguments, _CALLS[call])
        except PermissionError:
            self.problem = "the system forbids reading a child process's memory"
            return proceed
        except (OSError, OverflowError):  # a bad pointer or descriptor: the kernel will say so
            return proceed
        self._emulating = self._emulating or path.startswith(f"{self._view.root}/")
        if not path or not self._emulating or f"{path}/".startswith(_KERNEL):
            return proceed
        real = os.path.realpath(path)
        if self._view.shows(real):
            (self.opened if call in _OPENS or call in _RUNS else self.checked).add(real)
            return proceed
        if _is_in_loader(pid, address):  # of the emulator that a child process runs under
            return proceed
        # qemu forgets its root for programs, and for some ways to ask about a file.
        inside = self._view.root + path
        if os.path.exists(inside) and self._view.shows(os.path.realpath(inside)):
            with contextlib.suppress(OSError):
                if call in _OPENS:
                    return key, self._hand_over(key, inside), 0, 0
                if call in _STATUS:
                    _copy_status(pid, call, arguments, inside)
                    return key, 0, 0, 0
        return key, 0, -errno.ENOENT, 0

    def _hand_over(self, key: int, path: str) -> int:
        with open(path, "rb") as file:
            request = bytearray(struct.pack("=QIIII", key, 0, file.fileno(), 0, os.O_CLOEXEC))
            return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, request))


def _path_of(pid: int, arguments: list[int], position: int) -> str:
    """Absolute, or empty if the call is about a file that is already open."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        path = os.fsdecode(os.pread(memory.fileno(), 4096, arguments[position]).partition(b"\0")[0])
    if not path or path.startswith("/"):
        return path
    folder = ctypes.c_int(arguments[0]).value if position else _AT_FDCWD
    link = "cwd" if folder == _AT_FDCWD else f"fd/{folder}"
    return os.path.join(os.readlink(f"/proc/{pid}/{link}"), path)


def _copy_status(pid: int, call: int, arguments: list[int], path: str) -> None:
    """Make the caller's call for another path, and give it the result."""
    position, size = _STATUS[call]
    result = ctypes.create_string_buffer(size)
    ours: list[object] = [*map(ctypes.c_ulong, arguments)]
    ours[_CALLS[call]], ours[position] = os.fsencode(os.path.realpath(path)), result
    if ctypes.CDLL(None).syscall(call, *ours):
        raise FileNotFoundError(path)
    with open(f"/proc/{pid}/mem", "wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), result.raw, arguments[position])


def _is_in_loader(pid: int, address: int) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/maps", "rb") as maps:
        for line in maps:
            if address < int(line.split(maxsplit=1)[0].partition(b"-")[2], 16):
                return line.rpartition(b"/")[2].startswith(b"ld-")
    return False


def _descriptor_of(pid: int) -> int:
    """conda's Python lacks `os.pidfd_open`."""
    if (descriptor := int(ctypes.CDLL(None).syscall(_SYS_PIDFD_OPEN, pid, 0))) < 0:
        raise OSError(errno.EPERM, "the system refuses the call pidfd_open")
    return descriptor


def _install_filter() -> int:
    """Returns the descriptor on which this process's calls, and its children's, will be heard."""
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if os.uname().machine != "x86_64" or kernel < (5, 5):
        raise OSError(errno.ENOSYS, "that takes Linux 5.5 or later on x86-64")
    os.close(_descriptor_of(os.getpid()))  # a container may forbid even that
    load, jump_if, answer = 0x20, 0x15, 0x06
    steps = [(load, 0, 0, 0)]
    steps += [(jump_if, len(_CALLS) - index, 0, call) for index, call in enumerate(_CALLS)]
    steps += [(answer, 0, 0, _ALLOW), (answer, 0, 0, _NOTIFY)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    flags = _NEW_LISTENER | (_WAIT_KILLABLE if kernel >= (5, 19) else 0)
    listener: int = libc.syscall(_SYS_SECCOMP, _SET_FILTER, flags, program)
    if listener < 0:
        raise OSError(0, f"the system refuses a seccomp filter ({os.strerror(ctypes.get_errno())})")
    return listener


def _become(command: list[str], channel: socket.socket) -> NoReturn:
    try:
        socket.send_fds(channel, [b" "], [_install_filter()])
    except OSError as error:
        channel.send(str(error.strerror).encode())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(command[0], command)


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        rules = json.load(file)
    view, (ours, theirs) = View(rules), socket.socketpair()
    if not (child := os.fork()):
        _become(sys.argv[2:], theirs)
    theirs.close()
    refusal, listeners, _, _ = socket.recv_fds(ours, 1000, 1)
    supervisor = Supervisor(listeners[0] if listeners else -1, view)
    if listeners:
        supervisor.serve(child)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    seen = {name: sorted(getattr(supervisor, name)) for name in ("opened", "checked")}
    with open(rules["trace"], "w", encoding="utf-8") as trace:
        json.dump({**seen, "problem": refusal.decode().strip() or supervisor.problem}, trace)
    sys.exit(status if status >= 0 else 128 - status)  # as a shell reports a signal


if __name__ == "__main__":
    main()

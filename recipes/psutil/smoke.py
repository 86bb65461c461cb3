"""Asks only about this process, which Android allows an app."""

import os
import tempfile

import psutil

process = psutil.Process()
assert process.pid == os.getpid()
assert process.uids().real == os.getuid()
assert process.nice() == os.getpriority(os.PRIO_PROCESS, 0)
assert process.cpu_affinity() == sorted(os.sched_getaffinity(0))
assert psutil.users() == []

disk = os.statvfs(tempfile.gettempdir())
assert psutil.disk_usage(tempfile.gettempdir()).total == disk.f_blocks * disk.f_frsize

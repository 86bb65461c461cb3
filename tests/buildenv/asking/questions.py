"""Imported by a setup.py, this asks about the machine in every way that real projects do."""

import asyncio
import ctypes
import ctypes.util
import json
import os
import platform
import shutil
import struct
import subprocess
import sys
import sysconfig
from pathlib import Path

import cffi

AUTOCONF = Path(os.environ["AUTOCONF_PROJECT"])
GENERATOR = 'int puts(const char *); int main(void) { puts("generated"); }'


def shell(line):
    return subprocess.getoutput(line)


async def asynchronous_shell():
    return await (await asyncio.create_subprocess_shell("exit 7")).wait()


def generated_by_cffi():
    builder = cffi.FFI()
    builder.cdef("long probed(void); struct stat { long st_size; ...; };")
    builder.set_source("by_cffi", "#include <sys/stat.h>\nlong probed(void) { return 1; }")
    return Path(builder.compile(tmpdir="cffi")).name


def native_cmake():
    Path("native").mkdir(exist_ok=True)
    Path("native/CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n"
        'message("${CMAKE_HOST_SYSTEM_PROCESSOR} to ${CMAKE_SYSTEM_PROCESSOR}")'
    )
    return shell("cmake -S native -B native/build").splitlines()[0]


def write_answers(file):
    answers = {
        "shell": [shell("echo $0"), asyncio.run(asynchronous_shell())],
        "system": [sys.platform, platform.system(), shell("uname -o")],
        "machine": [
            *(platform.machine(), platform.processor(), os.uname().machine),
            *(shell("uname -m"), shell("arch"), shell("uname -a").split()[-2]),
        ],
        "bits": [
            *(struct.calcsize("P") * 8, ctypes.sizeof(ctypes.c_void_p) * 8),
            *(sys.maxsize.bit_length() + 1, sysconfig.get_config_var("SIZEOF_VOID_P") * 8),
            *(int(platform.architecture()[0][:2]), int(shell("getconf LONG_BIT"))),
        ],
        "glibc": [platform.libc_ver()[1], shell("getconf GNU_LIBC_VERSION").partition(" ")[2]],
        "platform": sysconfig.get_platform(),
        "suffix": [
            sysconfig.get_config_var("EXT_SUFFIX"),
            shell("python3-config --extension-suffix"),
            generated_by_cffi().removeprefix("by_cffi"),
        ],
        "config.guess": shell(f"sh {AUTOCONF}/config.guess"),
        "configure": shell(
            f"mkdir -p configured; cd configured; sh {AUTOCONF}/configure 2>/dev/null"
            " | sed -n '/host system type/p; /cross compiling/{p;q}'"
        ).splitlines(),
        "flags": [shell("probed-config"), shell("pkg-config --cflags probed").strip()],
        "zlib": shell("pkg-config --libs zlib 2>/dev/null").strip(),
        # The machine that builds has curl, since CMake needs it.
        "absent": [shutil.which("curl-config"), shell("curl-config --libs")],
        "libraries": [ctypes.util.find_library(name) for name in ("probed", "m", "selinux")],
        "generator": shell(f"echo '{GENERATOR}' | $CC_FOR_BUILD -xc - -o generate && ./generate"),
        "cmake": native_cmake(),
    }
    Path(file).write_text(json.dumps(answers))

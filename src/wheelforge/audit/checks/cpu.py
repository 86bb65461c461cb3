"""Does ARM code keep to the platform's calling convention, and to its oldest CPU?"""

from __future__ import annotations

from wheelforge.audit.contents import NativeFile
from wheelforge.audit.review import Review

_HARD_FLOAT, _SOFT_FLOAT, _EABI_5 = 0x400, 0x200, 5
_ARMV8 = 14  # of Tag_CPU_arch
_VFPV3_D16 = 4  # of Tag_FP_arch
_SIGILL = "Illegal instruction (SIGILL)"


def check(review: Review, binary: NativeFile) -> None:
    if binary.atomics:
        message = (
            "It has ARMv8.1 atomic instructions that no test of the CPU precedes "
            f"({binary.atomics} seen). The Raspberry Pi 3 and 4 (Cortex-A53, A72) lack them."
        )
        review.flag("cpu-features", binary, message, effect=_SIGILL)
    if binary.elf.machine == "armv7l":
        _check_attributes(review, binary)
        if not binary.is_static:
            _check_float_abi(review, binary)


def _check_attributes(review: Review, binary: NativeFile) -> None:
    attributes = binary.elf.arm_attributes
    beyond_vfp = attributes.get("TAG_FP_ARCH", 0) > _VFPV3_D16
    if attributes.get("TAG_CPU_ARCH", 0) >= _ARMV8:
        remedy = "Build with -march=armv7-a, unless that code is chosen at run time."
        review.flag("cpu-features", binary, "It holds ARMv8 code.", effect=_SIGILL, remedy=remedy)
    elif not review.platform.android and (beyond_vfp or attributes.get("TAG_ADVANCED_SIMD_ARCH")):
        message = "It holds NEON or VFPv4 code, which a few ARMv7 CPUs lack."
        remedy = "To run on all of them, build with -mfpu=vfpv3-d16."
        review.flag("cpu-features", binary, message, effect=_SIGILL, severity="note", remedy=remedy)


def _check_float_abi(review: Review, binary: NativeFile) -> None:
    flags = binary.elf.flags
    hard = flags & _HARD_FLOAT or binary.elf.arm_attributes.get("TAG_ABI_VFP_ARGS") == 1
    if review.platform.android:
        if hard:
            message = "It passes floats in VFP registers; armeabi-v7a uses integer registers."
            review.flag("float-abi", binary, message, effect="It loads, and computes wrongly.")
    elif flags >> 24 != _EABI_5 or flags & _SOFT_FLOAT or not hard:
        message = f"It is not hard-float EABI 5 (e_flags {flags:#010x}), as armv7l must be."
        text = f"{binary.name}: cannot open shared object file: No such file or directory"
        remedy = "Build with an arm-linux-gnueabihf compiler, or -mfloat-abi=hard."
        review.flag("float-abi", binary, message, text, remedy=remedy)

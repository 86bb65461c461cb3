"""Decides which platforms a wheel or folder is held to, and what is installed with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from wheelforge.audit import bionic
from wheelforge.audit.contents import Inventory, NativeFile, tags_in
from wheelforge.audit.platforms import (
    ANDROID_ABIS,
    Libc,
    Platform,
    built_for,
    evident_platform,
    promised,
)


def platforms_of(
    contents: Inventory, code: list[NativeFile], termux: bool
) -> dict[Platform, list[NativeFile]]:
    """Each platform to judge against, with the files that are meant for it."""
    if contents.platform:
        return {_adjusted(contents.platform, contents.platform.libc, termux): code}
    platforms = promised(contents.tags, strictest=contents.is_wheel)
    if contents.is_wheel and not platforms:
        if any(tag.platform != "any" for tag in contents.tags):
            return {}
        platforms = promised(tags_in(contents.wheel)) if contents.wheel else []
    libcs = Counter(libc for binary in code if (libc := built_for(binary.elf)))
    usual: Libc = "bionic" if termux else "glibc"
    if libcs:
        usual = libcs.most_common(1)[0][0]
    evident: dict[Platform, list[NativeFile]] = {}
    for binary in code:
        if platform := evident_platform(binary.elf, usual):
            evident.setdefault(platform, []).append(binary)

    def files_for(platform: Platform) -> int:
        return len(evident.get(replace(platform, level=None), ()))

    if not contents.is_wheel and (platforms or evident):  # one interpreter serves a whole folder
        platforms = [max(platforms or evident, key=files_for)]
    return {_adjusted(platform, usual, termux): code for platform in platforms} or evident


def _adjusted(platform: Platform, usual: Libc, termux: bool) -> Platform:
    plain_linux = platform.level is None and platform.libc == "glibc"
    if plain_linux and usual == "musl":
        return replace(platform, libc="musl")
    # Before 3.13, Termux's Python calls its platform linux_<cpu>.
    in_disguise = plain_linux and usual == "bionic" and platform.machine in ANDROID_ABIS.values()
    if termux and (platform.android or in_disguise):
        return Platform("bionic", platform.machine, max(platform.level or (), (bionic.TERMUX_API,)))
    return platform


def target_of_pure(others: Sequence[Inventory]) -> Platform | None:
    """A pure wheel in a set is for the set's system, if the rest agree on one."""
    platforms = [platform for other in others for platform in promised(other.tags)]
    return platforms[0] if len({platform.libc for platform in platforms}) == 1 else None


def installed_together(one: Inventory, other: Inventory, platform: Platform | None) -> bool:
    """Two builds of one project, two folders, or two Pythons' wheels never share a process."""
    if one is other or (one.name == other.name and not other.is_app):
        return False
    ours, theirs = ({tag.abi for tag in c.tags if tag.abi.startswith("cp")} for c in (one, other))
    if ours and theirs and not ours & theirs:
        return False
    systems = [other.platform] if other.platform else [p for p in promised(other.tags) if p.level]
    wanted = platform and (platform.libc, platform.machine)
    return not wanted or not systems or wanted in {(p.libc, p.machine) for p in systems}

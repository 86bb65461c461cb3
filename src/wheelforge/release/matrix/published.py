"""Tells whether an index already has the wheel that a spec would yield."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelforge.core.events import Reporter
from wheelforge.core.targets import Target
from wheelforge.plan.spec import BuildSpec
from wheelforge.release.publish.record import RECORD, IndexRecord
from wheelforge.release.publish.static import StaticIndex
from wheelforge.release.publish.wheels import channel_for, checked_channel
from wheelforge.system.remote import is_server, open_remote

Listing = Callable[[str, str], list[str]]  # the file names of a channel's project


def published_on(
    address: str, channel: str | None, reporter: Reporter
) -> Callable[[BuildSpec], bool]:
    chosen = None if channel is None else checked_channel(channel)
    listing = (
        _served(address, reporter)
        if is_server(address)
        else StaticIndex(open_remote(address)).filenames
    )

    def is_published(spec: BuildSpec) -> bool:
        if spec.is_library:
            return False
        names = listing(chosen or channel_for(Version(spec.full_version).local), spec.name)
        return any(_is_wheel_of(spec, name) for name in names)

    return is_published


def _served(address: str, reporter: Reporter) -> Listing:
    from wheelforge.release.publish.client import Client
    from wheelforge.release.publish.server import likely_indexes, simple_page

    client = Client(address, reporter)
    base = client.url.rstrip("/")
    answer = client.get(f"{base.removesuffix('/simple')}/{RECORD}")
    if answer.status_code == 200 and answer.content.startswith(b'{"schema"'):
        record = IndexRecord.parse(answer.content, base)
        return lambda channel, project: [w.filename for w in record.files_of(channel, project)]
    roots = [f"{base}/"] if base.endswith("simple") else likely_indexes(base)

    @functools.cache
    def listing(channel: str, project: str) -> list[str]:
        found = simple_page(client, project, roots)
        return [file.filename for file in found[1].packages] if found else []

    return listing


def _is_wheel_of(spec: BuildSpec, filename: str) -> bool:
    try:
        _, version, build, tags = parse_wheel_filename(filename)
    except ValueError:
        return False
    if (build[0] if build else 0) < (spec.build_number or 0):
        return False
    return version == Version(spec.full_version) and any(_fits(tag, spec.target) for tag in tags)


def _fits(tag: Tag, target: Target) -> bool:
    if target.os == "android":
        platform = tag.platform == target.platform_tag
    else:
        platform = tag.platform.startswith("manylinux") and tag.platform.endswith(
            target.abi.tag_arch
        )
    lowest = re.fullmatch(r"cp3(\d+)", tag.interpreter)
    python = (
        tag.abi == target.python_tag
        or (tag.abi == "none" and tag.interpreter in ("py3", target.python_tag))
        or (tag.abi == "abi3" and lowest is not None and int(lowest[1]) <= int(target.python[2:]))
    )
    return python and (platform or tag.platform == "any")

"""The pages of a static index: the simple API as HTML and JSON, and a front page for people."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import jinja2

from wheelforge.core.sizes import format_size
from wheelforge.release.publish.record import IndexRecord, Listed, last_serial, parse_version
from wheelforge.release.publish.wheels import MAIN_CHANNEL

HTML = "text/html; charset=utf-8"
JSON = "application/vnd.pypi.simple.v1+json"
API_VERSION = "1.1"
_SERIAL = re.compile(rb'(?:name="serial" content="|"_last-serial": )(\d+)')


@dataclass(frozen=True)
class IndexPage:
    name: str
    media_type: str
    render: Callable[[IndexRecord], str]


def channel_root(channel: str) -> str:
    return "" if channel == MAIN_CHANNEL else f"channels/{channel}/"


def pages_showing(projects: Iterable[tuple[str, str]]) -> Iterator[IndexPage]:
    """Those that show these channels' projects, each before any page that links to it."""
    projects, bind = list(dict.fromkeys(projects)), functools.partial
    for channel, project in projects:
        folder = f"{channel_root(channel)}simple/{project}"
        yield IndexPage(f"{folder}/index.json", JSON, bind(_project_json, channel, project))
        yield IndexPage(f"{folder}/index.html", HTML, bind(_project_html, channel, project))
    for channel in dict.fromkeys(channel for channel, _ in projects):
        root = channel_root(channel)
        yield IndexPage(f"{root}simple/index.json", JSON, bind(_projects_json, channel))
        yield IndexPage(f"{root}simple/index.html", HTML, bind(_projects_html, channel))
        yield IndexPage(f"{root}links.html", HTML, bind(_links_html, channel))
    yield IndexPage("index.html", HTML, _front_html)


def serial_of(page: bytes | None) -> int:
    """That of the newest update that the page shows."""
    return int(match[1]) if (match := _SERIAL.search(page or b"")) else 0


def _project_json(channel: str, project: str, record: IndexRecord) -> str:
    wheels, up = record.files_of(channel, project), _up(channel, 2)
    files = [
        {
            "filename": wheel.filename,
            "url": up + quote(wheel.path),
            "hashes": {"sha256": wheel.sha256},
            "requires-python": wheel.requires_python or None,
            "core-metadata": {"sha256": wheel.metadata_sha256},
            "size": wheel.size,
            "upload-time": wheel.uploaded,
            "yanked": wheel.yanked or wheel.yanked is not None,
        }
        for wheel in wheels
    ]
    return _json(wheels, name=project, versions=_versions(wheels), files=files)


def _projects_json(channel: str, record: IndexRecord) -> str:
    projects = [{"name": name} for name in record.channels.get(channel, {})]
    return _json(_in_channel(channel, record), projects=projects)


def _project_html(channel: str, project: str, record: IndexRecord) -> str:
    return _html("files", record.files_of(channel, project), title=project, up=_up(channel, 2))


def _links_html(channel: str, record: IndexRecord) -> str:
    wheels = _in_channel(channel, record)
    return _html("files", wheels, title=f"Wheels in {channel}", up=_up(channel, 0))


def _projects_html(channel: str, record: IndexRecord) -> str:
    wheels, projects = _in_channel(channel, record), record.channels.get(channel, {})
    return _html("projects", wheels, title=f"Projects in {channel}", projects=projects)


def _front_html(record: IndexRecord) -> str:
    channels = [
        (channel, channel_root(channel), [_overview(*project) for project in projects.items()])
        for channel, projects in record.channels.items()
    ]
    channels.sort(key=lambda each: each[0] != MAIN_CHANNEL)
    return _html("front", record.wheels, title="Wheel index", channels=channels)


def _overview(project: str, wheels: list[Listed]) -> tuple[str, str, str, list[str], int]:
    offered = [wheel for wheel in wheels if wheel.yanked is None]
    version = _versions(offered or wheels)[-1]
    newest = [wheel for wheel in offered or wheels if wheel.version == version]
    targets = {"-".join(wheel.filename[:-4].split("-")[-2:]) for wheel in newest}
    shown = version if offered else f"{version} (yanked)"
    return project, shown, newest[-1].summary, sorted(targets), len(wheels)


def _versions(wheels: list[Listed]) -> list[str]:
    versions = list(dict.fromkeys(wheel.version for wheel in wheels))
    return sorted(versions, key=parse_version) if len(versions) > 1 else versions


def _in_channel(channel: str, record: IndexRecord) -> list[Listed]:
    return [wheel for wheels in record.channels.get(channel, {}).values() for wheel in wheels]


def _up(channel: str, depth: int) -> str:
    return "../" * (channel_root(channel).count("/") + depth)


def _json(wheels: Iterable[Listed], **content: Any) -> str:
    meta = {"api-version": API_VERSION, "_last-serial": last_serial(wheels)}
    return json.dumps({"meta": meta, **content}) + "\n"


def _html(template: str, wheels: Iterable[Listed], **values: Any) -> str:
    page = _templates().get_template(f"{template}.html")
    return page.render(wheels=wheels, serial=last_serial(wheels), **values)


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("wheelforge.release.publish"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"size": format_size, "quote": quote}
    templates.globals["api_version"] = API_VERSION
    return templates

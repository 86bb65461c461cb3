"""Runs uv with the user's indexes and our cache."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from wheelforge.core.errors import DISK_REMEDY, InputError, PrerequisiteError
from wheelforge.core.events import Reporter
from wheelforge.sources.downloads import fetch_pin
from wheelforge.sources.fetcher import Fetcher
from wheelforge.sources.index import usable_links
from wheelforge.system import http
from wheelforge.system.process import Command, CommandError, clean_environment, run

_NETWORK_FAULT = re.compile(
    "Failed to (fetch|download)|error sending request|[Nn]etwork (connectivity|was disabled)"
)


class UnsatisfiableError(InputError):
    """The indexes answered, and have nothing that fits."""


def uv_settings(fetcher: Fetcher) -> dict[str, str]:
    main, *extra = fetcher.configured_index_urls or [""]
    settings = {
        "UV_CACHE_DIR": str(fetcher.store.folder("uv")),
        "UV_DEFAULT_INDEX": main,
        "UV_INDEX": " ".join(extra),
        "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip does, whose settings these are
        "UV_HTTP_TIMEOUT": f"{http.TIMEOUT[1]:.0f}",
        "UV_OFFLINE": "1" if fetcher.network.offline else "",
        "UV_NO_CONFIG": "1",
        "UV_NO_PROGRESS": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_LINK_MODE": "copy",
    }
    return {name: value for name, value in settings.items() if value}


def run_uv(arguments: Command, fetcher: Fetcher, env: Mapping[str, str] | None = None) -> str:
    from uv import find_uv_bin

    given = {name: text for name, text in (env or {}).items() if text}
    environment = clean_environment(**uv_settings(fetcher) | given)
    try:
        with tempfile.TemporaryDirectory(dir=fetcher.store.folder("tmp")) as locked:
            if list(arguments[:2]) == ["pip", "install"]:
                arguments = [*arguments[:2], *_places(fetcher, Path(locked)), *arguments[2:]]
            return run([Path(find_uv_bin()), *arguments], env=environment).output
    except CommandError as error:
        detail = http.redact(error.detail)
        if "No space left on device" in detail:
            raise PrerequisiteError("The disk is full.", DISK_REMEDY, detail=detail) from None
        if _NETWORK_FAULT.search(detail):
            message = "Cannot download Python packages."
            remedy = http.OFFLINE_REMEDY if fetcher.network.offline else http.NETWORK_REMEDY
            raise PrerequisiteError(message, remedy, detail=detail) from None
        raise UnsatisfiableError(
            "Some required Python packages cannot be installed.",
            "Correct the requirement named above, or add an index that has it."
            if fetcher.indexes.only is None
            else "The lock file lacks it. Lock again with `wheelforge fetch --update`.",
            detail=detail,
        ) from None


def _places(fetcher: Fetcher, empty: Path) -> list[str]:
    """Under a lock, uv sees nothing but the pinned files, whose hashes are checked here."""
    if fetcher.indexes.only is None:
        links = [f"--find-links={place}" for place in usable_links(fetcher.find_links)]
        return [*links, *(["--no-index"] if fetcher.indexes.no_index else [])]
    for pin in {pin.file: pin for pin in fetcher.indexes.only}.values():
        (empty / pin.file).symlink_to(fetch_pin(fetcher, pin, Reporter()))
    return ["--no-index", f"--find-links={empty.as_uri()}"]

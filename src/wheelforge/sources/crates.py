"""Where a crate's file is, by the protocol of cargo's sparse registries."""

from __future__ import annotations

import re

from wheelforge.catalog.source import Source
from wheelforge.core.errors import PrerequisiteError
from wheelforge.sources.registries import crates_index
from wheelforge.system import http
from wheelforge.system.urls import with_credentials


def crate_url(source: Source, network: http.Network) -> str:
    assert source.crate and source.sha256
    name, _, version = source.crate.partition("@")
    index = crates_index()
    response = network.get(f"{index}/config.json", {})
    try:
        template = str(response.json()["dl"])
    except (ValueError, KeyError, TypeError):
        raise PrerequisiteError(
            f"{http.redact(index)} is not an index of crates: its config.json names no downloads "
            f"(HTTP {response.status_code}).",
            "Set WHEELFORGE_CRATES_INDEX to a sparse index, or correct cargo's config.toml.",
        ) from None
    if "{" not in template:
        template = template.rstrip("/") + "/{crate}/{version}/download"
    prefix = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
    markers = {
        "crate": name,
        "version": version,
        "prefix": prefix,
        "lowerprefix": prefix.lower(),
        "sha256-checksum": source.sha256,
    }
    url = re.sub(r"\{([\w-]+)\}", lambda marker: markers.get(marker[1], marker[0]), template)
    return with_credentials(url, index)

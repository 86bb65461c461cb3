"""Finds the Rust crates that a build compiled for the target, with their licences."""

from __future__ import annotations

import json
import re
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wheelforge.buildenv.workspace import Workspace
from wheelforge.finish.sbom.component import Component
from wheelforge.system.atomic import write_text

_FACTS = "crate.json"
_LICENSE = re.compile(r"((un)?licen[cs]e|copying|copyright|notice)(?!.*\.(rs|py|sh)$)", re.I)
_NOT_COMPILED = {"tests", "test", "examples", "benches", "docs", "doc"}
_FIRST_SOURCE = re.compile(r": (/(?:\\ |\S)+)")
_RUSTC_VERSION = re.compile(r"release: ([\d.]+)")
_STANDARD_LIBRARY = {
    "name": "rust-std",
    "license": "MIT OR Apache-2.0",
    "authors": ["The Rust Project Developers"],
}


def collect_crates(workspace: Workspace, folder: Path) -> None:
    """Keep in `folder` what `crates_in` needs, since the work folder does not last.

    Cargo.lock also names crates for other systems, for tests and for build scripts. rustc's
    dependency files tell which were compiled, and Cargo keeps the target's in a folder of its own.
    """
    cargo = workspace.build / "cargo"
    listings = list(cargo.glob("*-*/*/deps/*.d"))
    for crate in set(filter(None, map(_crate_of, listings))):
        package = tomllib.loads((crate / "Cargo.toml").read_text(encoding="utf-8"))["package"]
        checksums = json.loads((crate / ".cargo-checksum.json").read_bytes())
        facts = {**package, "sha256": checksums.get("package")}
        _keep(facts, crate, _license_files(crate, package), folder)
    compiler = cargo / ".rustc_info.json"
    if listings and compiler.is_file() and (version := _RUSTC_VERSION.search(compiler.read_text())):
        documents = workspace.root / "rust/share/doc/rust"
        texts = [*documents.glob("LICENSE-*"), *documents.glob("licenses/MIT.txt")]
        _keep({**_STANDARD_LIBRARY, "version": version[1]}, documents, texts, folder)


def crates_in(folder: Path) -> Iterator[Component]:
    for file in sorted(folder.glob(f"*/{_FACTS}")):
        crate = json.loads(file.read_bytes())
        texts = tuple(sorted((file.parent / "licenses").glob("*")))
        # Older crates write MIT/Apache-2.0 for a choice.
        expression = re.sub(r"\s*/\s*", " OR ", crate["license"] or "")
        authors = ", ".join(crate["authors"] or ())
        purl = f"pkg:cargo/{crate['name']}@{crate['version'].replace('+', '%2B')}"
        yield Component(
            name=crate["name"],
            version=crate["version"],
            licenses=(expression,) if expression else (),
            origin=purl if crate["name"] != _STANDARD_LIBRARY["name"] else "",
            sha256=crate["sha256"] or "",
            license_files=texts,
            notice=f"By {authors}." if authors and expression else "",
            is_crate=True,
        )


def _crate_of(listing: Path) -> Path | None:
    """The vendored crate that a dependency file is about. The project's own is not one."""
    match = _FIRST_SOURCE.search(listing.read_text(encoding="utf-8", errors="replace"))
    folders = Path(match[1].replace("\\ ", " ")).parents if match else ()
    return next((it for it in folders if (it / ".cargo-checksum.json").is_file()), None)


def _license_files(crate: Path, package: dict[str, Any]) -> list[Path]:
    """At any depth, since a crate may carry a C library under terms of its own."""
    named = crate / package.get("license-file", "")
    return [
        path
        for path in crate.rglob("*")
        if path.is_file()
        and _NOT_COMPILED.isdisjoint(parts := path.relative_to(crate).parts)
        and (path == named or _LICENSE.match(parts[0]) or _LICENSE.match(path.name))
    ]


def _keep(facts: dict[str, Any], root: Path, texts: list[Path], folder: Path) -> None:
    own = folder / f"{facts['name']}-{facts['version']}"
    kept = {key: facts.get(key) for key in ("name", "version", "license", "authors", "sha256")}
    write_text(own / _FACTS, json.dumps(kept))
    (own / "licenses").mkdir(exist_ok=True)
    for path in texts:
        shutil.copyfile(path, own / "licenses" / "-".join(path.relative_to(root).parts))

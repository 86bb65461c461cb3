"""Where this machine's own clients (pip, uv, apt, cargo, conda, Maven) get their packages."""

from __future__ import annotations

import configparser
import os
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

from wheelforge.catalog.documents import parse_toml
from wheelforge.core.errors import InputError
from wheelforge.sources import apt

APT_FOLDER = Path("/etc/apt")
_CONDA_CHANNEL = "conda-forge"


def python_indexes() -> list[str]:
    """The main index, then any extra ones."""
    main, *extra = configured_indexes()
    return [main or default_index(), *extra]


def default_index() -> str:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return PYPI_SIMPLE_ENDPOINT


def configured_indexes() -> list[str]:
    """The same, with "" for a main index that nothing sets: finding the default takes a while."""
    main = _first_set("WHEELFORGE_INDEX_URL", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
    extra = _first_set("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL")
    main = main or _pip_setting("index-url")
    return [main, *(extra or _pip_setting("extra-index-url")).split()]


def python_links() -> list[str]:
    """Folders and pages of wheels that pip looks in besides its indexes."""
    return (_first_set("PIP_FIND_LINKS") or _pip_setting("find-links")).split()


def debian_mirrors() -> list[str]:
    """The ones that were chosen; else apt's, and after them Debian's own."""
    mirrors = [url.rstrip("/") for url in _first_set("WHEELFORGE_DEBIAN_MIRROR").split()] or [
        *apt.debian_mirrors(APT_FOLDER),
        _download_url("pkg:deb/debian/any@1").partition("/pool/")[0],
    ]
    security = [f"{url}-security" for url in mirrors if url.endswith("/debian")]
    return list(dict.fromkeys([*mirrors, *security]))


def debian_snapshots() -> str:
    """The archive of every file that Debian ever published."""
    if chosen := _first_set("WHEELFORGE_DEBIAN_SNAPSHOTS"):
        return chosen.rstrip("/")
    from debsbom.snapshot.client import SnapshotDataLake  # type: ignore[import-untyped]

    return str(SnapshotDataLake().url)


def crates_index() -> str:
    """The sparse index that cargo would use."""
    if chosen := _first_set("WHEELFORGE_CRATES_INDEX") or _cargo_replacement():
        return chosen.removeprefix("sparse+").rstrip("/")
    return f"https://index.{urlsplit(_download_url('pkg:cargo/any@1')).netloc}"


def conda_channel() -> str:
    if chosen := _first_set("WHEELFORGE_CONDA_CHANNEL"):
        return chosen.rstrip("/")
    configured = re.search(
        r"^channel_alias:\s*['\"]?([^'\"\s]+)", _read(Path.home() / ".condarc"), re.MULTILINE
    )
    if alias := _first_set("CONDA_CHANNEL_ALIAS") or (configured and configured[1]):
        return f"{alias.rstrip('/')}/{_CONDA_CHANNEL}"
    from rattler import Channel

    return Channel(_CONDA_CHANNEL).base_url.rstrip("/")


def maven_repositories() -> list[str]:
    if chosen := _first_set("WHEELFORGE_MAVEN_REPOSITORY"):
        return [chosen.rstrip("/")]
    from importlib.resources import files

    settings = re.sub(r"(?s)<!--.*?-->", "", _read(Path.home() / ".m2" / "settings.xml"))
    mirrors = re.findall(r"(?s)<mirror>.*?<url>\s*(\S+?)/?\s*</url>", settings)
    platforms = (files("cibuildwheel") / "resources" / "build-platforms.toml").read_text("utf-8")
    return list(dict.fromkeys([*mirrors, *re.findall(r'"(https://[^"]+/maven2)/', platforms)]))


def _first_set(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _pip_setting(name: str) -> str:
    home = Path.home()
    user = Path(_first_set("XDG_CONFIG_HOME") or home / ".config")
    chosen = _first_set("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return ""
    folders = (Path("/etc/xdg/pip"), Path("/etc"), home / ".pip", user / "pip", Path(sys.prefix))
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = lambda key: key.lower().replace("_", "-")  # type: ignore[assignment]
    try:
        parser.read([*(folder / "pip.conf" for folder in folders), chosen], encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        where = getattr(error, "source", "pip.conf")
        raise InputError(f"{where} cannot be read.", "Check it with `pip config list`.") from error
    return parser.get("install", name, fallback=parser.get("global", name, fallback="")).strip()


def _cargo_replacement() -> str:
    file = Path(_first_set("CARGO_HOME") or Path.home() / ".cargo", "config.toml")
    config = parse_toml(file) if file.is_file() else {}
    name = config.get("source", {}).get("crates-io", {}).get("replace-with")
    source, registry = (config.get(table, {}).get(name, {}) for table in ("source", "registries"))
    index = str(source.get("registry") or registry.get("index"))
    return index if index.startswith("sparse+") else ""


def _download_url(purl: str) -> str:
    from packageurl.contrib.purl2url import get_download_url

    return str(get_download_url(purl))  # type: ignore[no-untyped-call]


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""

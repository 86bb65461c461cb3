"""Reads from the disk what the options refer to, so that planning need not."""

from __future__ import annotations

from pathlib import Path

from packaging.utils import canonicalize_name

from wheelforge.buildenv.ndk import Ndk, find_ndk
from wheelforge.buildenv.python_archives import find_chaquopy_archives
from wheelforge.catalog.own_code import hash_own_code
from wheelforge.catalog.recipes import Catalog
from wheelforge.catalog.toolchains import load_toolchain
from wheelforge.core.errors import InputError, suggest
from wheelforge.core.hashing import hash_file, hash_value
from wheelforge.core.targets import Target
from wheelforge.plan.features import FeatureChoice
from wheelforge.plan.graph import Choices, PythonChoice
from wheelforge.plan.spec import LocalPath
from wheelforge.request.options import Options
from wheelforge.store.store import Store
from wheelforge.system.snapshots import take_snapshot


def installed_ndk(options: Options, targets: list[Target], store: Store) -> Ndk | None:
    if not any(target.os == "android" for target in targets):
        return None
    return find_ndk(options.ndk, downloads=store.root / "ndk")


def load_choices(
    options: Options, targets: list[Target], catalog: Catalog, ndk: Ndk | None
) -> Choices:
    toolchains = {target.os: load_toolchain(target.os) for target in targets}
    pinned = toolchains["android"].declared.ndk if "android" in toolchains else None
    # Without an NDK, plan for the one that would be downloaded.
    assumed = f"NDK {pinned.revision}, clang {pinned.clang}" if pinned else ""
    return Choices(
        toolchains=toolchains,
        ndk_identity=ndk.identity if ndk else assumed,
        own_code=hash_own_code(),
        features=_feature_choices(options, catalog),
        android_python=_python_choice(options.target_python, targets),
        profile=options.trim,
        keep=options.keep,
        drop=options.drop,
        driver=options.driver,
        share_libraries=options.share_libraries,
        unbuildable=catalog.unbuildable if options.with_ else (),
    )


def local_path(path: Path) -> LocalPath:
    resolved = path.expanduser().resolve()
    return LocalPath(resolved, take_snapshot(resolved).digest)


def _feature_choices(options: Options, catalog: Catalog) -> list[FeatureChoice]:
    choices = [
        _feature_choice(text, enabled, catalog)
        for enabled, values in ((True, options.with_), (False, options.without))
        for value in values
        for text in ([value] if "=" in value else value.split(","))
    ]
    said: dict[tuple[str | None, str], FeatureChoice] = {}
    for choice in choices:
        if said.setdefault((choice.package, choice.name), choice) != choice:
            raise InputError(
                f"The feature {choice.name} is chosen twice, in different ways.",
                "Give it once. To pass several files, put them in one folder.",
            )
    # What names its package overrides what does not.
    return sorted(choices, key=lambda choice: choice.package is not None)


def _feature_choice(text: str, enabled: bool, catalog: Catalog) -> FeatureChoice:
    qualified, equals, value = text.partition("=")
    owner, _, name = qualified.strip().rpartition(":")
    recipe = catalog.find(owner) if owner else None
    path = Path(value).expanduser()
    return FeatureChoice(
        name.lower(),
        enabled,
        package=recipe.name if recipe else canonicalize_name(owner) or None,
        text=value if equals else None,
        path=local_path(path) if value and path.exists() else None,
    )


def _python_choice(text: str | None, targets: list[Target]) -> PythonChoice:
    if text is None:
        return None
    if text == "official":
        return "official"
    if text == "source":
        return "source"
    prefix = Path(text).expanduser().resolve()
    if not prefix.is_dir():
        raise InputError(
            f"--target-python {text} is no folder.", suggest(text, ("official", "source"))
        )
    if (prefix / "prefix").is_dir():
        prefix /= "prefix"  # an official archive, unpacked
    return python_prefix(prefix, targets)


def python_prefix(prefix: Path, targets: list[Target]) -> LocalPath:
    files: dict[str, str] = {}
    for target in (target for target in targets if target.os == "android"):
        if archives := find_chaquopy_archives(prefix, target):
            files |= {archive.name: hash_file(archive) for archive in archives}
            continue
        python = f"python{target.python}"
        for pattern in (
            f"include/{python}/pyconfig.h",
            f"lib/lib{python}.so",
            f"lib/{python}/_sysconfigdata_*_{target.multiarch}.py",
        ):
            if not (file := next(prefix.glob(pattern), None)):
                raise InputError(
                    f"{prefix} is not Python {target.python} for {target.abi.name}: "
                    f"it has no {pattern}.",
                    "Name the folder that holds that Python's include/ and lib/. One prefix "
                    "serves one ABI. A folder with Chaquopy's zips for the ABI and the standard "
                    "library serves too.",
                )
            files[pattern] = hash_file(file)
    return LocalPath(prefix, hash_value(files))

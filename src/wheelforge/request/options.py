"""What a build is asked for: the command line's options over the project's configuration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from wheelforge.catalog.bundled import bundled
from wheelforge.catalog.config import find_config
from wheelforge.catalog.schema import Driver, Profile
from wheelforge.core.errors import InputError
from wheelforge.core.targets import ABIS, DEFAULT_API, DEFAULT_PYTHON, Target, make_target
from wheelforge.plan.indexes import PackageIndexes
from wheelforge.plan.settings import BuildSettings
from wheelforge.store.store import Store

LOCK_NAME = "wheelforge.lock"
DOWNLOADS_NAME = "wheelforge-downloads"


@dataclass(frozen=True)
class Options:
    """Each field means what the option of that name does on the command line."""

    specs: Sequence[str] = ()
    requirements: Sequence[Path] = ()
    abi: Sequence[str] = ()
    python: Sequence[str] = ()
    api: int | None = None
    with_: Sequence[str] = ()
    without: Sequence[str] = ()
    out: Path | None = None
    catalog: Sequence[Path] = ()
    source: Path | None = None
    ndk: Path | None = None
    accept_ndk_license: bool = False
    accept_android_licenses: bool = False
    target_python: str | None = None
    android_root: str | None = None
    jobs: int | None = None
    trim: Profile | None = None
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    driver: Driver | None = None
    share_libraries: bool = False
    test: bool = True
    require_test: bool = False
    keep_going: bool = False
    deps: bool = False
    omit: Sequence[str] = ()
    pre: bool = False
    lock: Path | None = None
    downloads: Path | None = None
    offline: bool = False
    budget: str | None = None
    indexes: PackageIndexes = field(default_factory=PackageIndexes)
    cache: Path | None = None
    project: Path = Path()

    def __post_init__(self) -> None:
        """From Python, one string stands for a list of one, and a string for a path."""
        for each in fields(self):
            value, kind = getattr(self, each.name), str(each.type)
            convert = Path if "Path" in kind else str
            if kind.startswith("Sequence"):
                value = [value] if isinstance(value, str | Path) else value
                object.__setattr__(self, each.name, tuple(map(convert, value)))
            elif "Path" in kind and value is not None:
                object.__setattr__(self, each.name, Path(value))

    def open_store(self) -> Store:
        return Store(self.cache, offline=self.offline)

    @property
    def omitted(self) -> list[str]:
        return _split(self.omit)

    @property
    def downloads_folder(self) -> Path:
        return self.downloads or self.project / DOWNLOADS_NAME

    @property
    def lock_file(self) -> Path | None:
        """Offline, the gathered folder's own copy serves unless another is named."""
        gathered = self.downloads_folder / LOCK_NAME
        return self.lock or (gathered if self.offline and gathered.is_file() else None)

    @property
    def out_folder(self) -> Path:
        return self.out or Path("dist")

    @property
    def settings(self) -> BuildSettings:
        return BuildSettings(
            out=self.out_folder,
            jobs=self.jobs,
            keep_going=self.keep_going,
            test=self.test,
            require_test=self.require_test,
            ndk=self.ndk,
            android_root=self.android_root,
            accept_ndk_license=self.accept_ndk_license or self.accept_android_licenses,
            accept_image_license=self.accept_android_licenses,
            downloads=self.downloads_folder,
            offline=self.offline,
        )

    def targets(self) -> list[Target]:
        if not (abis := _split(self.abi)):
            raise InputError("No ABI was named.", f"Pass --abi with one of {', '.join(ABIS)}.")
        pythons = _split(self.python) or [DEFAULT_PYTHON]
        api = DEFAULT_API if self.api is None else self.api
        return list(dict.fromkeys(make_target(a, python, api) for a in abis for python in pythons))


def with_project_config(options: Options, start: Path | None = None) -> Options:
    """Fill in what `options` leaves open. Features, catalogues and patterns add up."""
    config, project = find_config(start or Path.cwd())

    def path(text: str) -> Path:
        return project / Path(text).expanduser()

    def path_if_one(text: str | None) -> str | None:
        return str(path(text)) if text and path(text).exists() else text

    def feature(text: str) -> str:
        name, equals, value = text.partition("=")
        return f"{name}{equals}{path_if_one(value)}"

    catalogs = [path(text) for text in config.catalog]
    if (project / "recipes").is_dir() and project / "recipes" != bundled("recipes"):
        catalogs.append(project / "recipes")
    if not (options.specs or options.requirements):
        specs = [str(path(text)) if text.startswith(".") else text for text in config.packages]
        options = replace(options, specs=specs, requirements=list(map(path, config.requirements)))
    decided = {text.partition("=")[0] for text in (*options.with_, *options.without)}
    return replace(
        options,
        abi=options.abi or config.abi,
        python=options.python or config.python,
        api=config.api if options.api is None else options.api,
        with_=[
            *(feature(text) for text in config.with_ if text.partition("=")[0] not in decided),
            *options.with_,
        ],
        without=[*(name for name in config.without if name not in decided), *options.without],
        out=options.out or (path(config.out) if config.out else None),
        catalog=[*options.catalog, *catalogs],
        ndk=options.ndk or (path(config.ndk) if config.ndk else None),
        target_python=options.target_python or path_if_one(config.target_python),
        android_root=options.android_root or path_if_one(config.android_root),
        jobs=options.jobs or config.jobs,
        trim=options.trim or config.trim,
        keep=[*config.keep, *options.keep],
        drop=[*config.drop, *options.drop],
        require_test=options.require_test or config.require_test,
        omit=[*config.omit, *options.omit],
        pre=options.pre or config.pre,
        lock=options.lock or (path(config.lock) if config.lock else None),
        downloads=options.downloads or (path(config.downloads) if config.downloads else None),
        budget=options.budget or config.budget,
        project=project,
    )


def _split(values: Sequence[str]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]

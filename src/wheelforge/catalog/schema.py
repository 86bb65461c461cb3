"""The recipe format, as it is written."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from wheelforge.catalog.documents import Table
from wheelforge.catalog.source import Source, SourceChange
from wheelforge.catalog.values import (
    AbiName,
    Identifier,
    Name,
    OneOrMore,
    PythonVersion,
    RequirementText,
    Size,
    Soname,
    Specifier,
    Subfolder,
    VersionText,
)
from wheelforge.core.targets import System

Driver = Literal["pep517", "cibuildwheel", "cmake", "meson", "autotools", "bazel", "script", "none"]
# The others yield loose files.
WHEEL_DRIVERS: tuple[Driver, ...] = ("pep517", "cibuildwheel", "script")
Profile = Literal["safe", "app", "none"]
Systems = Annotated[list[System], OneOrMore]


class Package(Table):
    name: Name
    version: VersionText
    revision: int = 0
    kind: Literal["wheel", "library"] = "wheel"
    about: str = ""
    license: str = ""
    license_files: list[str] = Field(default=[])
    serves: Specifier | None = None  # other releases, whose sdists come from the index
    aliases: list[Name] = Field(default=[])
    os: Systems = Field(default=[])  # on any other, the package counts as having no recipe


class Feature(Table):
    about: str
    type: Literal["flag", "path", "text"] = "flag"
    default: bool = False
    os: Systems = Field(default=[])
    conflicts: list[Identifier] = Field(default=[])
    adds: bool = True  # false for a flag that only trims, or changes how the build runs
    published: bool = False  # whether the project's own wheels have it

    @model_validator(mode="after")
    def _has_no_default_value(self) -> Self:
        if self.default and self.type != "flag":
            raise ValueError("only a flag can be on by default.", "Remove default or type.")
        return self


class Needs(Table):
    libs: list[RequirementText] = Field(default=[])
    wheels: list[RequirementText] = Field(default=[])
    build: list[RequirementText] = Field(default=[])
    tools: list[str] = Field(default=[])
    rust: bool = False
    api: int | None = None


class WheelLayout(Table):
    """The wheel of a build system that makes none itself."""

    files: dict[str, str] = Field(default={})
    requires: list[RequirementText] = Field(default=[])


class Build(Table):
    driver: Driver = "pep517"
    subdir: str = ""
    script: str | None = None
    bazel: VersionText | None = None
    args: list[str] = Field(default=[])
    targets: list[str] = Field(default=[])
    install_targets: list[str] = Field(default=[])
    settings: dict[str, Annotated[list[str], OneOrMore]] = Field(default={})
    env: dict[str, str] = Field(default={})
    wheel: WheelLayout = Field(default_factory=WheelLayout)
    network: bool = False
    memory_per_job: Size = "1 GiB"
    cpu_minutes: Annotated[float, Field(ge=0)] | None = None
    disk: Size = "500 MB"


class Repair(Table):
    """What is done to a source that is a published wheel. Nothing of it is compiled."""

    source: Source | None = None  # in place of the recipe's, whose patches it gets
    subdir: Subfolder = ""  # where the patches expect the wheel's files
    libraries: dict[Soname, list[Soname]] = Field(default={})  # what takes the place of each
    requires: list[RequirementText] | None = None  # in place of the wheel's own

    @model_validator(mode="after")
    def _is_of_a_wheel(self) -> Self:
        if self.source and not self.source.wheel:
            raise ValueError("only a wheel can be repaired.", "Give its file name as source.wheel.")
        return self


class Audit(Table):
    expect: list[str] = Field(default=[])
    max_size: Size | None = None
    ignore: list[str] = Field(default=[])


class Trim(Table):
    profile: Profile = "safe"
    keep: list[str] = Field(default=[])
    drop: list[str] = Field(default=[])


class Test(Table):
    script: str | None = None
    files: list[str] = Field(default=[])
    requires: list[RequirementText] = Field(default=[])
    exempt: dict[str, str] = Field(default={})  # modules that work only in an app, and why
    timeout: Annotated[int, Field(gt=0)] = 600


class ModelScripts(Table):
    """What `wheelforge model` runs for the models of this runtime. No build or test sees it."""

    suffixes: list[Annotated[str, Field(pattern=r"^\.[a-z0-9_]+$")]]
    check: str
    prepare: str | None = None
    requires: Annotated[list[RequirementText], Field(min_length=1)]  # on the build machine
    target_requires: list[RequirementText] = Field(default=[])  # besides the wheel's own
    omit: list[Name] = Field(default=[])  # the wheel requires them, and running a model does not

    @property
    def all_files(self) -> list[str]:
        return [name for name in (self.check, self.prepare) if name]


class Saving(Table):
    """An option that `bundle` suggests when it is over its budget."""

    option: str
    files: list[str]  # patterns
    percent: Annotated[int, Field(gt=0, le=100)] = 100  # of those files' zipped size
    unless: list[Name] = Field(default=[])  # packages that cannot do without what it cuts


class Sections(Table):
    """What a recipe, a version and a condition may all set."""

    extra_sources: dict[Identifier, Source] = Field(default={})
    needs: Needs = Field(default_factory=Needs)
    build: Build = Field(default_factory=Build)
    repair: Repair = Field(default_factory=Repair)
    audit: Audit = Field(default_factory=Audit)
    trim: Trim = Field(default_factory=Trim)
    test: Test = Field(default_factory=Test)
    savings: list[Saving] = Field(default=[])
    notes: list[str] = Field(default=[])
    unsupported: str | None = None
    known_failure: str | None = None  # unlike what is unsupported, it is still attempted


class Body(Sections):
    """A recipe as evaluated for one version, target and set of features."""

    source: Source


class Condition(Table):
    os: Systems = Field(default=[])
    abi: Annotated[list[AbiName], OneOrMore] = Field(default=[])
    python: Annotated[list[PythonVersion], OneOrMore] = Field(default=[])
    version: Specifier | None = None
    api: Specifier | None = None
    with_: Annotated[list[Identifier], OneOrMore] = Field(default=[])
    without: Annotated[list[Identifier], OneOrMore] = Field(default=[])
    checkout: bool | None = None


class Change(Sections):
    source: SourceChange = Field(default_factory=SourceChange)


class When(Change):
    if_: Condition
    remove: dict[str, Any] = Field(default={})  # items of a list, or keys of a table, at any depth
    replace: Change = Field(default_factory=Change)


class OtherVersion(Body):
    version: VersionText


class RecipeFile(Body):
    schema_: Literal[1, 2]
    package: Package
    features: dict[Identifier, Feature] = Field(default={})
    versions: list[OtherVersion] = Field(default=[])
    when: list[When] = Field(default=[])
    model: ModelScripts | None = None

    @property
    def layers(self) -> list[Body | Change]:
        """Every part that can set something."""
        return [self, *self.versions, *self.when, *(when.replace for when in self.when)]

    @property
    def source_changes(self) -> list[SourceChange]:
        found = ((it.source, it.repair.source, *it.extra_sources.values()) for it in self.layers)
        return [source for sources in found for source in sources if source]

    @property
    def source_paths(self) -> list[str]:
        sources = (each for each in self.source_changes if isinstance(each, Source))
        return list(dict.fromkeys(source.path for source in sources if source.path))

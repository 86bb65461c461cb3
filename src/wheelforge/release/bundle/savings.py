"""Ranks the options that would make a bundle smaller."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from wheelforge.core.errors import WorkError
from wheelforge.core.sizes import format_size
from wheelforge.finish.binaries import binaries_under
from wheelforge.finish.trim import compile_patterns
from wheelforge.finish.trim.kinds import is_protected
from wheelforge.plan.packages import ResolvedPackage
from wheelforge.plan.spec import BuildSpec
from wheelforge.release.bundle.shrink.graph import is_library
from wheelforge.release.bundle.shrink.keeping import pattern_for
from wheelforge.release.bundle.sizes import PackageSize

_SHOWN, _LARGEST_SHOWN = 8, 5
_LEAST_SHARE = 0.005  # of the bundle, for an option to be worth naming


@dataclass(frozen=True)
class Cut:
    option: str
    saves: int  # zipped bytes, were it the only one taken
    condition: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def rank_cuts(
    site: Path,
    packages: Sequence[PackageSize],
    tree: Sequence[ResolvedPackage],
    specs: Iterable[BuildSpec],
    loaded: Collection[str],
    unneeded: Collection[str],
) -> list[Cut]:
    """Nothing is suggested that would take away a file that the script `loaded`.

    `unneeded` are the files that --shrink would remove.
    """
    names = {package.name for package in tree}
    sizes = {file.path: file.zipped for each in packages for file in each.files}
    in_site = {f.path: f.zipped for each in packages if each.name in names for f in each.files}
    shrunk = sum(size for path, size in sizes.items() if path in unneeded)
    cuts = [
        Cut("--shrink", shrunk, "if the script does all that the app does"),
        *_features(site, specs, names, in_site),
        *_omissions(packages, tree, loaded),
        *_data(in_site, loaded),
    ]
    least = sum(sizes.values()) * _LEAST_SHARE
    return sorted((cut for cut in cuts if cut.saves > least), key=lambda cut: -cut.saves)


def over_budget(
    label: str,
    size: int,
    budget: int,
    packages: Sequence[PackageSize],
    cuts: Sequence[Cut],
    *,
    traced: bool,
) -> WorkError:
    lines = [f"{cut.option} saves {format_size(cut.saves)}, {cut.condition}" for cut in cuts]
    lines = lines[:_SHOWN]
    if not traced:
        lines.append("--shrink --script FILE removes whatever that script does not load")
    lines.append("The largest packages:")
    for package in packages[:_LARGEST_SHOWN]:
        features = f" (its features: {', '.join(package.features)})" if package.features else ""
        lines.append(f"{format_size(package.zipped):>9}  {package.name}{features}")
    return WorkError(
        f"The bundle for {label} is {format_size(size)} zipped, "
        f"{format_size(size - budget)} over its budget of {format_size(budget)}.",
        "Take one of these options, and check with --script that the app still works."
        if cuts or not traced
        else "Make the app load less, or raise --budget.",
        detail="\n".join(lines),
    )


def _features(
    site: Path, specs: Iterable[BuildSpec], names: set[str], sizes: dict[str, int]
) -> Iterator[Cut]:
    needs = {name: binary.needed for name, binary in binaries_under(site).items()}
    for spec in specs:
        for saving in spec.body.savings:
            if names.isdisjoint(saving.unless):
                going = set(filter(compile_patterns(saving.files).match_file, sizes))
                going = _with_libraries(going, needs) if saving.percent == 100 else going
                size = sum(sizes[path] for path in going)
                condition = f"by the estimate of {spec.name}'s recipe"
                yield Cut(saving.option, size * saving.percent // 100, condition)


def _with_libraries(going: set[str], needs: Mapping[str, Sequence[str]]) -> set[str]:
    """Adds the libraries that only these files link."""
    theirs = {soname for name in going for soname in needs.get(name, ())}
    theirs -= {soname for name in needs.keys() - going for soname in needs[name]}
    more = {name for name in needs.keys() - going if PurePosixPath(name).name in theirs}
    return _with_libraries(going | more, needs) if more else going


def _omissions(
    packages: Sequence[PackageSize], tree: Sequence[ResolvedPackage], loaded: Collection[str]
) -> Iterator[Cut]:
    requires = {package.name: package.requires for package in tree}
    indirect = [each.name for each in tree if set(each.needed_by) <= requires.keys()]
    for name in indirect:
        staying, waiting = set[str](), [each for each in requires if each not in indirect]
        while waiting:
            if (each := waiting.pop()) not in staying and each != name:
                staying.add(each)
                waiting += requires[each]
        going = [p for p in packages if p.name in requires and p.name not in staying]
        paths = (file.path for package in going for file in package.files)
        if not any(path in loaded and ".dist-info/" not in path for path in paths):
            saves = sum(package.zipped for package in going)
            yield Cut(f"--omit {name}", saves, "if the app never imports it")


def _data(sizes: dict[str, int], loaded: Collection[str]) -> Iterator[Cut]:
    """Each widest folder that holds only data, and each file of data beside code."""
    needed = {
        PurePosixPath(path)
        for path in sizes
        if path in loaded or path.endswith((".py", ".pyc", ".pyi", ".pth")) or is_library(path)
    }
    needed |= {folder for path in needed for folder in path.parents}
    totals: Counter[str] = Counter()
    for name, size in sizes.items():
        path = PurePosixPath(name)
        if path not in needed and not is_protected(name):
            folders = (f"{f}/" for f in reversed(path.parents[:-1]) if f not in needed)
            totals[next(folders, name)] += size
    for name, size in totals.items():
        yield Cut(f"--drop {shlex.quote(pattern_for(name))}", size, "if the app never reads it")

"""What went into a wheel, for its SBOM and its licence folder."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wheelforge.buildenv.provision import Provisioner
from wheelforge.catalog.source import Source
from wheelforge.execute.crates import crates_in
from wheelforge.finish.sbom.component import Component
from wheelforge.plan.spec import BuildSpec


def describe_source(spec: BuildSpec, provisioner: Provisioner) -> Component:
    """The package itself, with all that may have been linked into it as its parts."""
    return Component(
        name=spec.name,
        version=spec.version,
        licenses=_stated(spec.package.license),
        license_files=_licenses(provisioner.built(spec), spec.name),
        parts=(*_parts(spec, provisioner), *_runtimes(spec, provisioner)),
    )


def _parts(spec: BuildSpec, provisioner: Provisioner) -> Iterator[Component]:
    for each in (*spec.all_libraries, spec):
        built = provisioner.built(each)
        if each.is_library:
            libraries = built / "prefix" / "lib"
            # Whether a static library was linked cannot be seen afterwards, so it always counts.
            shared = () if any(libraries.glob("*.a")) else tuple(libraries.glob("*.so*"))
            yield Component(
                name=each.name,
                version=each.version,
                licenses=_stated(each.package.license),
                origin=_origin(each.body.source),
                sha256=each.body.source.sha256 or "",
                license_files=_licenses(built, each.name),
                sonames=tuple(sorted(library.name for library in shared)),
            )
        for name, source in each.body.extra_sources.items():
            yield Component(
                name=name,
                version=source.commit or _version_in_file_name(source),
                origin=_origin(source),
                sha256=source.sha256 or "",
                license_files=_licenses(built, name),
            )
        yield from crates_in(built / "crates")


def _runtimes(spec: BuildSpec, provisioner: Provisioner) -> Iterator[Component]:
    root = provisioner.compiler(spec.toolchain, spec.target).root
    for runtime in spec.toolchain.runtimes:
        notices = (file for pattern in runtime.license_files for file in sorted(root.glob(pattern)))
        yield Component(
            name=runtime.name,
            version=spec.toolchain.identity,
            licenses=_stated(runtime.license),
            license_files=tuple(notices)[:1],
            sonames=tuple(runtime.sonames),
        )


def _stated(expression: str) -> tuple[str, ...]:
    return (expression,) if expression else ()


def _licenses(built: Path, name: str) -> tuple[Path, ...]:
    return tuple(sorted((built / "licenses" / name).glob("*")))


def _origin(source: Source) -> str:
    if source.pypi:
        return f"pkg:pypi/{source.pypi}"
    if source.crate:
        return f"pkg:cargo/{source.crate}"
    if source.debian:
        return f"pkg:deb/debian/{source.debian[0].partition('/')[0]}?arch=source"
    return next(iter(source.url or source.git), "")


def _version_in_file_name(source: Source) -> str:
    """Debian names its files package_version.orig.tar.* and package_version_cpu.deb."""
    file = source.debian[0].partition("/")[2] if source.debian else ""
    return file.partition("_")[2].partition("_")[0].partition(".orig")[0]

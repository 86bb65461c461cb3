"""Runs a package's own build system."""

from collections.abc import Callable, Mapping

from wheelforge.catalog.schema import WHEEL_DRIVERS, Driver
from wheelforge.drivers.bazel import build_with_bazel
from wheelforge.drivers.cibuildwheel import build_with_cibuildwheel
from wheelforge.drivers.context import BuildContext
from wheelforge.drivers.libraries import build_with_autotools, build_with_cmake, build_with_meson
from wheelforge.drivers.packing import pack_wheel
from wheelforge.drivers.pep517 import build_with_pep517
from wheelforge.drivers.script import build_with_script

_DRIVERS: Mapping[Driver, Callable[[BuildContext], None]] = {
    "pep517": build_with_pep517,
    "cibuildwheel": build_with_cibuildwheel,
    "cmake": build_with_cmake,
    "meson": build_with_meson,
    "autotools": build_with_autotools,
    "bazel": build_with_bazel,
    "script": build_with_script,
    "none": lambda context: None,
}


def run_driver(context: BuildContext) -> None:
    """Leave a wheel, or a library's installed files, in the work folder's out/."""
    driver = context.spec.body.build.driver
    _DRIVERS[driver](context)
    if not context.spec.is_library and driver not in WHEEL_DRIVERS:
        pack_wheel(context.spec, context.workspace, context.environment.variables)

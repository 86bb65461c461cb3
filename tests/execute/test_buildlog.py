"""Finding the cause in a log. The texts are shortened from what the real tools print."""

import pytest

from wheelforge.execute.buildlog import failed_part, first_error, survived_errors
from wheelforge.execute.diagnosis import known_causes

BANNER = """\
/venv/setuptools/dist.py:765: SetuptoolsDeprecationWarning: License classifiers are deprecated.
!!

        ********************************************************************************
        ERROR: this will be an error by 2027.
        ********************************************************************************

!!
  self._finalize_license_expression()
running build_ext
creating build/temp
"""
OPTIONAL = """\
building 'pkg._fast' extension
fast.c:2:10: fatal error: yaml.h: No such file or directory
warning: build_ext: building extension "pkg._fast" failed: command 'gcc' failed with exit code 1
"""
FATAL = """\
building 'pkg._core' extension
core.c:9:1: error: unknown type name 'foo'
error: command 'gcc' failed with exit code 1
"""
RAISED = """\
Traceback (most recent call last):
  File "<string>", line 3, in <module>
ModuleNotFoundError: No module named 'Cython'
"""


@pytest.mark.parametrize(
    ("ending", "cause"), [(FATAL, "unknown type name 'foo'"), (RAISED, "named 'Cython'")]
)
def test_the_fatal_error_is_shown_and_no_banner_or_earlier_one(ending, cause):
    shown = first_error(failed_part(f"$ backend\n{BANNER}{OPTIONAL}{BANNER}{ending}"))
    assert cause in shown
    assert not any(noise in shown for noise in ("****", "!!", "creating", "_finalize"))
    assert ending is RAISED or "yaml.h" not in shown


def test_a_survived_error_is_put_down_to_its_own_extension():
    errors = survived_errors(f"{BANNER}{OPTIONAL}building 'pkg._core' extension\ngcc -c core.c\n")
    assert set(errors) == {"", "pkg._fast"}
    assert errors["pkg._fast"] == OPTIONAL.splitlines()[1]
    assert survived_errors(BANNER) == {}


@pytest.mark.parametrize(
    ("text", "code", "named"),
    [
        (RAISED, "missing-build-requirement", "Cython"),
        ("/bin/sh: 1: swig: not found", "missing-program", "swig"),
        ('meson.build:3:0: ERROR: Dependency "geos" not found', "missing-library", "geos"),
        ("CMake Error at a.cmake:2 (message):\n  Could NOT find PNG", "missing-library", "PNG"),
        (
            "Package 'libsodium', required by 'virtual:world', not found",
            "missing-library",
            "sodium",
        ),
    ],
)
def test_what_a_build_lacks_is_named(text, code, named):
    [finding] = known_causes(text.splitlines())
    assert finding.code == code
    assert named in finding.message

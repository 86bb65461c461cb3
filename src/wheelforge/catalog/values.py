"""Validated scalars that recipes, toolchains and configuration share."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Annotated

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version
from pydantic import AfterValidator, BeforeValidator

from wheelforge.core.errors import InputError
from wheelforge.core.sizes import parse_size
from wheelforge.core.targets import parse_abi, parse_python


def _parsed_by(parse: Callable[[str], object], remedy: str = "") -> AfterValidator:
    def validate(text: str) -> str:
        try:
            parsed = parse(text)
        except InputError as error:
            raise ValueError(error.message, error.remedy) from error
        except ValueError as error:
            raise ValueError(f"'{text}' is not valid.", remedy) from error
        return parsed if isinstance(parsed, str) else text

    return AfterValidator(validate)


def _matching(pattern: str, remedy: str) -> AfterValidator:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(text)
        return text

    return _parsed_by(parse, remedy)


# Lets `os = "android"` stand for `os = ["android"]`.
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])

Name = Annotated[
    str,
    _parsed_by(lambda name: canonicalize_name(name, validate=True), "Use letters, digits and '-'."),
]
VersionText = Annotated[str, _parsed_by(Version, "Write a version such as 1.2.3.")]
Specifier = Annotated[str, _parsed_by(SpecifierSet, "Write a range such as '>=1.2,<2'.")]
RequirementText = Annotated[str, _parsed_by(Requirement, "Write it like 'name==1.2'.")]
WheelFileName = Annotated[
    str,
    _matching(r"[^/]+", "Give the file's name alone."),
    _parsed_by(parse_wheel_filename, "Write it as NAME-VERSION-PYTHON-ABI-PLATFORM.whl."),
]
Subfolder = Annotated[
    str, _matching(r"(\w[\w.+-]*(/|$))*", "Write a relative path such as 'python', with no '..'.")
]
Soname = Annotated[str, _matching(r"\w[\w.+-]*", "Write a library's name, such as 'libz.so.1'.")]
Size = Annotated[str, _parsed_by(parse_size)]
AbiName = Annotated[str, _parsed_by(lambda name: parse_abi(name).name)]
PythonVersion = Annotated[str, _parsed_by(parse_python)]
Sha256 = Annotated[
    str, _matching("[0-9a-f]{64}", "Give the 64 lower-case hex digits that sha256sum prints.")
]
Sha1 = Annotated[
    str, _matching("[0-9a-f]{40}", "Give the 40 lower-case hex digits that sha1sum prints.")
]
Crate = Annotated[str, _matching(r"[\w-]+@\d[\w.+-]*", "Write it as 'name@1.2.3'.")]
Commit = Annotated[str, _matching("[0-9a-f]{40}", "Give all 40 hex digits; tags can move.")]
Url = Annotated[str, _matching(r"(https?|file)://\S+", "Start it with https://.")]
PoolFile = Annotated[
    str, _matching(r"[a-z0-9][a-z0-9+.-]+/[^/\s]+", "Write it as 'source-package/file-name'.")
]
Identifier = Annotated[
    str, _matching("[a-z][a-z0-9_-]*", "Use lower-case letters, digits, '-' and '_'.")
]

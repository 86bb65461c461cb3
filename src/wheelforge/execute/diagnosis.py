"""Names the known causes in a failed compile's output, each with its remedy."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wheelforge.audit import bionic
from wheelforge.core.findings import Finding
from wheelforge.core.targets import Target
from wheelforge.plan.spec import BuildSpec

_MISSING_SYMBOL = re.compile(
    r"(?:undefined symbol: |undeclared (?:library )?(?:function|identifier) ')(\w+)"
)
_ADD_LIBRARY = (
    "Add the library's recipe to needs.libs (`wheelforge list` shows those that exist), or turn "
    "that dependency off."
)
_KNOWN = (
    (
        "out-of-memory",
        r"Killed signal terminated|unable to execute command: Killed|\[code=137\]|Error 137"
        r"|virtual memory exhausted",
        "A compiler was killed, most likely for lack of memory.",
        "Run again with fewer --jobs, and raise build.memory-per-job in the recipe.",
    ),
    (
        "disk-full",
        r"No space left on device",
        "The disk is full.",
        "Free some space (try `wheelforge cache prune`); the build then resumes.",
    ),
    (
        "hidden-download",
        r"(?s)\A(?=.*(?:Network is unreachable|Temporary failure in name resolution"
        r"|Could(?:n't| not) resolve host))(?:.*?(https?://[^\s'\")]+))?",
        "The build tried to download {0}, and compiles run with the network off.",
        "Pin it under [extra-sources] in the recipe, or set build.network = true.",
    ),
    (
        "build-machine-file",
        r"wheelforge: error: (.+) belongs to the build machine",
        "The build passed {0}, a file of this machine, to the target's compiler.",
        "Give it a library recipe through needs.libs, or turn that dependency off.",
    ),
    (
        "build-machine-python",
        r"LONG_BIT definition appears wrong",
        "The compile used the build machine's Python headers, whose long has another size.",
        "Pass the project the variable python.include in the recipe, or patch how it finds Python.",
    ),
    (
        "above-api-level",
        r"'(\w+)' is unavailable: introduced in Android (\d+)",
        "Android has {0} only from API level {1}.",
        "Pass --api {1}, and state it as needs.api in the recipe; or patch the call out.",
    ),
    (
        "missing-header",
        r"fatal error: '?([\w./+-]+\.h(?:pp)?)'?:? (?:No such file|file not found)",
        "The target has no {0}.",
        _ADD_LIBRARY,
    ),
    (
        "missing-library",
        r"(?:cannot find|unable to find library) -l([\w+.-]+)",
        "The target has no library '{0}'.",
        f"{_ADD_LIBRARY} On Android, pthread, rt and util are part of libc.",
    ),
    (
        "missing-library",
        r"ERROR: Dependency (?:lookup for )?[\"']?([\w+.-]+)"
        r"|Package '?([\w+.-]+)'?(?:, required by '[^']+',)? (?:was )?not found"
        r"|(?:CMake Error.*\n +|\A-- )Could NOT find (\w+)"
        r"|CMake Error.*\n +Could not find a package configuration file provided by \"(\w+)",
        "The build looked for the library '{0}', which the target lacks.",
        _ADD_LIBRARY,
    ),
    (
        "missing-build-requirement",
        r"ModuleNotFoundError: No module named '(\w+)",
        "The build imports {0}, which is not among its build requirements.",
        "Add the package that has it to needs.build, or to the project's build-system.requires.",
    ),
    (
        "missing-program",
        r"([\w+.-]+): (?:command )?not found\n|ERROR: Program '([\w+.-]+)' not found"
        r"|FileNotFoundError: .*: '([a-z][\w+-]+)'\n",
        "The build runs {0}, and it sees none of this machine's own tools.",
        "Add the conda-forge package that has it to needs.tools.",
    ),
    (
        "missing-rust",
        r"can't find Rust compiler|Cargo, the Rust package manager, is not installed",
        "The build needs Rust.",
        "Set needs.rust = true in the recipe.",
    ),
    (
        "rust-too-old",
        r"(\S+@\S+) requires rustc ([\d.]+)",
        "The crate {0} asks for Rust {1}, which is newer than the toolchain's.",
        "Pin an earlier release of the package. If the crate can do without the newer features, "
        'set build.settings.build-args = "--ignore-rust-version" in the recipe.',
    ),
    (
        "undefined-symbol",
        r"ld\.lld: error: undefined symbol: (.+)",
        "Nothing on the link line defines {0}, so the device could not load this library.",
        "Link the library that has it; if it is libc's, it may need a higher --api.",
    ),
    (
        "cross-probe",
        r"Can not run test applications|cannot run test program while cross|try_run\(\) invoked in"
        r" cross|Exec format error",
        "The build tried to run a program that it compiled for the target.",
        "Give it the answer in the recipe: a CMake cache entry, Meson property or ac_cv_ variable.",
    ),
)


def diagnose(lines: Sequence[str], spec: BuildSpec) -> list[Finding]:
    found = [*known_causes(lines), *_symbols_above_api(lines, spec.target)]
    return [replace(finding, remedy=_within_reach(finding.remedy, spec)) for finding in found]


def known_causes(lines: Sequence[str]) -> Iterator[Finding]:
    text = "\n".join([*lines, ""])
    for code, pattern, message, remedy in _KNOWN:
        if match := re.search(pattern, text):
            named = [group for group in match.groups() if group] or ["something"]
            yield Finding(code, "note", "", message.format(*named), remedy.format(*named))


def _within_reach(remedy: str, spec: BuildSpec) -> str:
    """A remedy that edits the recipe is of no use until there is one."""
    if spec.origin == "recipe" or not re.search(r"recipe|needs\.", remedy):
        return remedy
    if spec.body.source.pypi:
        how = f"`wheelforge new {spec.name}=={spec.version}` writes one in ./recipes"
    else:
        how = (
            f"write recipes/{spec.name}/recipe.toml with this project as its source.path, and "
            f"build it as `{spec.name}`"
        )
    return f"{remedy} {spec.name} has no recipe yet: {how}."


def _symbols_above_api(lines: Sequence[str], target: Target) -> Iterator[Finding]:
    """Bionic's headers and stubs simply lack what a level lacks, so the compiler cannot say it."""
    if not target.api:
        return
    for symbol in sorted(set(_MISSING_SYMBOL.findall("\n".join(lines)))):
        level = min(bionic.symbols(target.abi.machine).get(symbol, {}).values(), default=0)
        if level > target.api:
            yield Finding(
                "above-api-level",
                "note",
                "",
                f"Android has {symbol} only from API level {level}, not {target.api}.",
                f"Pass --api {level}, and state it as needs.api in the recipe; or patch it out.",
            )

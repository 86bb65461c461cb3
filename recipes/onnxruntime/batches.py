"""Group a CMake target's sources into unity batches. Called by shortcuts.cmake.

Most of onnxruntime's compile time goes into parsing the same headers and instantiating the same
templates once a file. CMake's own UNITY_BUILD fails on it, because many files use the same private
names. Here two files share a batch only when they define no name in common.
"""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

# Per batch. The limits keep a compiler within the recipe's memory-per-job.
MAX_FILES = {".cc": 28, ".c": 80}
MAX_BYTES = {".cc": 330_000, ".c": 600_000}

ALONE = {
    # A reduced build rewrites these, and they declare every kernel's explicit specialisation.
    "cpu_execution_provider.cc",
    "cpu_contrib_kernels.cc",
    "xnnpack_execution_provider.cc",
    "get_execution_providers.cc",  # tuning.cmake gives it a macro of its own
    # Near the memory limit by themselves.
    "element_wise_ops.cc",
    "reduction_ops.cc",
    "cast_op.cc",
    "onnxruntime_pybind_state.cc",  # also the one file that defines numpy's table of functions
    # These clash with a header, or a `using namespace`, that a neighbour brings in.
    "model.cc",
    "model_builder.cc",
    "op.cc",
    "scatter_nd.cc",
    "schema.cc",
    "tensor_proto_util.cc",
}

# Files share a batch only if they match the same ones of these.
KINDS = [
    # They see the type lists, so a reduced build recompiles them.
    re.compile(r"op_kernel_type_control|framework/copy\.h|constant_of_shape_base\.h"),
    # XNNPACK gives the same names to its vector and scalar helpers.
    re.compile(r"xnnpack/simd/\w+-scalar\.h"),
    re.compile(r"xnnpack/simd/\w+-(?!scalar)"),
]
# These have no include guard, so a batch may include each only once.
UNGUARDED = re.compile(r"\b(?:cumsum|matmul_integer_base)\.h")

NOISE = re.compile(r'//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"', re.DOTALL)
MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
# Abseil defines these only where the system does not.
SYSTEM_MACROS = {"MAP_ANONYMOUS", "__has_include"}
# These projects do not indent namespaces, so a file-level definition starts its line.
DEFINITION = re.compile(
    r"""^(?:template\s*<[^\n]*>[ ])?(?:
        (?:struct|class|union|enum(?:[ ]class)?)[ ]+(\w+)(?!\w|::)
      | using[ ]+(\w+)\s*=
      | typedef[^;{]*?(\w+);
      | \}[ ]*(\w+);
      | (?!namespace|using|template|return)[\w\[][^\n(=;{]*?[\s*&](\w+)\s*(?:[(={;]|\[\w*\])
    )""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass
class Batch:
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    size: int = 0


def defined_names(text: str) -> set[str]:
    """The file-level names that a source defines. Too many is harmless; too few fails a compile."""
    return {name for match in DEFINITION.findall(NOISE.sub("", text)) for name in match if name}


def group(sources: list[Path]) -> list[list[Path]]:
    """Put each source in the first batch that has room and none of its names."""
    kinds: dict[tuple[object, ...], list[Batch]] = {}
    for path in sorted(sources):
        text = path.read_text(errors="replace")
        if path.name in ALONE or path.suffix not in MAX_FILES:
            continue
        names = defined_names(text) | set(UNGUARDED.findall(text))
        kind = (path.suffix, *(bool(mark.search(text)) for mark in KINDS))
        batches = kinds.setdefault(kind, [])
        for batch in batches:
            if (
                len(batch.files) < MAX_FILES[path.suffix]
                and batch.size + len(text) <= MAX_BYTES[path.suffix]
                and batch.names.isdisjoint(names)
            ):
                break
        else:
            batches.append(batch := Batch())
        batch.files.append(path)
        batch.names |= names
        batch.size += len(text)
    return [batch.files for batches in kinds.values() for batch in batches if len(batch.files) > 1]


def render(files: list[Path], folder: Path) -> str:
    """Include the files by relative path, for ccache, and end each one's macros with it."""
    lines = []
    texts = {path: path.read_text(errors="replace") for path in files}
    # Clang refuses an `extern template` that follows the instantiation it refers to.
    for path in sorted(files, key=lambda path: "\nextern template" not in texts[path]):
        macros = sorted(set(MACRO.findall(texts[path])) - SYSTEM_MACROS)
        lines.append(f'#include "{os.path.relpath(path, folder)}"')
        lines += [f"#undef {macro}" for macro in macros]
        if texts[path].count("/port_def.inc") > texts[path].count("/port_undef.inc"):
            lines.append("#include <google/protobuf/port_undef.inc>")
    return "\n".join(lines) + "\n"


def main(listing: Path) -> None:
    """Read `flags<TAB>source` lines; write the batches, and CMake calls that put them in place."""
    by_flags: dict[str, list[Path]] = {}
    for line in listing.read_text().splitlines():
        flags, source = line.split("\t")
        # Warnings are off, so warning flags are no reason to keep files apart.
        flags = " ".join(flag for flag in flags.split() if not flag.startswith("-W"))
        by_flags.setdefault(flags, []).append(Path(source))
    calls = []
    for flags, sources in sorted(by_flags.items()):
        for files in group(sources):
            batch = listing.with_name(
                f"{listing.stem}-{files[0].stem}-{len(calls)}{files[0].suffix}"
            )
            text = render(files, batch.parent)
            if not batch.exists() or batch.read_text() != text:
                batch.write_text(text)
            members = " ".join(f'"{path}"' for path in files)
            calls.append(f'wheelforge_use_batch({listing.stem} "{batch}" "{flags}" {members})\n')
    listing.with_suffix(".cmake").write_text("".join(calls))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

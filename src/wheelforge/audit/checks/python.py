"""Will the interpreter that the tag names find the module, and fit it?"""

from __future__ import annotations

import posixpath
import re

from wheelforge.audit.contents import LIBPYTHON, NativeFile, has_python_suffix
from wheelforge.audit.platforms import Platform
from wheelforge.audit.review import Review, listing

_CREATES_MODULE = {"PyModule_Create2", "PyModuleDef_Init"}
_SUFFIX = re.compile(r"[^.]*\.cpython-(\d+[a-z]*)(?:-([^.]*))?\.so")
_CPUS = {"armv7l": "arm", "ppc64le": "powerpc64le", "ppc64": "powerpc64"}


def check(review: Review) -> None:
    abis = _abis(review)
    fits = {b: _fits(review, b, abis) for b in review.binaries if b.is_extension}
    importable = {_module(binary) for binary, fit in fits.items() if fit}
    for binary in review.binaries:
        spare = binary in fits and not fits[binary] and _module(binary) in importable
        if binary.is_program:
            _check_program(review, binary)
        elif not spare:  # one wheel may hold a module for each of several Pythons
            _check_init(review, binary)
            if not fits.get(binary, True):
                _flag_suffix(review, binary, abis)
            if review.platform.android and not review.contents.libpythons:
                _check_libpython(review, binary, abis)
            if review.platform.android and not review.termux and review.contents.kind != "app":
                _check_bare(review, binary, abis)


def _abis(review: Review) -> set[str] | None:
    """The CPython ABIs promised, such as "313t". Empty for all of them; None if unknown."""
    versions = filter(None, map(LIBPYTHON.fullmatch, review.contents.libpythons))
    if own := {"".join(version.group(1, 2, 3)) for version in versions if version[2]}:
        return own
    tags = review.contents.tags
    if any(not tag.interpreter.startswith(("cp", "py")) for tag in tags):
        return None
    exact = {tag.abi[2:] for tag in tags if tag.abi.startswith("cp")}
    exact |= {
        t.interpreter[2:]
        for t in tags
        if t.abi == "none" and re.fullmatch(r"cp3\d+", t.interpreter)
    }
    if review.contents.is_wheel:
        return set() if any(tag.abi.startswith("abi3") for tag in tags) else exact
    return exact or None


def _module(binary: NativeFile) -> str:
    path = binary.owner.import_path(binary.path) or binary.path
    return posixpath.join(posixpath.dirname(path), binary.name.partition(".")[0])


def _triplets(platform: Platform, abi: str) -> list[str | None]:
    """What may follow the version in an extension's suffix; the usual one first."""
    cpu = _CPUS.get(platform.machine, platform.machine)
    minor = int(re.sub(r"\D", "", abi)[1:4] or 0)
    if platform.android:
        triplet = f"{cpu}-linux-android{'eabi' if cpu == 'arm' else ''}"
        return [triplet] if minor >= 13 else [triplet, None]
    cpu, eabi = "i386" if cpu == "i686" else cpu, "eabihf" if cpu == "arm" else ""
    libcs = [platform.libc.replace("glibc", "gnu")]
    if platform.libc == "musl" and minor < 13:
        libcs.append("gnu")
    return [f"{cpu}-linux-{libc}{eabi}" for libc in libcs]


def _fits(review: Review, binary: NativeFile, abis: set[str] | None) -> bool:
    match = _SUFFIX.fullmatch(binary.name)
    if not match or not binary.init_functions:  # ctypes opens a library under any name
        return True
    if abis is not None and match[1] not in abis:
        return False
    return match[2] in _triplets(review.platform, match[1])


def _flag_suffix(review: Review, binary: NativeFile, abis: set[str] | None) -> None:
    stem, _, suffix = binary.name.partition(".")
    if abis == set():
        message = f"Only one Python version looks for .{suffix}, and the tag promises several."
        remedy = f"Build for the limited API and name it {stem}.abi3.so, or tag that one version."
    else:
        abi = min(abis) if abis else suffix.replace(".", "-").split("-")[1]
        wanted = f"{stem}.cpython-{abi}-{_triplets(review.platform, abi)[0]}.so"
        message = f"The target's Python does not look for .{suffix}; it looks for {wanted}."
        remedy = ""
    module = _module(binary).replace("/", ".")
    effect = f"ModuleNotFoundError: No module named '{module}'"
    review.flag("extension-suffix", binary, message, effect=effect, remedy=remedy)


def _check_bare(review: Review, binary: NativeFile, abis: set[str] | None) -> None:
    stem = binary.name.removesuffix(".so")
    if f"PyInit_{stem}" not in binary.init_functions:
        return
    abi = min(abis) if abis else ""
    suffix = f"cpython-{abi}-{_triplets(review.platform, abi)[0]}" if abi else "abi3"
    if abis is None:
        suffix = f"cpython-3XY-{_triplets(review.platform, '313')[0]}"
    module = _module(binary).replace("/", ".")
    review.flag(
        "bare-extension",
        binary,
        "It is an extension module with no ABI suffix, and Flet finds modules by that suffix.",
        effect=f"In a Flet app: ModuleNotFoundError: No module named '{module}'",
        remedy=f"Have its build name it {stem}.{suffix}.so.",
    )


def _check_init(review: Review, binary: NativeFile) -> None:
    dynamic, stem = binary.elf.dynamic, binary.name.partition(".")[0]
    if stem == "__init__":
        stem = posixpath.basename(posixpath.dirname(binary.path))
    named_as_module = binary.is_extension or (binary.name == f"{stem}.so" and stem[:3] != "lib")
    creates = any(wanted.name in _CREATES_MODULE for wanted in dynamic.imports)
    if not named_as_module:
        return
    mangled = [name for name in dynamic.exports if name.startswith("_Z") and "PyInit_" in name]
    others = binary.init_functions + mangled
    if not creates and not others:
        return
    spelled = f"_{stem}" if stem.isascii() else f"U_{stem.encode('punycode').decode()}"
    spelled = spelled.replace("-", "_")
    if f"PyInit{spelled}" in dynamic.exports or f"PyModExport{spelled}" in dynamic.exports:
        return
    instead = f", only {listing(others, 3)}" if others else ""
    effect = f"ImportError: dynamic module does not define module export function (PyInit{spelled})"
    # A file that `import` cannot name is opened some other way, perhaps under another name.
    named = stem.isidentifier() and (has_python_suffix(binary.name) or binary.name == f"{stem}.so")
    message = f"It does not export PyInit{spelled}{instead}."
    review.flag(
        "init-function", binary, message, effect=effect, severity=None if named else "warning"
    )


def _check_libpython(review: Review, binary: NativeFile, abis: set[str] | None) -> None:
    for name in binary.elf.needed:
        match = LIBPYTHON.fullmatch(name)
        if not match or name == "libpython3.so":
            continue
        text = f'library "{name}" not found: needed by {binary.name}'
        if abis == set():
            message = f"It needs {name}, but the tag promises other Python versions too."
            remedy = "Link libpython3.so instead, or tag the wheel for that one Python version."
            review.flag("libpython-mismatch", binary, message, text, remedy=remedy)
        elif abis is not None and f"{match[1]}{match[2]}{match[3]}" not in abis:
            message = (
                f"It needs {name}, but the tag says {listing(f'cp{abi}' for abi in sorted(abis))}."
            )
            review.flag("libpython-mismatch", binary, message, text)
        elif match[4] and not review.termux:
            message = f"It needs {name}; on Android, libpython's name ends in .so."
            review.flag("libpython-mismatch", binary, message, text)


def _check_program(review: Review, binary: NativeFile) -> None:
    platform, interpreter = review.platform, binary.elf.interpreter
    if platform.android:
        linker = "/system/bin/linker64" if platform.bits == 64 else "/system/bin/linker"
        usual = interpreter == linker
    else:
        linker = "the system's loader"
        usual = bool(re.fullmatch(r"/lib(64)?/ld[\w.-]+", interpreter or ""))
    if interpreter is not None and not usual:
        message = f"It is started by {interpreter}, not {linker}."
        review.flag(
            "wrong-interpreter", binary, message, effect=f"{binary.name}: No such file or directory"
        )
    if platform.android and not review.termux and not binary.in_app_libraries:
        message = "It is a program, and an app may not run one from its own writable folders."
        review.flag(
            "program", binary, message, effect="PermissionError: [Errno 13] Permission denied"
        )

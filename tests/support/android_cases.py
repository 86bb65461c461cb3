"""For each of Android's loader rules, a compiled wheel that breaks it and one that does not."""

from collections.abc import Callable
from dataclasses import dataclass

from support.elf_fixtures import (
    ANDROID,
    ARM,
    ARM64,
    X86,
    X86_64,
    edit_contents,
    edit_dynamic,
    edit_header,
    edit_section,
    edit_segments,
    edit_symbol,
    parse,
    patch,
)

ENTRY = "demo/_native.abi3.so"  # or PROGRAM; the file that is opened first
PROGRAM = "demo/tool"
WIDE = (ARM64, X86_64)
LAST = slice(-1, None)
DT_DEBUG = 21  # harmless in a library, so it serves to blank an entry


@dataclass(frozen=True)
class Case:
    """`faulty` and `sound` take a toolchain and give the entry's bytes, or all the files."""

    name: str
    code: str
    faulty: Callable
    sound: Callable = lambda cc: cc.extension()
    level: int | str | None = None  # of the tag; the toolchain's own if None
    cured_at: int | str | None = None  # the level from which the faulty files are sound
    on: tuple = ANDROID
    severity: str = "error"
    says: str = ""  # part of the symptom, in words that the real loader uses too


def files_of(build, cc):
    built = build(cc)
    return built if isinstance(built, dict) else {ENTRY: built}


def edited(edit, *arguments, **fields):
    return lambda cc: edit(cc.extension(), *arguments, **fields)


def module(source="", **options):
    return lambda cc: cc.extension(source, **options)


def calls(*functions, weak=False):
    attribute = "__attribute__((weak))" if weak else ""
    return "".join(
        f"{attribute} void {f}(void); void use_{f}(void) {{ {f}(); }}" for f in functions
    )


def bundled(runpath, *, link=(), soname="libhelp.so", folder="demo.libs"):
    def build(cc):
        needs = [cc.stub("libhelp.so", "help")]
        entry = cc.extension(calls("help"), needs=needs, runpath=runpath, link=link)
        return {ENTRY: entry, f"{folder}/libhelp.so": cc.stub(soname, "help")}

    return build


def chain(*, inner_runpath=None, also=(), source="", link=()):
    """The module needs libouter, which needs libinner."""

    def build(cc):
        inner = cc.stub("libinner.so", "inner")
        outer = cc.library(
            calls("inner"), soname="libouter.so", needs=[inner], runpath=inner_runpath
        )
        entry = cc.extension(source, needs=[outer, *also], runpath=LIBS, link=link)
        return {ENTRY: entry, "demo.libs/libouter.so": outer, "demo.libs/libinner.so": inner}

    return build


def against(linked, shipped=None, source=None, **options):
    """The module is linked against one libhelp, and the wheel may ship another."""

    def build(cc):
        entry = cc.extension(source or calls("help"), needs=[linked(cc)], runpath=LIBS, **options)
        return {ENTRY: entry, "demo.libs/libhelp.so": (shipped or linked)(cc)}

    return build


def helper(version=None, soname="libhelp.so"):
    return lambda cc: cc.stub(soname, "help", version=version)


def defining(source):
    return lambda cc: cc.library(source, soname="libhelp.so", cflags=NATIVE_TLS)


def program(source="", **options):
    def build(cc):
        libc = cc.stub(cc.libc, "_exit")
        start = "void _exit(int); void _start(void) { _exit(0); }"
        return {PROGRAM: cc.program(start + source, needs=[libc], **options)}

    return build


def _copying(cc, flags):
    libc = cc.library("char **environ; void _exit(int c) {}", soname="libc.so")
    source = "extern char **environ; void _exit(int); void _start(void) { _exit(!environ); }"
    return {PROGRAM: cc.program(source, needs=[libc], cflags=flags)}


def _twins(first, second):
    def build(cc):
        files = {}
        for package, source in (("demo", first), ("other", second)):
            library = cc.library(source, soname="libhelp.so")
            files[f"{package}/_native.abi3.so"] = cc.extension(needs=[library], runpath="$ORIGIN")
            files[f"{package}/libhelp.so"] = library
        return files

    return build


def _relocation_type(cc):
    data = cc.extension()
    wide = cc in WIDE
    return edit_contents(data, ".rela.dyn" if wide else ".rel.dyn", 8 if wide else 4, "I", 99)


def _one_writable_segment(cc):
    """As GNU ld lays it out: RELRO is the start of the segment that also holds .data."""
    data = cc.extension("char large[40000] = {1};", link=("-z", "norelro"))
    load = [s for s in parse(data).iter_segments("PT_LOAD") if s["p_flags"] & 2][-1]
    return data, load["p_vaddr"], load["p_offset"]


def _relro(boundary):
    def build(cc):
        data, address, offset = _one_writable_segment(cc)
        size = -address % 16384 + boundary
        fields = {"p_vaddr": address, "p_offset": offset, "p_filesz": size, "p_memsz": size}
        return edit_segments(data, "PT_GNU_STACK", p_type="PT_GNU_RELRO", **fields)

    return build


def _note(owner, kind, *words):
    values = ",".join(map(str, words))
    return (
        f'__asm__(".section .note.test,\\"a\\",%note; .balign 4; .long {len(owner) + 1},'
        f'{4 * len(words)},{kind}; .asciz \\"{owner}\\"; .balign 4; .long {values}; .text");'
    )


def _versioned(cc):
    return cc.extension(calls("getpid"), needs=[cc.stub("libc.so", "getpid", version="LIBC")])


def _cfi(align, *cflags):
    attribute = f"__attribute__((aligned({align})))"
    return module(
        f"{attribute} void first(void) {{}} {attribute} void __cfi_check(void) {{}}", cflags=cflags
    )


LIBS = "$ORIGIN/../demo.libs"
NATIVE_TLS = ("-fno-emulated-tls",)
OWN_TLS = (*NATIVE_TLS, "-ftls-model=local-exec")
TLS = "__thread int counter; int count(void) { return ++counter; }"
FOREIGN_TLS = "extern __thread int counter; int count(void) { return ++counter; }"
TEXT_POINTER = 'int target; __asm__(".text; .balign 8; .dc.a target");'
IFUNC = """static void plain(void) {} static void *volatile best = plain;
static void *choose(void) { return best; }
void chosen(void) __attribute__((ifunc("choose"), visibility("hidden")));
 void use(void) { chosen(); }"""
SMALL_PAGES = ("-z", "max-page-size=4096")
BTI = ("-mbranch-protection=bti",)

# fmt: off
CASES = [
    # The header and the file's structure
    Case("empty", "not-elf", lambda cc: b""),
    Case("lfs-pointer", "not-elf", lambda cc: b"version https://git-lfs" + bytes(99),
         says="has bad ELF magic"),
    Case("other-class", "wrong-machine", lambda cc: (ARM if cc in WIDE else ARM64).extension(),
         says="-bit instead of"),
    Case("other-cpu", "wrong-machine",
         lambda cc: {ARM64: X86_64, X86_64: ARM64, ARM: X86, X86: ARM}[cc].extension()),
    Case("big-endian", "wrong-machine", on=(ARM64,), says="not little-endian",
         faulty=lambda cc: cc.library(cflags=("--target=aarch64_be-linux-gnu",))),
    Case("not-shared", "wrong-elf-type", edited(edit_header, e_type="ET_EXEC"),
         says="has unexpected e_type: 2"),
    Case("elf-version", "bad-header", edited(patch, 20, b"\2"), says="unexpected e_version: 2"),
    Case("section-size", "section-headers", edited(edit_header, e_shentsize=8),
         says="unsupported e_shentsize"),
    Case("no-section-names", "section-headers", edited(edit_header, e_shstrndx=0),
         says="invalid e_shstrndx"),
    Case("no-segments", "malformed-elf", edited(edit_header, e_phnum=0), says="invalid e_phnum"),
    Case("segments-outside", "malformed-elf", edited(edit_header, e_phoff=1 << 20),
         says="invalid phdr offset/size"),
    Case("no-sections", "section-headers", edited(edit_header, e_shnum=0),
         says="has no section headers"),
    Case("sections-cut-off", "section-headers", lambda cc: cc.extension()[:-100],
         says="invalid shdr offset/size"),
    Case("no-dynamic-section", "section-headers",
         edited(edit_section, ".dynamic", sh_type="SHT_PROGBITS"), says="header was not found"),
    Case("dynamic-link", "section-headers", edited(edit_section, ".dynamic", sh_link=999),
         says="invalid sh_link: 999"),
    Case("dynamic-link-type", "section-headers", edited(edit_section, ".dynamic", sh_link=1),
         says="(expected SHT_STRTAB)"),
    Case("dynamic-moved", "section-headers",
         edited(edit_section, ".dynamic", sh_offset=lambda old: old + 16),
         says="expected to match PT_DYNAMIC offset"),
    Case("dynamic-resized", "section-headers",
         edited(edit_section, ".dynamic", sh_size=lambda old: old - 16),
         says="expected to match PT_DYNAMIC filesz"),
    Case("nothing-to-load", "malformed-elf", edited(edit_segments, "PT_LOAD", p_type="PT_NULL"),
         says="has no loadable segments"),
    Case("segment-past-end", "malformed-elf", says="past end of file",
         faulty=edited(edit_segments, "PT_LOAD", LAST, p_filesz=1 << 20, p_memsz=1 << 20)),
    Case("writable-code", "writable-code", edited(edit_segments, "PT_LOAD", LAST, p_flags=7),
         says="load segments"),
    Case("headers-unmapped", "bad-header", edited(edit_segments, "PT_PHDR", p_vaddr=1 << 24)),
    Case("note-size", "bad-note", on=WIDE, sound=module(_note("Android", 5, 1)),
         faulty=lambda cc: edit_segments(cc.extension(_note("X", 1, 1)), "PT_NOTE", p_memsz=4)),
    Case("padding-note", "bad-note", module(_note("Android", 5, 1, 1)), on=WIDE),
    Case("property-size", "bad-note", on=(ARM64,), sound=module(cflags=BTI),
         faulty=lambda cc: edit_segments(cc.extension(cflags=BTI), "PT_GNU_PROPERTY", p_memsz=8)),
    Case("property-body", "bad-note", on=(ARM64,), faulty=lambda cc: edit_contents(
         cc.extension(cflags=BTI), ".note.gnu.property", 20, "I", 64)),
    Case("newer-note", "built-for-newer", module(_note("Android", 1, 26)),
         module(_note("Android", 1, 21)), severity="warning"),
    Case("hard-float", "float-abi", module(cflags=("--target=armv7a-linux-gnueabihf",)), on=(ARM,)),
    # Page size
    Case("small-pages", "page-alignment", module(link=SMALL_PAGES), on=WIDE,
         sound=edited(edit_segments, "PT_LOAD", slice(1), p_align=65536)),
    Case("relro", "relro-alignment", _relro(4096), _relro(16384), on=WIDE),
    Case("alignment-forged", "segment-offset", on=WIDE, faulty=lambda cc: edit_segments(
         cc.extension(link=SMALL_PAGES), "PT_LOAD", p_align=16384)),
    Case("pages-shared", "segment-overlap", on=WIDE, faulty=lambda cc: edit_segments(
         cc.extension(link=(*SMALL_PAGES, "-z", "separate-loadable-segments")),
         "PT_LOAD", p_align=16384)),
    Case("segment-shifted", "segment-offset",
         edited(edit_segments, "PT_LOAD", LAST, p_offset=lambda old: old - 8)),
    # The dynamic section and relocations
    Case("no-dynamic", "bad-dynamic", edited(edit_segments, "PT_DYNAMIC", p_type="PT_NULL")),
    Case("no-strings", "malformed-elf", edited(edit_dynamic, "DT_STRTAB", to=DT_DEBUG)),
    Case("no-symbols", "malformed-elf", edited(edit_dynamic, "DT_SYMTAB", to=DT_DEBUG),
         says="empty/missing DT_SYMTAB"),
    Case("no-hash", "bad-dynamic", says="empty/missing DT_HASH/DT_GNU_HASH", faulty=lambda cc:
         edit_dynamic(cc.library(link=("--hash-style=sysv",)), "DT_HASH", to=DT_DEBUG)),
    Case("bloom-size", "bad-dynamic", says="invalid maskwords", faulty=lambda cc:
         edit_contents(cc.library(), ".gnu.hash", 0, "III", 0, 1, 3)),
    Case("gnu-hash", "gnu-hash-only", module(link=("--hash-style=gnu",)), level=21, cured_at=23),
    Case("text-relocations", "text-relocations", module(TEXT_POINTER, link=("-z", "notext")),
         says="has text relocations"),
    Case("rel-on-64-bit", "bad-dynamic", module(link=("-z", "rel")), on=WIDE,
         says="unsupported DT_REL"),
    Case("rela-on-32-bit", "bad-dynamic", module(link=("-z", "rela")), on=(ARM, X86),
         says="unsupported DT_RELA"),
    Case("symbol-size", "bad-dynamic", edited(edit_dynamic, "DT_SYMENT", value=20),
         says="invalid DT_SYMENT: 20"),
    Case("packed", "packed-relocations", module(link=("--pack-dyn-relocs=android",)),
         level=21, cured_at=23),
    Case("packed-magic", "malformed-elf", says="bad android relocation header", faulty=lambda cc:
         cc.extension(link=("--pack-dyn-relocs=android",)).replace(b"APS2", b"APS9")),
    Case("packed-import", "undefined-symbol", says='cannot locate symbol "absent"', faulty=module(
         "extern int absent; int *use = &absent;", link=("--pack-dyn-relocs=android",))),
    Case("android-relr", "relr", cured_at=28,
         faulty=module(link=("--pack-dyn-relocs=relr", "--use-android-relr-tags"))),
    Case("relr", "relr", module(link=("--pack-dyn-relocs=relr",)), level=29, cured_at=30),
    Case("ifunc", "ifunc", module(IFUNC), level=21, cured_at=22),
    Case("copy", "copy-relocation",
         lambda cc: _copying(cc, ("-fPIE", "-fdirect-access-external-data")),
         lambda cc: _copying(cc, ()), on=(X86_64,)),
    Case("copy-edited", "copy-relocation", on=(ARM64,), says="COPY relocations are not supported",
         faulty=edited(edit_contents, ".rela.plt", 8, "I", 1024)),
    Case("relocation-type", "unknown-relocation", _relocation_type, says="unknown reloc type 99"),
    Case("cfi", "cfi-check", _cfi(16), _cfi(4096), on=(*WIDE, X86), says="unaligned __cfi_check"),
    Case("cfi-not-thumb", "cfi-check", _cfi(4096), _cfi(4096, "-mthumb"), on=(ARM,),
         says="Thumb function"),
    Case("string-index", "malformed-elf", edited(edit_dynamic, "DT_STRSZ", value=2),
         says="strtab out of bounds error"),
    Case("ignored-flag", "ignored-entry", module(link=("-z", "initfirst")),
         module(link=("-z", "nodelete", "-z", "origin")), severity="warning"),
    # Thread-local storage
    Case("tls", "elf-tls", module(TLS, cflags=NATIVE_TLS), level=28, cured_at=29),
    Case("initial-exec", "initial-exec-tls", level=29, sound=module(TLS, cflags=NATIVE_TLS),
         faulty=module(TLS, cflags=(*NATIVE_TLS, "-ftls-model=initial-exec"))),
    Case("tls-descriptor", "unknown-relocation", on=(X86_64,), level=29,
         faulty=module(TLS, cflags=(*NATIVE_TLS, "-mtls-dialect=gnu2"))),
    Case("tls-get-addr", "symbol-too-new", module(calls("__tls_get_addr")), on=(ARM64,),
         level=29, cured_at=30),
    Case("tls-alignment", "bad-tls", level=29, faulty=lambda cc: edit_segments(
         cc.extension(TLS, cflags=NATIVE_TLS), "PT_TLS", p_align=12)),
    Case("tls-local", "bad-tls", level=29, faulty=lambda cc: edit_symbol(
         cc.extension(TLS, cflags=NATIVE_TLS), "counter", binding=0, kind=6)),
    Case("tls-against-plain", "bad-tls", level=29,
         faulty=against(defining(TLS), defining("int counter;"), FOREIGN_TLS, cflags=NATIVE_TLS),
         sound=against(defining(TLS), None, FOREIGN_TLS, cflags=NATIVE_TLS)),
    Case("tls-no-segment", "bad-tls", level=29, faulty=lambda cc: edit_segments(
         cc.extension(TLS, cflags=NATIVE_TLS), "PT_TLS", p_type="PT_NULL")),
    Case("tls-underaligned", "bad-tls", program(TLS, cflags=OWN_TLS), level=29, on=(ARM64, ARM),
         sound=program(f"_Alignas(64) {TLS}", cflags=OWN_TLS)),
    # Finding libraries
    Case("libc++", "missing-library", module(needs=["libc++_shared.so"]),
         module(needs=["liblog.so"]), says='library "libc++_shared.so" not found'),
    Case("private", "private-library", module(needs=["libssl.so"])),
    Case("newer-library", "library-too-new", module(needs=["libamidi.so"]), level=28, cured_at=29,
         says='library "libamidi.so" not found'),
    Case("same-folder", "unreachable-library", bundled(None, folder="demo"),
         bundled("${ORIGIN}", folder="demo"), says='library "libhelp.so" not found'),
    Case("rpath", "unreachable-library", bundled(LIBS, link=("--disable-new-dtags",)),
         bundled(LIBS), says='library "libhelp.so" not found'),
    Case("platform-token", "unreachable-library",
         bundled("$ORIGIN/$PLATFORM", folder="demo/aarch64")),
    Case("runpath", "runpath-too-new", bundled(LIBS), level=23, cured_at=24),
    Case("lib-token", "runpath-too-new", level=28, cured_at=29, faulty=lambda cc:
         bundled("$ORIGIN/$LIB", folder="demo/lib64" if cc in WIDE else "demo/lib")(cc)),
    Case("not-inherited", "unreachable-library", chain(), chain(inner_runpath="$ORIGIN"),
         says='library "libinner.so" not found'),
    Case("already-loaded", "unreachable-library", chain(), chain(also=["libinner.so"])),
    Case("needed-path", "needed-path", module(needs=["/build/libhelp.so"]),
         says='library "/build/libhelp.so" not found'),
    Case("no-soname", "soname-mismatch", bundled(LIBS, soname=None), severity="warning"),
    Case("one-soname", "soname-clash", _twins("int a;", "int b;"), _twins("int a;", "int a;"),
         severity="warning"),
    Case("one-file-name", "file-name-clash", level=22, cured_at=23,
         faulty=lambda cc: {ENTRY: cc.extension(), "b/_native.abi3.so": cc.extension("int a;")}),
    Case("build-path", "build-path", module(runpath="/tmp/build/lib"), severity="warning"),
    Case("termux-path", "termux-path", module(runpath="/data/data/com.termux/files/usr/lib"),
         severity="warning"),
    # Symbols
    Case("newer-symbol", "symbol-too-new", module(calls("reallocarray")), level=28, cured_at=29,
         sound=module(calls("reallocarray", weak=True)),
         says='cannot locate symbol "reallocarray"'),
    Case("absent-symbol", "undefined-symbol", module(calls("absent")),
         module(calls("absent", weak=True)), says='cannot locate symbol "absent"'),
    Case("unused-symbol", "undefined-symbol", module(calls("absent")),
         module('__asm__(".globl absent");')),
    Case("no-libm", "undefined-symbol", lambda cc: cc.library(calls("cbrt"), needs=["libc.so"]),
         module(calls("cbrt")), says='cannot locate symbol "cbrt"'),
    Case("no-libz", "undefined-symbol", module(calls("inflate")),
         module(calls("__android_log_write")), says='cannot locate symbol "inflate"'),
    Case("outside-closure", "undefined-symbol", says='cannot locate symbol "help"',
         faulty=lambda cc: {**bundled(LIBS)(cc), ENTRY: cc.extension(calls("help"))},
         sound=chain(inner_runpath="$ORIGIN", source=calls("inner"))),
    Case("private-symbol", "unknown-symbol", severity="warning", sound=_versioned,
         faulty=lambda cc: cc.extension(calls("__system_property_add"), needs=[
             cc.stub("libc.so", "__system_property_add", version="LIBC_PLATFORM")])),
    Case("renamed", "version-need", against(helper("V1"), helper("V1", "libother.so")),
         against(helper("V1")), says='cannot find "libhelp.so" from verneed[0]'),
    Case("version-table", "malformed-elf", sound=_versioned, says="unsupported verneed",
         faulty=lambda cc: edit_contents(_versioned(cc), ".gnu.version_r", 0, "H", 2)),
    Case("version-index", "malformed-elf", says="cannot find verneed/verdef",
         faulty=lambda cc: edit_contents(_versioned(cc), ".gnu.version", 2, "H", 9)),
    Case("version-definition", "malformed-elf", says="unsupported verdef",
         faulty=lambda cc: edit_contents(helper("V1")(cc), ".gnu.version_d", 0, "H", 2)),
    Case("other-version", "undefined-symbol", against(helper("V1"), helper("V2")),
         against(helper("V1"), helper()), says='cannot locate symbol "help"'),
    Case("gnu-unique", "undefined-symbol", says='cannot locate symbol "help"', faulty=against(
         helper(), lambda cc: edit_symbol(helper()(cc), "help", binding=10, kind=2))),
    # Python, and programs
    Case("no-libpython", "libpython-missing", module(python=None),
         lambda cc: cc.library(needs=["libc.so"]), says='cannot locate symbol "PyModule_Create2"'),
    Case("other-libpython", "libpython-mismatch", module(python="libpython3.12.so"),
         says='library "libpython3.12.so" not found'),
    Case("other-init", "init-function", module(name="other")),
    Case("hidden-init", "init-function", module(cflags=("-fvisibility=hidden",))),
    Case("host-suffix", "extension-suffix",
         lambda cc: {"demo/_native.cpython-313-x86_64-linux-gnu.so": cc.extension()},
         lambda cc: {f"demo/_native{cc.suffix}": cc.extension()}),
    Case("for-glibc", "wrong-libc", module(needs=["libc.so.6"]), says='"libc.so.6" not found'),
    Case("program", "program", program(), severity="warning"),
    Case("not-pie", "wrong-elf-type", program(link=()), program()),
    Case("interpreter", "wrong-interpreter", program(link=("-pie", "--dynamic-linker=/lib/ld.so"))),
    Case("program-import", "undefined-symbol",
         program(calls("absent"), link=("-pie", "-z", "undefs")),
         says='cannot locate symbol "absent"'),
]
# fmt: on

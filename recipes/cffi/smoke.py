"""Calls into C and back again, which is the part that libffi does differently for each CPU."""

import sys

import cffi

ffi = cffi.FFI()
ffi.cdef("""
    typedef struct { int quot, rem; } div_t;
    div_t div(int, int);
    double strtod(const char *, char **);
    int snprintf(char *, size_t, const char *, ...);
    void qsort(void *, size_t, size_t, int (*)(void *, void *));
""")
libc = ffi.dlopen("libc.so" if hasattr(sys, "getandroidapilevel") else "libc.so.6")

result = libc.div(47, 5)
assert (result.quot, result.rem) == (9, 2)
assert libc.strtod(b"2.5e3", ffi.NULL) == 2500

text = ffi.new("char[32]")
libc.snprintf(text, 32, b"%d %.2f", ffi.cast("int", 7), ffi.cast("double", 0.5))
assert ffi.string(text) == b"7 0.50"


@ffi.callback("int(void *, void *)")
def compare(left, right):
    return ffi.cast("int *", left)[0] - ffi.cast("int *", right)[0]


numbers = ffi.new("int[]", [5, 1, 4, 2])
libc.qsort(numbers, 4, ffi.sizeof("int"), compare)
assert list(numbers) == [1, 2, 4, 5]

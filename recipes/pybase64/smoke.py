import base64
import binascii
import platform
import random

import pybase64

expected = "active - NEON" if platform.machine() == "aarch64" else "extension active"
assert expected in pybase64.get_version(), pybase64.get_version()

assert pybase64.b64encode(b"foobar") == b"Zm9vYmFy"  # from RFC 4648

# Lengths on both sides of the blocks that the vector code takes at once.
for length in (*range(130), 100_000):
    data = random.Random(length).randbytes(length)
    assert pybase64.b64encode(data) == base64.b64encode(data), length
    assert pybase64.b64decode(base64.b64encode(data), validate=True) == data, length

try:
    pybase64.b64decode(b"A" * 100 + b"!!!!", validate=True)
except binascii.Error:
    pass
else:
    raise AssertionError("a letter outside the alphabet was accepted")

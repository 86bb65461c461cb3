import ctypes
import hashlib
import lzma
from pathlib import Path

import sys_crates

(file,) = Path(sys_crates.__file__).parent.glob("native*.so")
native = ctypes.CDLL(str(file))
assert native.stat_size_by_bindgen() == native.stat_size_by_cc() == native.stat_size_by_cmake()

digest = ctypes.create_string_buffer(32)
native.sha256_of_abc(digest)
assert digest.raw == hashlib.sha256(b"abc").digest()
assert native.xz_has(lzma.CHECK_CRC64)

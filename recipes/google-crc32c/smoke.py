import google_crc32c

assert google_crc32c.implementation == "c"
# RFC 3720, B.4.
assert google_crc32c.value(bytes(32)) == 0x8A9136AA
assert google_crc32c.value(bytes(range(32))) == 0x46DD794E
assert google_crc32c.extend(google_crc32c.value(b"1234"), b"56789") == 0xE3069283

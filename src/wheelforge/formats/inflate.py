"""Inflates zip members with ISA-L: with zlib, that is half of an audit's time."""

from __future__ import annotations

import struct
import zipfile
from collections.abc import Iterator
from typing import IO

from isal import igzip_lib, isal_zlib

_HEADER = struct.Struct("<4s22xHH")
_INPUT = 1 << 15
_UTF8_NAME = 0x800


def data_offset(stream: IO[bytes], entry: zipfile.ZipInfo) -> int:
    """Where a member's bytes start. Its own header says, since that may be padded."""
    stream.seek(entry.header_offset)
    magic, name_size, padding = _HEADER.unpack(stream.read(_HEADER.size))
    name = entry.orig_filename.encode("utf-8" if entry.flag_bits & _UTF8_NAME else "cp437")
    if magic != b"PK\x03\x04" or stream.read(name_size) != name:
        raise ValueError("its header does not match the archive's directory")
    return entry.header_offset + _HEADER.size + int(name_size + padding)


def member_chunks(stream: IO[bytes], entry: zipfile.ZipInfo, size: int) -> Iterator[bytes]:
    """Stream a stored or deflated member, checking its length and CRC."""
    stored = entry.compress_type == zipfile.ZIP_STORED
    raw = _read(stream, data_offset(stream, entry), entry.compress_size, size if stored else _INPUT)
    left, crc = entry.file_size, 0
    for chunk in raw if stored else _inflate(raw, min(size, left + 1)):
        left, crc = left - len(chunk), isal_zlib.crc32(chunk, crc)
        if left < 0:
            raise ValueError("it is longer than the archive says")
        yield chunk
    if left:
        raise EOFError("it is shorter than the archive says")
    if crc != entry.CRC:
        raise ValueError("its CRC is wrong")


def _read(stream: IO[bytes], start: int, length: int, size: int) -> Iterator[bytes]:
    for offset in range(0, length, size):
        stream.seek(start + offset)  # another member may have been read meanwhile
        yield stream.read(min(size, length - offset))


def _inflate(raw: Iterator[bytes], size: int) -> Iterator[bytes]:
    # Unlike zlib's kind of object, this one neither copies its input nor grows its output.
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE)
    while not inflater.eof:
        is_hungry = inflater.needs_input
        data = next(raw, b"") if is_hungry else b""
        try:
            chunk = inflater.decompress(data, size)
        except igzip_lib.IsalError as error:  # type: ignore[misc]  # its stub says an instance
            raise ValueError(str(error)) from error
        if chunk:
            yield chunk
        elif is_hungry and not data:
            return

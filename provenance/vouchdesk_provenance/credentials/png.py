"""Copy a PNG with its metadata edited and its pixels as they are."""

import re
import shutil
import struct
import zlib
from collections.abc import Callable
from typing import BinaryIO

Edit = Callable[[bytes, bytearray], None]
"""Changes in place a text, which comes unpacked and with its keyword, or another chunk."""

_BEFORE_TEXT = {
    b"tEXt": rb"([^\0]*)\0()",
    b"zTXt": rb"([^\0]*)\0(\0)",
    b"iTXt": rb"([^\0]*)\0(?:\0|(\x01))\0[^\0]*\0[^\0]*\0",
}
"""The keyword, and a second group that is not empty if the text is compressed."""
_PIXELS = (b"IDAT", b"fdAT")
_LONGEST_TEXT = 1024**2  # Pillow refuses a picture that has a longer one packed


def rewrite(source: BinaryIO, target: BinaryIO, edit: Edit) -> bool:
    """Whether anything changed."""
    target.write(source.read(8))
    changed, kind = False, b""
    while kind != b"IEND" and len(header := source.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        body, checksum = source.read(length), source.read(4)
        if kind not in _PIXELS and (edited := _edited(kind, body, edit)) != body:
            header, body, changed = struct.pack(">I4s", len(edited), kind), edited, True
            checksum = zlib.crc32(kind + body).to_bytes(4)
        target.writelines([header, body, checksum])
    shutil.copyfileobj(source, target)
    return changed


def _edited(kind: bytes, body: bytes, edit: Edit) -> bytes:
    found = re.match(_BEFORE_TEXT.get(kind, rb"()()"), body)
    start, keyword, packed = (found.end(), found[1], found[2]) if found else (0, b"", b"")
    try:
        was = (
            zlib.decompressobj().decompress(body[start:], _LONGEST_TEXT) if packed else body[start:]
        )
    except zlib.error:
        return body
    edit(keyword, now := bytearray(was))
    return body if now == was else body[:start] + (zlib.compress(now) if packed else now)

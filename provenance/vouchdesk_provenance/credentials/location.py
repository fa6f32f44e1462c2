"""Blank a file's GPS position where it lies, so that nothing is encoded again."""

import mmap
import re
import shutil
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Rational
from typing import BinaryIO, cast

from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngImageFile

_GPS = ExifTags.GPS
_DEGREES = (_GPS.GPSLatitude, _GPS.GPSLongitude, _GPS.GPSDestLatitude, _GPS.GPSDestLongitude)
_IN_DIGITS = (
    rb"G(?:PS|ps)(?:Dest)?L(?:at|ongt?)itude(?:\s*=\s*[\"']|>)([^\"'<]{1,40})",  # XMP
    rb"([+-]\d\d\.\d{2,12}[+-]\d{1,3}\.\d{2,12}[\d.+-]{0,20})/",  # a phone's clip
)
_LOCATION_BOX = rb"loci\0{4}..[^\0]{0,99}\0.(.{12})earth"  # as FFmpeg writes it


@contextmanager
def without_location(file: BinaryIO, mime: str) -> Iterator[BinaryIO]:
    """The file itself if it states no position, and otherwise a copy that says 0, 0."""
    marks = [re.escape(each).join([b"(", b")"]) for each in _exif_degrees(file, mime)]
    with tempfile.TemporaryFile() as copy:
        file.seek(0)
        shutil.copyfileobj(file, copy)
        copy.flush()
        with mmap.mmap(copy.fileno(), 0) as content:
            blanked = _blank(content, marks)
            if mime == "image/png":
                _renew_chunks(content, [])
                if keywords := list(_packed_positions(cast(BinaryIO, copy), marks)):
                    _renew_chunks(content, keywords)
                    blanked = True
        yield cast(BinaryIO, copy) if blanked else file


def _exif_degrees(file: BinaryIO, mime: str) -> Iterator[bytes]:
    """As they are stored, in either byte order."""
    if not mime.startswith("image/"):
        return
    file.seek(0)
    tags = Image.open(file).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    for parts in (tags.get(tag) for tag in _DEGREES):
        ratios = [p for p in parts if isinstance(p, Rational)] if isinstance(parts, tuple) else []
        numbers = [int(n) % 2**32 for part in ratios for n in (part.numerator, part.denominator)]
        if any(numbers[::2]):
            yield from (struct.pack(f"{order}{len(numbers)}I", *numbers) for order in "<>")


def _blank(content: mmap.mmap | bytearray, marks: list[bytes]) -> bool:
    blanked = False
    for pattern in (*_IN_DIGITS, _LOCATION_BOX, *marks):
        for match in list(re.finditer(pattern, content, re.DOTALL)):
            value = bytes(match[1])
            nothing = re.sub(rb"\d", b"0", value) if pattern in _IN_DIGITS else bytes(len(value))
            content[match.start(1) : match.end(1)] = nothing
            blanked |= nothing != value
    return blanked


def _packed_positions(png: BinaryIO, marks: list[bytes]) -> Iterator[bytes]:
    """The keywords of texts that hold one compressed or, as ImageMagick writes, in hexadecimal."""
    for keyword, text in cast(PngImageFile, Image.open(png)).text.items():
        content = bytearray(text, "utf-8")
        if keyword.startswith("Raw profile type"):
            content = bytearray.fromhex(
                "".join(re.findall(r"[0-9a-f]{2}", text.split("\n", 3)[-1]))
            )
        if _blank(content, marks):
            yield keyword.encode("latin-1")


def _renew_chunks(png: mmap.mmap, voided: list[bytes]) -> None:
    """Their checksums. A text with one of these keywords becomes a chunk that readers skip."""
    at = 8
    while (end := at + 8 + int.from_bytes(png[at : at + 4])) + 4 <= len(png):
        if png[at + 5 : at + 8] in (b"EXt", b"TXt") and png[at + 8 : end].split(b"\0")[0] in voided:
            png[at + 4 : end] = b"voId".ljust(end - at - 4, b"\0")
        png[end : end + 4] = zlib.crc32(png[at + 4 : end]).to_bytes(4)
        at = end + 4

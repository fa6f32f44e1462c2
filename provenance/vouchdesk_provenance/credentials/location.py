"""Blank a file's GPS position where it lies, so that nothing is encoded again."""

import mmap
import re
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from numbers import Rational
from typing import BinaryIO, cast

from PIL import ExifTags, Image

from vouchdesk.errors import RefusedError
from vouchdesk_provenance.credentials import png

_GPS = ExifTags.GPS
_DEGREES = (_GPS.GPSLatitude, _GPS.GPSLongitude, _GPS.GPSDestLatitude, _GPS.GPSDestLongitude)
_COORDINATE = rb"G(?:PS|ps)(?:Dest)?L(?:at|ongt?)itude"
_IN_DIGITS = (
    _COORDINATE + rb"(?:\s*=\s*[\"']|>)([^\"'<]{1,40})",  # XMP
    rb"([+-]\d\d\.\d{2,12}[+-]\d{1,3}\.\d{2,12}[\d.+-]{0,20})/",  # a phone's clip
)
_LOCATION_BOX = rb"loci\0{4}..[^\0]{0,99}\0.(.{12})earth"  # as FFmpeg writes it
_PROFILE = re.compile(rb"(?s).{0,99}?\s\d++[ \r]*+\n((?:\s*+[0-9A-Fa-f]{2})++)")  # name, size, hex
_BEFORE_EXIF = (rb"Exif\0\0", rb"8BIM\x04[\x22\x23].{6,260}?")  # as in a JPEG, and by Photoshop
_EXIF_STARTS = [re.compile(each + rb"(?=II\*\0|MM\0\*)", re.DOTALL) for each in _BEFORE_EXIF]
_MOST_BLOCKS, _BLOCK_BYTES = 16, 1 << 20


@contextmanager
def without_location(file: BinaryIO, mime: str) -> Iterator[BinaryIO]:
    """The file itself if it states no position, and otherwise a copy that says 0, 0."""
    file.seek(0)
    marks = _marks_of(Image.open(file).getexif()) if mime.startswith("image/") else []
    with tempfile.TemporaryFile() as temporary:
        copy = cast(BinaryIO, temporary)
        file.seek(0)
        if mime == "image/png":
            blanked = png.rewrite(file, copy, partial(_blank_png_part, marks))
        else:
            shutil.copyfileobj(file, copy)
            copy.flush()
            with mmap.mmap(copy.fileno(), 0) as content:
                blanked = _blank(content, marks + _marks_within(content))
        yield copy if blanked else file


def _marks_of(exif: Image.Exif) -> list[bytes]:
    """Patterns for its degrees as they are stored, in either byte order."""
    try:
        tags = exif.get_ifd(ExifTags.IFD.GPSInfo)
    except (LookupError, ValueError, OverflowError) as error:
        message = "Its GPS tags are damaged, so its position cannot be blanked. Remove them first."
        raise RefusedError(message, "c2pa_failed") from error
    marks = []
    for parts in (tags.get(tag) for tag in _DEGREES):
        three = parts[:3] if isinstance(parts, tuple) else ()
        ratios = [part for part in three if isinstance(part, Rational)]
        numbers = [int(n) % 2**32 for part in ratios for n in (part.numerator, part.denominator)]
        if any(numbers[::2]):
            marks += [struct.pack(f"{order}{len(numbers)}I", *numbers) for order in "<>"]
    return [b"(%s)" % re.escape(mark) for mark in marks]


def _marks_within(content: mmap.mmap | bytes) -> list[bytes]:
    """Editors leave further copies of the EXIF, which may outlive the first."""
    starts = [at.end() for p in _EXIF_STARTS for at in islice(p.finditer(content), _MOST_BLOCKS)]
    marks = []
    for start in starts:
        with suppress(SyntaxError, struct.error):  # it is no EXIF
            (exif := Image.Exif()).load(content[start : start + _BLOCK_BYTES])
            marks += _marks_of(exif)
    return marks


def _blank_png_part(marks: list[bytes], keyword: bytes, content: bytearray) -> None:
    """ImageMagick repeats EXIF and XMP in texts of its own."""

    def blank(part: bytearray) -> bool:
        return _blank(part, marks + _marks_within(b"Exif\0\0" + part))  # it may be bare EXIF

    if re.search(_COORDINATE, keyword):
        content[:] = re.sub(rb"\d", b"0", content)
    elif keyword.startswith(b"Raw profile type") and (found := _PROFILE.match(content)):
        if blank(profile := bytearray.fromhex(found[1].decode())):
            content[found.start(1) : found.end(1)] = profile.hex("\n", -36).encode()
    else:
        blank(content)


def _blank(content: mmap.mmap | bytearray, marks: list[bytes]) -> bool:
    blanked = False
    for pattern in (*_IN_DIGITS, _LOCATION_BOX, *set(marks)):
        for match in list(re.finditer(pattern, content, re.DOTALL)):
            value = bytes(match[1])
            nothing = re.sub(rb"\d", b"0", value) if pattern in _IN_DIGITS else bytes(len(value))
            content[match.start(1) : match.end(1)] = nothing
            blanked |= nothing != value
    return blanked

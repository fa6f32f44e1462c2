"""Identify a file by its content and open it with the right decoder."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

from vouchdesk_models.errors import UnsupportedMedia
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.media.picture import open_picture
from vouchdesk_models.media.source import Source

# Only to word the refusal: what is accepted is decided by the decoders' own lists.
_OFTEN_MISTAKEN = {
    b"%PDF": "a PDF document; export the picture from it first",
    b"PK\x03\x04": "a ZIP archive or an office document; unpack it first",
    b"#EXTM3U": "a playlist, which only names other files; check those files",
    b"ffconcat": "a playlist, which only names other files; check those files",
    b"<": "a web page, SVG or other markup; save the picture or clip itself",
}


@contextmanager
def open_media(file: BinaryIO, limits: Limits) -> Iterator[Source]:
    """Open a seekable file, or raise a MediaError. Nothing but this file is ever read."""
    size = file.seek(0, os.SEEK_END)
    if size == 0:
        raise UnsupportedMedia("The file is empty.")
    limits.admit_bytes(size)
    file.seek(0)
    source = open_picture(file, limits) or _open_clip(file, limits)
    if source is None:
        raise UnsupportedMedia(f"The file is {_describe(file)}.")
    with closing(source):
        yield source


def _open_clip(file: BinaryIO, limits: Limits) -> Source | None:
    from vouchdesk_models.media.clip import open_clip  # photos need not wait for FFmpeg to load

    file.seek(0)
    return open_clip(file, limits)


def _describe(file: BinaryIO) -> str:
    file.seek(0)
    start = file.read(64).lstrip()
    return next(
        (kind for magic, kind in _OFTEN_MISTAKEN.items() if start.startswith(magic)),
        "not a picture, clip or recording in a supported format, or its start is damaged",
    )

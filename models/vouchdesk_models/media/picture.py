"""Still and animated pictures, decoded with Pillow."""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from vouchdesk_models.errors import CorruptMedia
from vouchdesk_models.media.colour import to_srgb
from vouchdesk_models.media.cuts import CutDetector
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.media.source import (
    Coverage,
    Frame,
    Pixels,
    Pulse,
    Run,
    Source,
    Watch,
    run_spacing,
)

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Limits takes the place of Pillow's own guard, which refuses a 200-megapixel phone photo.
Image.MAX_IMAGE_PIXELS = None

_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "JPEG2000"]
_STILL_BRANDS = {b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypavif"}
_ANIMATED_FORMATS = {"GIF", "PNG", "WEBP", "AVIF"}
_DECODER_ERRORS = (
    OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError, struct.error
)  # fmt: skip
_USUAL_FRAME_MILLISECONDS = 100


def open_picture(file: BinaryIO, limits: Limits) -> Source | None:
    """Read the header only. None if the file is not a picture."""
    try:
        return Picture(Image.open(file, formats=_FORMATS), limits)
    except UnidentifiedImageError as error:
        file.seek(0)
        # FFmpeg would take a damaged HEIC for a video of one of its tiles.
        if file.read(12)[4:] in _STILL_BRANDS:
            raise CorruptMedia("The picture is damaged or cut short.") from error
        return None
    except _DECODER_ERRORS as error:
        raise _damaged(error) from error


def starts_like_a_still(start: bytes) -> bool:
    """By its mark alone. A GIF may be as long as a clip."""
    Image.init()
    marks = (Image.OPEN[name][1] for name in _FORMATS if name != "GIF" and name in Image.OPEN)
    return any(has_mark and has_mark(start[:16]) is True for has_mark in marks)


class Picture(Source):
    """A still can be read once."""

    media_type = "image"

    def __init__(self, image: Image.Image, limits: Limits) -> None:
        limits.admit_picture(*image.size)
        self._image = image
        self._limits = limits
        self.mime = "image/jpeg" if image.format == "MPO" else f"image/{image.format}".lower()
        self.coverage = Coverage()

    def runs(
        self, pulse: Pulse, sparing: bool = False, watches: Sequence[Watch] = ()
    ) -> Iterator[Run]:
        image = self._image
        try:
            if self._is_animated():
                yield from self._animation(pulse)
                return
            if image.format == "TIFF" and getattr(image, "is_animated", False):
                self.coverage.gaps.append("Only the first page of this TIFF was checked.")
            pixels = _displayed(image)
        except _DECODER_ERRORS as error:
            raise _damaged(error) from error
        del image, self._image  # Pillow's copy is larger than ours
        pulse(0.5)
        yield self.coverage.count(Run([pixels]))
        pulse(1)

    def frames(self, pulse: Pulse) -> Iterator[Frame]:
        if self._is_animated():
            yield from ((second, pixels.copy) for second, _, pixels in self._each_frame(pulse))

    def _is_animated(self) -> bool:
        return self._image.format in _ANIMATED_FORMATS and getattr(
            self._image, "is_animated", False
        )

    def _animation(self, pulse: Pulse) -> Iterator[Run]:
        """Single frames, since palettes and frame timing here are unlike a camera's."""
        cuts, due = CutDetector(), 0.0
        for second, likely_duration, pixels in self._each_frame(pulse):
            shot = cuts.shot_of(pixels)
            if second >= due:
                yield self.coverage.count(Run([pixels], second, shot))
                spacing = run_spacing(likely_duration)
                due = (math.floor(second / spacing + 1e-6) + 1) * spacing - 1e-6

    def _each_frame(self, pulse: Pulse) -> Iterator[tuple[float, float, Pixels]]:
        second, index = 0.0, 0
        try:
            count = getattr(self._image, "n_frames", 1)
            for index in range(count):
                pulse(index / count)
                self._image.seek(index)
                self._limits.admit_frame(*self._image.size)
                pixels = _displayed(self._image.copy())
                shown_for = (self._image.info.get("duration") or _USUAL_FRAME_MILLISECONDS) / 1000
                yield second, count * shown_for, pixels
                second += shown_for
                self._limits.admit_seconds(second)
        except _DECODER_ERRORS:
            if index == 0:
                raise
            self.coverage.gaps.append(f"The animation is damaged after {second:.1f} s.")
        self.coverage.duration = self.coverage.seconds_decoded = second

    def close(self) -> None:
        """Pillow would close the caller's file, and holds nothing else."""


def _displayed(image: Image.Image) -> Pixels:
    ImageOps.exif_transpose(image, in_place=True)
    return to_srgb(image)


def _damaged(error: Exception) -> CorruptMedia:
    return CorruptMedia(f"The picture is damaged or cut short: {str(error).strip()}.")

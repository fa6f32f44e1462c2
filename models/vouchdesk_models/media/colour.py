"""Turn any Pillow image into 8-bit sRGB."""

import io
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms

from vouchdesk_models.media.source import Pixels

_SRGB = ImageCms.createProfile("sRGB")
_STRIP = 128


def to_srgb(image: Image.Image) -> Pixels:
    """In strips, since each step would copy the whole."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    transform = _transform(profile, _flat(image.crop((0, 0, 1, 1))).mode)
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP):
        strip = _flat(image.crop((0, top, image.width, min(top + _STRIP, image.height))))
        strip = transform.apply(strip) if transform else strip.convert("RGB")
        pixels[top : top + _STRIP] = np.asarray(strip)
    return pixels


def _flat(image: Image.Image) -> Image.Image:
    """With neither transparency nor a palette."""
    if image.has_transparency_data:
        image = _on_white(image)
    return image if image.mode in ("RGB", "L", "CMYK", "LAB") else image.convert("RGB")


def _transform(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    if profile and mode != "LAB":
        # Viewers ignore a profile that is damaged or meant for another colour space.
        with suppress(ImageCms.PyCMSError, OSError):
            own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not ImageCms.getProfileDescription(own).startswith("sRGB"):
                return ImageCms.buildTransform(own, _SRGB, mode, "RGB")
    return None


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey to white."""
    values = np.asarray(image)
    peak = values.max()
    white = next((level for level in (1, 255, 65535) if peak <= level), peak)
    if image.mode.startswith("I;16"):
        white = 65535
    scaled = np.clip(values * np.float32(255 / white) + 0.5, 0, 255)
    return Image.fromarray(scaled.astype(np.uint8))


def _on_white(image: Image.Image) -> Image.Image:
    """Judge what a reader sees, not what lies hidden under transparent pixels."""
    coloured = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
    page = Image.new(coloured.mode[:-1], image.size, "white")
    page.paste(coloured, mask=coloured)
    return page

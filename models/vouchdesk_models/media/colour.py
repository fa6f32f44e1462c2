"""Turn any Pillow image into 8-bit sRGB."""

import io
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms

from vouchdesk_models.media.source import Pixels

_SRGB = ImageCms.createProfile("sRGB")
_STRIP = 128


def to_srgb(image: Image.Image) -> Pixels:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        image = _on_white(image)
    if image.mode not in ("RGB", "L", "CMYK", "LAB"):
        image = image.convert("RGB")
    if profile and image.mode != "LAB":
        # Viewers ignore a profile that is damaged or meant for another colour space.
        with suppress(ImageCms.PyCMSError, OSError):
            image = _apply_profile(image, ImageCms.ImageCmsProfile(io.BytesIO(profile)))
    # In strips, since Pillow would make two more copies of the whole.
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP):
        strip = image.crop((0, top, image.width, min(top + _STRIP, image.height)))
        pixels[top : top + _STRIP] = np.asarray(strip.convert("RGB"))
    return pixels


def _apply_profile(image: Image.Image, profile: ImageCms.ImageCmsProfile) -> Image.Image:
    if ImageCms.getProfileDescription(profile).startswith("sRGB"):
        return image
    return ImageCms.profileToProfile(image, profile, _SRGB, outputMode="RGB") or image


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

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from awkward import COLOUR_PICTURES, GREY_PICTURES, grey
from decoding import decode, first_frame
from footage import difference, picture, portrait, scenery
from vouchdesk_models.errors import CorruptMedia, MediaTooLarge, UnsupportedMedia

UPRIGHT = portrait()[:384]


@pytest.mark.parametrize("way", COLOUR_PICTURES)
def test_colour_pictures(way):
    assert difference(first_frame(COLOUR_PICTURES[way](UPRIGHT)), UPRIGHT) < 4


@pytest.mark.parametrize("way", GREY_PICTURES)
def test_grey_pictures(way):
    assert difference(first_frame(GREY_PICTURES[way](UPRIGHT)), grey(UPRIGHT)) < 3


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_colour_profile_is_applied(mode):
    """Red and blue trade places in both the pixels and the profile."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.fromarray(UPRIGHT[..., ::-1]).convert(mode)
    shown = np.asarray(stored.convert("RGB"))[..., ::-1]
    assert difference(first_frame(picture(stored, icc_profile=profile)), shown) < 1


def test_transparent_pixels_show_as_white():
    hidden = np.dstack([UPRIGHT, np.zeros(UPRIGHT.shape[:2], np.uint8)])
    assert first_frame(picture(hidden)).min() == 255


def test_an_animation_is_sampled_throughout():
    frames = [Image.fromarray(np.roll(scenery(64, 64), i, 1)) for i in range(40)]
    content = picture(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=250)
    source, runs = decode(content)
    assert [run.second for run in runs] == list(range(10))
    assert source.coverage.duration == 10


def test_unchecked_tiff_pages_are_stated():
    content = picture(UPRIGHT, "TIFF", save_all=True, append_images=[Image.fromarray(scenery())])
    assert decode(content)[0].coverage.gaps == ["Only the first page of this TIFF was checked."]


def test_billions_of_declared_pixels_are_refused_from_the_header():
    header = b"IHDR" + struct.pack(">IIBBBBB", 90_000, 90_000, 8, 2, 0, 0, 0)
    content = picture(UPRIGHT)
    content = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    with pytest.raises(MediaTooLarge, match="90,000 by 90,000"):
        decode(content)


def test_too_many_bytes_are_refused():
    with pytest.raises(MediaTooLarge, match="the limit is 1,000"):
        decode(picture(UPRIGHT), max_bytes=1000)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7\n" + b"0 0 obj\n" * 50, "PDF"),
        (b"<!doctype html><title>Not found</title>", "web page"),
        (b"Dear editor,\n" * 200, "not a picture, clip or recording"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
    ],
)
def test_other_files_are_refused_with_the_cause(content, cause):
    with pytest.raises(UnsupportedMedia, match=cause):
        decode(content)


@pytest.mark.parametrize("way", ["jpeg", "alpha", "webp", "avif", "heic", "bmp"])
def test_a_picture_cut_short_is_a_typed_error(way):
    content = COLOUR_PICTURES[way](UPRIGHT)
    with pytest.raises(CorruptMedia):
        decode(content[: len(content) // 2])

"""One picture and one clip, saved in the many ways that people really save them."""

import io
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image

from footage import clip, picture, swaying

# What a camera does to the pixels to store them under each EXIF orientation.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def oriented(pixels, orientation, format="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(pixels).transpose(STORED_AS[orientation])
    return picture(
        stored, format, exif=exif, **({} if format in ("TIFF", "PNG") else {"quality": 95})
    )


def _converted(mode, format, **options):
    return lambda pixels: picture(Image.fromarray(pixels).convert(mode), format, **options)


def _two_frames(format, **options):
    def save(pixels):
        second = Image.fromarray(np.roll(pixels, 1, axis=1))
        return picture(pixels, format, save_all=True, append_images=[second], **options)

    return save


def _deep_grey(format):
    return lambda pixels: picture(grey(pixels)[..., 0].astype(np.uint16) * 257, format)


def grey(pixels):
    return np.asarray(Image.fromarray(pixels).convert("L").convert("RGB"))


COLOUR_PICTURES = {
    "jpeg": _converted("RGB", "JPEG", quality=90),
    "progressive": _converted("RGB", "JPEG", quality=90, progressive=True),
    "cmyk": _converted("CMYK", "JPEG", quality=95),
    "webp": _converted("RGB", "WEBP", quality=90),
    "avif": _converted("RGB", "AVIF", quality=90),
    "tiff": _converted("RGB", "TIFF", compression="tiff_lzw"),
    "lab-tiff": _converted("LAB", "TIFF"),
    "bmp": _converted("RGB", "BMP"),
    "alpha": _converted("RGBA", "PNG"),
    "palette": lambda pixels: picture(Image.fromarray(pixels).quantize(256)),
    "16-bit": lambda p: cv2.imencode(".png", p[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "mpo": _two_frames("MPO", quality=92),
    "animated-gif": _two_frames("GIF", duration=100),
    "animated-webp": _two_frames("WEBP", duration=100, quality=90),
    "trailing-bytes": lambda pixels: picture(pixels, "JPEG", quality=92) + b"motion photo" * 99,
    "damaged-profile": _converted("RGB", "JPEG", quality=92, icc_profile=b"not a profile"),
    **{f"exif-{n}": lambda pixels, n=n: oriented(pixels, n) for n in STORED_AS},
    **{f"sideways-{f}": lambda p, f=f: oriented(p, 6, f) for f in ("AVIF", "TIFF", "WEBP", "PNG")},
}
GREY_PICTURES = {
    "grey": _converted("L", "JPEG", quality=92),
    "grey-alpha": _converted("LA", "PNG"),
    "16-bit-grey": _deep_grey("PNG"),
    "16-bit-grey-tiff": _deep_grey("TIFF"),
}


def _turned(degrees, mirrored=False):
    def save(pixels):
        stored = np.rot90(pixels[:, ::-1] if mirrored else pixels, -degrees // 90)
        return _clip(stored, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored))

    return save


def _anamorphic(format):
    def stretch(stream):
        stream.cctx.sample_aspect_ratio = Fraction(4, 3)

    def save(pixels):
        squeezed = cv2.resize(pixels, None, fx=3 / 4, fy=1, interpolation=cv2.INTER_AREA)
        return _clip(squeezed, format=format, prepare=stretch)

    return save


def _full_range(pixels):
    def mark(stream):
        stream.cctx.color_range = 2

    def convert(frame):
        return frame.reformat(format="yuv420p", dst_color_range="JPEG")

    return _clip(
        pixels, format="webm", codec="libvpx-vp9", options=_QUICK_VP9, prepare=mark, touch=convert
    )


def _bt709(pixels, transfer=1, primaries=1, pix_fmt="yuv420p"):
    def mark(stream):
        context = stream.cctx
        context.colorspace, context.color_trc, context.color_primaries = 1, transfer, primaries

    def convert(frame):
        frame.color_trc = frame.color_primaries = 1
        return frame.reformat(
            format=pix_fmt,
            dst_colorspace="ITU709",
            dst_color_trc=transfer,
            dst_color_primaries=primaries,
        )

    return _clip(pixels, pix_fmt=pix_fmt, prepare=mark, touch=convert)


def _clip(pixels, **options):
    return clip(swaying(pixels, 30), **options)


_QUICK_VP9 = {"deadline": "realtime", "cpu-used": "8"}
CLIPS = {
    "mp4": _clip,
    **{f"turned-{degrees}": _turned(degrees) for degrees in (90, 180, 270)},
    "mirrored": _turned(0, True),
    "turned-and-mirrored": _turned(90, True),
    "anamorphic": _anamorphic("mp4"),
    "anamorphic-mkv": _anamorphic("matroska"),
    "interlaced": lambda p: _clip(p, format="mpegts", options={"flags": "+ildct+ilme"}),
    "10-bit": lambda p: _clip(p, pix_fmt="yuv422p10le"),
    "bt709": _bt709,
    "hlg": lambda p: _bt709(p, 18, 9, "yuv420p10le"),
    "full-range": _full_range,
    "prores": lambda p: _clip(p, format="mov", codec="prores_ks", pix_fmt="yuv422p10le"),
    "hevc": lambda p: _clip(p, codec="libx265", options={"x265-params": "log-level=none"}),
    "mxf": lambda p: _clip(p, format="mxf", codec="mpeg2video"),
    "avi": lambda p: _clip(p, format="avi", codec="mpeg4"),
    "mpg": lambda p: _clip(p, format="mpeg", codec="mpeg2video"),
    "flv": lambda p: _clip(p, format="flv"),
    "live-webm": lambda p: _clip(
        p, format="webm", codec="libvpx-vp9", options=_QUICK_VP9, live=True
    ),
    "fragmented": lambda p: _clip(p, muxing={"movflags": "frag_keyframe+empty_moov"}),
    "variable-rate": lambda p: _clip(p, times=[(i + i // 3 * 2) / 40 for i in range(30)]),
}


def heic(pixels, quarter_turns=0, exif=None):
    """As an iPhone stores it: sideways pixels, an irot box, and EXIF that says the same again."""
    stored = np.rot90(pixels, -quarter_turns)
    movie = clip([stored], codec="libx265", options={"x265-params": "log-level=none:bframes=0"})
    with av.open(io.BytesIO(movie)) as container:
        configuration = container.streams.video[0].cctx.extradata
        coded = bytes(next(container.demux()))
    exif = exif or Image.Exif()
    exif[0x0112] = (1, 8, 3, 6)[quarter_turns]
    tags = struct.pack(">I", 6) + exif.tobytes()

    def box(kind, *parts, version=None):
        body = b"".join(parts) if version is None else bytes([version, 0, 0, 0]) + b"".join(parts)
        return struct.pack(">I4s", 8 + len(body), kind) + body

    def header(start):
        properties = box(
            b"ipco",
            box(b"hvcC", configuration),
            box(b"ispe", struct.pack(">II", *stored.shape[1::-1]), version=0),
            box(b"irot", bytes([quarter_turns])),
        )
        places = [(1, 0, 1, start, len(coded)), (2, 0, 1, start + len(coded), len(tags))]
        items = [struct.pack(">HH4sx", *item) for item in ((1, 0, b"hvc1"), (2, 0, b"Exif"))]
        return box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(
            b"meta",
            box(b"hdlr", bytes(4), b"pict", bytes(13), version=0),
            box(b"pitm", b"\0\1", version=0),
            box(b"iloc", b"\x44\0\0\2", *(struct.pack(">HHHII", *p) for p in places), version=0),
            box(b"iinf", b"\0\2", *(box(b"infe", item, version=2) for item in items), version=0),
            box(b"iref", box(b"cdsc", struct.pack(">HHH", 2, 1, 1)), version=0),
            box(b"iprp", properties, box(b"ipma", b"\0\0\0\1\0\1\3\x81\2\x83", version=0)),
            version=0,
        )

    return header(len(header(0)) + 8) + box(b"mdat", coded, tags)


COLOUR_PICTURES |= {"heic": heic, "sideways-heic": lambda pixels: heic(pixels, 3)}

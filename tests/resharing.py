"""What honest people and platforms do to a picture, and what editors do to one on purpose."""

import io
from functools import wraps

import cv2
import numpy as np
from PIL import Image

from footage import picture


def crop(pixels, rng, most=0.3):
    height, width = (round(side * (1 - rng.uniform(0, most))) for side in pixels.shape[:2])
    top, left = rng.integers(np.subtract(pixels.shape[:2], (height, width)) + 1)
    return pixels[top : top + height, left : left + width]


def resize(pixels, rng):
    """To between a half and one and a fifth of its size, and at most 1,600 pixels."""
    factor = rng.uniform(0.5, 1.2) * min(1, 1600 / 1.2 / max(pixels.shape))
    size = [round(side * factor) for side in pixels.shape[1::-1]]
    method = [Image.LANCZOS, Image.BICUBIC, Image.BILINEAR][rng.integers(3)]
    return np.array(Image.fromarray(pixels).resize(size, method))


def mirror(pixels, rng):
    return pixels[:, ::-1]


def border(pixels, rng):
    down, across = (rng.uniform(0, 0.25, 2) * pixels.shape[:2]).astype(int)
    return np.pad(
        pixels, ((down, down), (across, across), (0, 0)), constant_values=255 * rng.integers(2)
    )


def screenshot(pixels, rng):
    """In a post, among lines of text, on a phone or a desktop."""
    height, width = pixels.shape[:2]
    tall, wide = (2.2 * width, 1.1 * width) if rng.random() < 0.5 else (1.5 * height, 2 * width)
    page = np.full(
        (round(max(tall, 1.3 * height)), round(wide), 3), rng.choice([20, 250]), np.uint8
    )
    for line in range(30, len(page), max(18, width // 18)):
        words = "".join(rng.choice(list("etaoin shrdlu "), 70))
        cv2.putText(page, words, (10, line), 0, width / 900, (128, 128, 128), 1, cv2.LINE_AA)
    top, left = rng.integers(np.subtract(page.shape[:2], (height, width)))
    page[top : top + height, left : left + width] = pixels
    return page


def recompress(pixels, rng):
    content = picture(
        pixels, "JPEG" if rng.random() < 0.8 else "WEBP", quality=int(rng.integers(55, 93))
    )
    return np.array(Image.open(io.BytesIO(content)))


def reshare(pixels, rng):
    steps = [
        (crop, 0.6),
        (mirror, 0.25),
        (recompress, 0.3),
        (resize, 0.85),
        (border, 0.2),
        (screenshot, 0.2),
        (recompress, 1),
    ]
    for step, chance in steps:
        if rng.random() < chance:
            pixels = np.ascontiguousarray(step(pixels, rng))
    return pixels


def _on_face(edit):
    @wraps(edit)
    def apply(pixels, box, rng):
        left, top, width, height = box
        edited = pixels.copy()
        face = edited[top : top + height, left : left + width]
        face[:] = edit(face, rng)
        return edited

    return apply


@_on_face
def pixelate(face, rng):
    blocks = int(rng.integers(5, 20))
    small = cv2.resize(face, (blocks, blocks), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, face.shape[1::-1], interpolation=cv2.INTER_NEAREST)


@_on_face
def blur(face, rng):
    return cv2.GaussianBlur(face, (0, 0), len(face) / rng.uniform(8, 40))


@_on_face
def eye_bar(face, rng):
    return cv2.rectangle(
        face.copy(), (0, len(face) * 3 // 10), (face.shape[1], len(face) // 2), (0, 0, 0), -1
    )


@_on_face
def watermark(face, rng):
    marked = cv2.putText(
        face.copy(),
        "PHOTO",
        (0, len(face) * 2 // 3),
        0,
        face.shape[1] / 100,
        (255,) * 3,
        1 + len(face) // 60,
    )
    return cv2.addWeighted(face, 0.6, marked, 0.4, 0)


@_on_face
def retouch(face, rng):
    glow = np.outer(np.hanning(len(face)), np.hanning(face.shape[1]))[..., None] ** 0.5
    smooth = cv2.bilateralFilter(face, 0, 30, len(face) / 50) * rng.uniform(1.05, 1.3)
    return (face + glow * (smooth - face)).clip(0, 255)


def caption_bar(pixels, box, rng):
    edited, height = pixels.copy(), len(pixels)
    edited[height * 7 // 10 : height * 17 // 20] = (170, 20, 20)
    return cv2.putText(
        edited, "BREAKING NEWS", (8, height * 4 // 5), 0, height / 400, (255,) * 3, 2
    )


def patch(pixels, box, rng):
    """A square of a sixteenth of the picture's side, from elsewhere in it."""
    side, edited = max(24, round(np.sqrt(pixels[..., 0].size) / 16)), pixels.copy()
    for _ in range(50):
        to, source = (
            np.s_[y : y + side, x : x + side]
            for y, x in (rng.uniform(0.32, 0.6, 2) * pixels.shape[:2]).astype(int)[None].tolist()
            + rng.integers(np.subtract(pixels.shape[:2], side), size=(1, 2)).tolist()
        )
        if cv2.absdiff(pixels[to], pixels[source]).mean() > 20:
            break
    edited[to] = pixels[source]
    return edited


def paste_face(pixels, box, donor, rng):
    """A crude swap: a square, a feathered oval, or an oval blended in."""
    left, top, width, height = box
    place, edited = np.s_[top : top + height, left : left + width], pixels.copy()
    height, width = edited[place].shape[:2]
    donor, way = cv2.resize(donor, (width, height)), rng.integers(3)
    oval = cv2.ellipse(
        np.zeros((height, width), "u1"),
        ((width / 2, height / 2), (0.9 * width, 0.9 * height), 0),
        255,
        -1,
    )
    if way == 2:
        return cv2.seamlessClone(
            donor, pixels, oval, (left + width // 2, top + height // 2), cv2.NORMAL_CLONE
        )
    weight = cv2.GaussianBlur(oval, (0, 0), width / 40)[..., None] / 255 if way else 1
    edited[place] = weight * donor + (1 - weight) * edited[place]
    return edited


HONEST_EDITS = [pixelate, blur, eye_bar, watermark, retouch, caption_bar]

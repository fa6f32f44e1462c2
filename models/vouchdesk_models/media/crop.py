"""Where a face is, and the one way to cut it out for the model."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from vouchdesk_models.media.source import Pixels

CROP_MARGIN = 1.0
_LARGE = 1024  # still far more pixels than any model reads

Coordinates = NDArray[np.float64]


@dataclass(frozen=True)
class Face:
    box: Coordinates
    """Left, top, right and bottom, in displayed pixels. It may reach past the frame."""
    landmarks: Coordinates
    """Five (x, y) points: the eyes, the tip of the nose and the corners of the mouth."""

    @property
    def size(self) -> float:
        """The longer side of the box."""
        return float(max(self.box[2:] - self.box[:2]))

    @property
    def square(self) -> tuple[float, float, float]:
        """Centre x, centre y and side of what the model sees."""
        left, top, right, bottom = self.box.tolist()
        side = CROP_MARGIN * ((right - left) * (bottom - top)) ** 0.5
        return (left + right) / 2, (top + bottom) / 2, side


def window(pixels: Pixels, x: float, y: float, side: float) -> tuple[int, int, int]:
    """Left, top and side of a square moved to lie inside the frame.

    Padding would put an artificial edge beside the face, which is what the model looks for.
    """
    height, width = pixels.shape[:2]
    fitted = max(1, min(round(side), width, height))
    left = min(max(round(x - fitted / 2), 0), width - fitted)
    top = min(max(round(y - fitted / 2), 0), height - fitted)
    return left, top, fitted


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    pixels = _halved(pixels, max(width, _LARGE), max(height, _LARGE))
    method = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_CUBIC
    return cast(Pixels, cv2.resize(pixels, (width, height), interpolation=method))


def shrink(pixels: Pixels, width: int, height: int) -> Pixels:
    """Close to area averaging, and quicker."""
    pixels = _halved(pixels, width, height)
    return cast(Pixels, cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR))


def _halved(pixels: Pixels, width: int, height: int) -> Pixels:
    """Until it is under twice this size. OpenCV averages quickly only when halving."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
        even = pixels[: rows * 2, : columns * 2]
        pixels = cast(Pixels, cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA))
    return pixels


def pad(pixels: Pixels, top: int, bottom: int, left: int, right: int) -> Pixels:
    return cast(Pixels, cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_REPLICATE))


def crop_patch(pixels: Pixels, square: list[int], size: int) -> Pixels:
    left, top, right, bottom = square
    # Skipping rows and columns bounds the cost of a large box, and leaves plenty to average.
    step = max(1, (right - left) // (4 * size))
    inside = pixels[max(top, 0) : max(bottom, 0) : step, max(left, 0) : max(right, 0) : step]
    if not inside.size:
        return np.zeros((size, size, *pixels.shape[2:]), np.uint8)
    height, width = pixels.shape[:2]
    outside = [max(0, gap) // step for gap in (-top, bottom - height, -left, right - width)]
    if any(outside):
        inside = pad(inside, *outside)
    return shrink(inside, size, size)


def crop_face(pixels: Pixels, face: Face, size: int) -> Pixels:
    left, top, side = window(pixels, *face.square)
    return resize(pixels[top : top + side, left : left + side], size, size)


def crop_surroundings(pixels: Pixels, x: float, y: float, side: float, size: int) -> Pixels:
    """A square that stays centred. Past the frame it is mirrored, which keeps the texture."""
    height, width = pixels.shape[:2]
    if side >= 4 * _LARGE:  # mirrored at full size, it could be many times the picture
        smaller = shrink(pixels, width // 2, height // 2)
        return crop_surroundings(smaller, x / 2, y / 2, side / 2, size)
    whole = max(2, round(side))
    left = round(min(max(x, 1), width - 1) - whole / 2)
    top = round(min(max(y, 1), height - 1) - whole / 2)
    inside = pixels[max(top, 0) : top + whole, max(left, 0) : left + whole]
    beyond = (-top, top + whole - height, -left, left + whole - width)
    above, below, before, after = (max(0, amount) for amount in beyond)
    mirrored = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REFLECT)
    return resize(cast(Pixels, mirrored), size, size)


def crop_middle(pixels: Pixels, size: int) -> Pixels:
    """The largest central square, so that a picture's shape says nothing about it."""
    height, width = pixels.shape[:2]
    left, top, side = window(pixels, width / 2, height / 2, min(width, height))
    return resize(pixels[top : top + side, left : left + side], size, size)


def crop_run(frames: list[Pixels], faces: list[Face], size: int) -> Pixels:
    return np.stack([crop_face(*seen, size) for seen in zip(frames, faces, strict=True)])

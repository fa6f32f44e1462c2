"""Picture helpers that matching shares."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Corners = tuple[float, float, float, float]
"""Left, top, right and bottom."""
FindFaces = Callable[[Array], list[Corners]]


def scaled(pixels: Array, factor: float) -> Array:
    size = [max(1, round(side * factor)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)


def within(pixels: Array, side: int) -> Array:
    """Shrunk, if need be, so that its longer side is this."""
    while max(pixels.shape[:2]) >= 4 * side and min(pixels.shape[:2]) >= 2:  # halving is quick
        pixels = scaled(pixels[: pixels.shape[0] // 2 * 2, : pixels.shape[1] // 2 * 2], 0.5)
    factor = side / max(pixels.shape[:2])
    return scaled(pixels, factor) if factor < 1 else pixels


def grey(pixels: Array) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def blur(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def resizing(source: tuple[int, ...], target: tuple[int, ...]) -> Array:
    """The 3 by 3 map from pixel centres in one shape of a picture to those in another."""
    across, down = np.divide(target[1::-1], source[1::-1])
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def map_corners(matrix: Array, corners: Corners) -> Corners:
    left, top, right, bottom = corners
    points = matrix[:2] @ np.array([[left, right] * 2, [top, top, bottom, bottom], [1] * 4])
    return points[0].min(), points[1].min(), points[0].max(), points[1].max()


def window(corners: Corners, zoom: float = 1) -> tuple[slice, slice]:
    """Slices for this box, grown about its centre."""
    margin = np.tile(np.subtract(corners[2:], corners[:2]), 2) * [-1, -1, 1, 1] * (zoom - 1) / 2
    left, top, right, bottom = np.maximum(np.add(corners, margin), 0).round().astype(int)
    return slice(top, bottom), slice(left, right)


def union(boxes: list[Corners]) -> Corners:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def overlap(first: Corners, second: Corners) -> float:
    """Their intersection over their union."""
    shared = (np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).clip(0).prod()
    both = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return float(shared / (both - shared))


def to_jpeg(pixels: Array, quality: int) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(jpeg: bytes) -> Array | None:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)

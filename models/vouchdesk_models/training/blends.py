"""Fakes made from genuine faces, which teach the traces that all face swaps share.

The idea of blending a face onto itself is from Shiohara and Yamasaki, CVPR 2022.
"""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from vouchdesk_models.media.crop import Face
from vouchdesk_models.media.source import Pixels
from vouchdesk_models.runtime import Floats
from vouchdesk_models.training import filters
from vouchdesk_models.training.cache import Portrait

_MASK_SIDE = 64


def blend(portrait: Portrait, donor: Portrait, seed: int, frame: int) -> tuple[Portrait, Portrait]:
    """A genuine face and a fake that differs from it only under a mask.

    One seed gives every frame of a run the same alteration, with a little flicker.
    """
    rng = np.random.default_rng(seed)
    outer = inner = portrait.pixels
    mask = _mask(portrait, rng)
    kind = rng.random()
    if kind < 0.35:  # a decoder with too few pixels
        inner = filters.regrade(_soften(inner, portrait.face, rng), 0.04, rng)
    elif kind < 0.5:  # a restorer, whose face is cleaner than its surroundings
        inner = filters.smooth_skin(inner, rng.uniform(15, 50))
        inner = filters.sharpen(inner, rng.uniform(1, 2), rng.uniform(0.4, 1.2))
        outer = filters.jpeg(_soften(outer, portrait.face, rng), rng.uniform(40, 90))
    elif kind < 0.75:  # light and colour that do not match
        inner = filters.regrade(inner, 0.14, rng)
        if rng.random() < 0.5:
            inner = _soften(inner, portrait.face, rng)
        if rng.random() < 0.3:
            inner, outer = outer, inner
    else:  # someone else's face
        inner = _match_colour(_align(donor, portrait), outer, mask, rng)
        if rng.random() < 0.5:
            inner = _soften(inner, portrait.face, rng)
    inner = _displace(inner, portrait.face, rng, np.random.default_rng([seed, frame]))
    fake = cast(Pixels, cv2.blendLinear(inner, outer, mask, 1 - mask))
    return replace(portrait, pixels=outer), replace(portrait, pixels=fake)


def _mask(portrait: Portrait, rng: Generator) -> Floats:
    """The whole face, the lower face or the mouth, with an uneven and feathered edge."""
    left, _, right, chin = portrait.face.box
    eyes, mouth = portrait.face.landmarks[:2].mean(0), portrait.face.landmarks[3:].mean(0)
    reach, half_width = max(mouth[1] - eyes[1], 0.2 * portrait.face.size), (right - left) / 2
    part, extent = rng.random(), rng.random()
    if part < 0.7:
        top, x = eyes[1] - reach * (0.3 + 0.5 * extent), (left + right + eyes[0]) / 3
    elif part < 0.88:
        top, x = eyes[1] + reach * (0.1 + 0.4 * extent), (left + right + mouth[0]) / 3
    else:
        top, x, half_width = mouth[1] - reach * 0.4, mouth[0], half_width * (0.55 + 0.25 * extent)
    bottom = mouth[1] + (chin - mouth[1]) * rng.uniform(0.5, 1.05)
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    outline = np.sign(circle) * np.abs(circle) ** rng.uniform(0.5, 1)
    outline[:, 0] *= 1 - rng.uniform(0.05, 0.3) * outline[:, 1].clip(0)  # a jaw narrows
    outline *= rng.uniform(0.92, 1.08, outline.shape)
    points = outline * [half_width * rng.uniform(0.72, 1.02), (bottom - top) / 2]
    size = portrait.pixels.shape[1::-1]
    points = (points + np.array([x, (top + bottom) / 2])) * _MASK_SIDE / size
    small = np.zeros((_MASK_SIDE, _MASK_SIDE), np.float32)
    cv2.fillPoly(small, [points.round().astype(np.int32)], rng.choice([0.6, 0.8, 1, 1, 1, 1]))
    feather = rng.uniform(0.008, 0.06) * portrait.face.size * _MASK_SIDE / size[1]
    return cast(Floats, cv2.resize(cv2.GaussianBlur(small, (0, 0), feather), size))


def _soften(pixels: Pixels, face: Face, rng: Generator) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(rng.uniform(0.3, 0.65), rng.uniform(56, 160) / face.size)
    small = filters.resample(pixels, width * scale, height * scale, rng)
    if rng.random() < 0.5:
        small = filters.smooth_skin(small, rng.uniform(10, 40))
    return filters.resample(small, width, height, rng)


def _align(donor: Portrait, target: Portrait) -> Pixels:
    points = np.hstack([donor.face.landmarks, np.ones((5, 1))])
    matrix = np.linalg.lstsq(points, target.face.landmarks, rcond=None)[0].T
    size = target.pixels.shape[1::-1]
    return cast(Pixels, cv2.warpAffine(donor.pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE))


def _match_colour(inner: Pixels, outer: Pixels, mask: Floats, rng: Generator) -> Pixels:
    """Give the new face the old one's broad light and colour."""
    sigma, coarse = rng.uniform(2, 6), (32, 32)
    weight = cv2.resize(mask, coarse)[..., None] + 1e-3
    new, old = (
        cv2.GaussianBlur((cv2.resize(pixels, coarse) + np.float32(8)) * weight, (0, 0), sigma)
        for pixels in (inner, outer)
    )
    gain = cv2.resize(np.clip(old / new, 0.2, 5), inner.shape[1::-1])
    return cast(Pixels, cv2.multiply(inner, gain, dtype=cv2.CV_8U))


def _displace(pixels: Pixels, face: Face, rng: Generator, flicker: Generator) -> Pixels:
    x, y, side = face.square
    amount, unsteady = rng.random(), rng.random()
    turn, zoom, across, down = amount * rng.uniform(-1, 1, 4) + 0.2 * unsteady * flicker.normal(
        size=4
    )
    matrix = cv2.getRotationMatrix2D((x, y), 2 * turn, 1 + 0.05 * zoom)
    matrix[:, 2] += np.array([0.025 * across, 0.015 * down]) * side
    moved = cv2.warpAffine(pixels, matrix, pixels.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return cast(Pixels, cv2.convertScaleAbs(moved, alpha=1 + 0.012 * unsteady * flicker.normal()))

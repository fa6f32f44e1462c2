"""Find how a copy lies over its original: a shift, a scale, a small turn, and perhaps a mirror."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from vouchdesk_provenance.matching.landmarks import SOUGHT_SPOTS, Landmarks
from vouchdesk_provenance.matching.pictures import Array, blur, grey, resizing, within

_MIN_AGREEING = 7
_ROUNDS = ((200, 0.3), (480, 0.4))


@dataclass(frozen=True)
class Placement:
    matrix: Array
    """3 by 3, from the original's pixels to the copy's."""
    agreeing: int

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrix) < 0)

    @property
    def scale(self) -> float:
        return float(abs(np.linalg.det(self.matrix)) ** 0.5)


def locate(original: Array, copy: Array, spots: Landmarks | None = None) -> Placement | None:
    """`spots` are the copy's, if the caller has found them already."""
    spots = spots or Landmarks.of(copy, SOUGHT_SPOTS)
    rough = _place(Landmarks.of(original, SOUGHT_SPOTS), spots)
    return refine(original, copy, rough) if rough else None


def _place(original: Landmarks, copy: Landmarks) -> Placement | None:
    found = [_fit(original, copy, False), _fit(original.mirrored(), copy, True)]
    return max(filter(None, found), key=lambda placement: placement.agreeing, default=None)


def _fit(original: Landmarks, copy: Landmarks, mirrored: bool) -> Placement | None:
    if min(len(original.points), len(copy.points)) < _MIN_AGREEING:
        return None
    likeness = original.descriptions @ copy.descriptions.T
    nearest = likeness.argmax(axis=1)
    mutual = likeness.argmax(axis=0)[nearest] == np.arange(len(nearest))
    kept = mutual & (likeness.max(axis=1) > 0.75)
    if kept.sum() < _MIN_AGREEING:
        return None
    source, target = original.points[kept], copy.points[nearest[kept]]
    tolerance = 0.5 * float(np.median(copy.sizes))
    matrix, agree = cv2.estimateAffine2D(
        source, target, ransacReprojThreshold=tolerance, maxIters=4000
    )
    if matrix is None or len(np.unique(source[agree[:, 0] > 0].round(-1), axis=0)) < _MIN_AGREEING:
        return None
    placement = Placement(np.vstack([matrix, [0, 0, 1]]), int(agree.sum()))
    longer, shorter = np.linalg.svd(matrix[:, :2], compute_uv=False)
    growth = np.median((copy.sizes[nearest[kept]] / original.sizes[kept])[agree[:, 0] > 0])
    sensible = longer < 1.6 * shorter and 0.7 < growth / placement.scale < 1.4
    return placement if sensible and placement.mirrored == mirrored else None


def overlay(
    original: Array, copy: Array, matrix: Array, side: int
) -> tuple[Array, Array, Array, Array]:
    """Both in the original's frame, no finer than either is, and no larger than `side`.

    Also gives the mask of where the copy reaches, and the map from that frame to the copy's.
    """
    scale = Placement(matrix, 0).scale
    base = within(original, max(16, min(side, round(max(original.shape[:2]) * scale))))
    to_copy = matrix @ resizing(base.shape, original.shape)
    return base, *lay(copy, to_copy, base.shape), to_copy


def lay(copy: Array, to_copy: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The copy in a frame of this shape, and the mask of where it reaches."""
    excess = Placement(to_copy, 0).scale
    source = within(copy, max(1, round(max(copy.shape[:2]) / excess))) if excess > 1.15 else copy
    warp, size = (resizing(copy.shape, source.shape) @ to_copy)[:2], shape[1::-1]
    laid = cv2.warpAffine(
        source,
        warp,
        size,
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    reach = cv2.warpAffine(
        np.ones(source.shape[:2], np.uint8),
        warp,
        size,
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
    )
    return laid, reach


def refine(original: Array, copy: Array, placement: Placement) -> Placement:
    """To a fraction of a pixel, using only the parts that already look alike."""
    matrix = placement.matrix
    for side, least_likeness in _ROUNDS:
        base, laid, reach, _ = overlay(original, copy, matrix, side)
        first, second = (grey(pixels).astype(np.float32) for pixels in (base, laid))
        first, second = first - blur(first, 2.5), second - blur(second, 2.5)
        energies = [
            cv2.blur(a * b, (11, 11)) + 1
            for a, b in ((first, first), (second, second), (first, second))
        ]
        alike = energies[2] > least_likeness * np.maximum(energies[0], energies[1])
        mask = cv2.erode(np.where(alike, reach, 0), np.ones((7, 7)), borderValue=0)
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-5)
        # It does not converge on unlike pictures, which are refused later.
        with suppress(cv2.error):
            start = np.eye(2, 3, dtype=np.float32)
            _, nudge = cv2.findTransformECC(first, second, start, cv2.MOTION_AFFINE, stop, mask, 3)
            to_base = resizing(original.shape, base.shape)
            matrix = matrix @ np.linalg.inv(to_base) @ np.vstack([nudge, [0, 0, 1]]) @ to_base
    return Placement(matrix, placement.agreeing)

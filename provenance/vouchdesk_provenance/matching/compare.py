"""Compare one picture, or one frame, with its original."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from vouchdesk.results import ChangeKind
from vouchdesk_provenance.matching import faces
from vouchdesk_provenance.matching.align import overlay
from vouchdesk_provenance.matching.changes import changed_areas, measure
from vouchdesk_provenance.matching.framing import is_sliver, page_colours, without_frame
from vouchdesk_provenance.matching.pictures import (
    Array,
    Corners,
    FindFaces,
    map_corners,
    union,
    window,
)

_MIN_LIKENESS, _MIN_SHOWN = 0.5, 0.1
_FILLS_THE_FILE = 0.9
_ON_THE_FACE = 0.6


@dataclass(frozen=True)
class Area:
    kind: ChangeKind
    corners: Corners
    """In the copy's pixels."""


@dataclass(frozen=True)
class Comparison:
    original: Array
    copy: Array
    matrix: Array
    """From the original's pixels to the copy's."""
    shown: float
    areas: list[Area]


def compare(
    original: Array, copy: Array, matrix: Array, find_faces: FindFaces, motion: Array | None = None
) -> Comparison | None:
    """None if the two only share a logo, a backdrop or a likeness.

    For a clip, `motion` is how much each pixel of the original may differ through timing alone.
    """
    base, laid, reach, to_copy = overlay(original, copy, matrix, max(original.shape))
    if motion is not None:
        motion = cv2.resize(motion, base.shape[1::-1], interpolation=cv2.INTER_AREA)
    covered = np.count_nonzero(reach) * abs(np.linalg.det(to_copy)) / copy[..., 0].size
    page = page_colours(copy, map_corners(to_copy, (0, 0, base.shape[1], base.shape[0])))
    reach = without_frame(base, laid, reach, covered < _FILLS_THE_FILE, page)
    if reach.mean() < _MIN_SHOWN:
        return None
    difference = measure(base, laid, reach, motion)
    masks = [mask for mask in changed_areas(difference) if not is_sliver(mask, reach)]
    alike = difference.likeness() >= _MIN_LIKENESS
    people = find_faces(base) if masks or not alike else []
    # In a portrait, the face is most of the detail.
    if not (alike or (masks and difference.likeness(people) >= _MIN_LIKENESS)):
        return None
    areas, in_copy = [], cache(lambda: find_faces(laid))
    for face in people:
        on_face = [
            mask for mask in masks if mask[window(face, 1.5)].sum() > _ON_THE_FACE * mask.sum()
        ]
        if on_face:
            masks = [mask for mask in masks if not any(mask is taken for taken in on_face)]
            replaced = faces.is_replaced(difference, face, in_copy(), motion is not None)
            kind = ChangeKind.FACE_REPLACED if replaced else ChangeKind.FACE_EDITED
            areas.append(Area(kind, map_corners(to_copy, union(list(map(_bounds, on_face))))))
    areas += [Area(ChangeKind.AREA, map_corners(to_copy, _bounds(mask))) for mask in masks]
    return Comparison(original, copy, matrix, float(reach.mean()), areas)


def _bounds(mask: Array) -> Corners:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return left, top, left + width, top + height

"""Find borders and screenshot surroundings that lie where a crop removed the original."""

import cv2
import numpy as np

from vouchdesk_provenance.matching.changes import match_tone
from vouchdesk_provenance.matching.pictures import (
    Array,
    Corners,
    blur,
    grey,
    map_corners,
    resizing,
    window,
    within,
)

_SIDE = 256
_UNLIKE, _SAME_COLOUR = 12, 14
_DEEPEST = 0.45
_PLAIN, _MOSTLY_PLAIN = 0.985, 0.25
_ROUNDING = 0.035
_SLIVER_PIXELS = 16
_MOST_PAGE_COLOURS, _LEAST_ROWS_OF_WRITING = 3, 4


def page_colours(copy: Array, corners: Corners) -> Array:
    """The main colours of what lies around the original's place in the copy."""
    small = within(copy, _SIDE)
    outside = np.ones(small.shape[:2], bool)
    outside[window(map_corners(resizing(copy.shape, small.shape), corners))] = False
    rest = small[outside].astype(np.float32)
    colours: list[Array] = []
    while len(rest) > 0.05 * outside.sum() and len(colours) < _MOST_PAGE_COLOURS:
        kinds = (rest // 32 @ [64, 8, 1]).astype(int)
        colours.append(np.median(rest[kinds == np.bincount(kinds).argmax()], axis=0))
        rest = rest[np.abs(rest - colours[-1]).max(axis=1) >= 32]
    return np.array(colours).reshape(-1, 3)


def without_frame(
    original: Array, laid: Array, reach: Array, surrounded: bool, page: Array | None = None
) -> Array:
    """The mask of where the copy shows the picture.

    A plain strip along an edge is a border. One with writing on it is a caption bar, and so a
    change, unless the picture is `surrounded` by a page and the strip has the `page`'s colour.
    """
    small = within(original, _SIDE)
    size = small.shape[1::-1]
    copy = cv2.resize(laid, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    left, top, width, height = cv2.boundingRect(
        cv2.resize(reach, size, interpolation=cv2.INTER_NEAREST)
    )
    if min(width, height) < 16:
        return reach
    view = np.s_[top : top + height, left : left + width]
    copy, small = copy[view], small[view].astype(np.float32)
    centre = np.zeros((height, width), bool)
    centre[height // 4 : -height // 4, width // 4 : -width // 4] = True
    detail = np.minimum(*(np.abs(grey(v) - blur(grey(v), 1.5)) for v in (small, copy)))
    # The tone is fitted on the centre, which may lack the colours of the edges.
    gap = np.minimum(
        *(np.abs(copy - v).max(axis=2) for v in (small, match_tone(small, copy, centre)))
    )
    evidence = np.where(gap > _UNLIKE, 1, np.where(detail > 2, -1, -0.1))
    depths = [0, 0, 0, 0]  # top, right, bottom, left
    for side in (0, 1, 2, 3) * 2:
        rows = _facing(evidence, side, depths).mean(axis=1)
        depths[side] = int(np.cumsum([0, *rows[: round(len(rows) * _DEEPEST)]]).argmax())
    needed = _MOSTLY_PLAIN if surrounded else _PLAIN

    def trim(side: int) -> int:
        strip, shown = (
            _facing(v, side, depths)[1 : max(1, depths[side] - 2), 2:-2] for v in (copy, evidence)
        )
        # A bar across the picture leaves some of the original beyond it.
        is_frame = not strip.size or (_plainness(strip) >= needed and (shown == -1).mean() < 0.14)
        if strip.size and page is not None and _has_caption_bar(strip, page):
            return 0
        return depths[side] + 2 if depths[side] and is_frame else 0

    up, right, down, back = map(trim, range(4))
    box = np.array([left + back, top + up, left + width - right, top + height - down])
    x0, y0, x1, y1 = (box * np.tile(np.divide(reach.shape[::-1], size), 2)).round().astype(int)
    kept = np.zeros_like(reach)
    kept[y0:y1, x0:x1] = reach[y0:y1, x0:x1]
    if surrounded:  # apps round a picture's corners
        corner = round(_ROUNDING * (x1 - x0))
        for y in (y0, y1 - corner):
            for x in (x0, x1 - corner):
                kept[y : y + corner, x : x + corner] = 0
    return kept


def is_sliver(change: Array, reach: Array) -> bool:
    """A thin line along an edge is what is left of a border."""
    line, shown = (np.array(cv2.boundingRect(mask.view(np.uint8))) for mask in (change, reach))
    across = int(line[3] < line[2])
    (start, thickness), (edge, extent) = line[across::2], shown[across::2]
    depth = min(start + thickness - edge, edge + extent - start)
    return bool(depth <= _SLIVER_PIXELS and line[3 - across] > 6 * thickness)


def _facing(values: Array, side: int, depths: list[int]) -> Array:
    """Turned so that this side is on top, and without the strips of its two neighbours."""
    turned = np.rot90(values, side)
    return turned[:, depths[side - 1] : turned.shape[1] - depths[(side + 1) % 4]]


def _has_caption_bar(strip: Array, page: Array) -> bool:
    grounds = np.median(strip, axis=1, keepdims=True)
    plain = (np.abs(strip - grounds).max(axis=2) < 2 * _SAME_COLOUR).mean(axis=1)
    foreign = (np.abs(grounds - page).max(axis=2) > 3 * _SAME_COLOUR).all(axis=1)
    return bool((foreign & (plain > 0.5) & (plain < 0.92)).sum() >= _LEAST_ROWS_OF_WRITING)


def _plainness(strip: Array) -> float:
    colours = strip.reshape(-1, 3)
    return float((np.abs(colours - np.median(colours, axis=0)).max(axis=1) < _SAME_COLOUR).mean())

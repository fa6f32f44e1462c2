"""Tell a face that was replaced from one that was hidden, retouched, or caught a moment later.

Only the first makes a file likely fake, so every doubt falls the other way.
"""

import cv2
import numpy as np

from vouchdesk_provenance.matching.changes import GROW, Difference
from vouchdesk_provenance.matching.pictures import Array, Corners, blur, grey, overlap, window

_SIDE = 128  # the face fills the middle half
_MIN_FACE_PIXELS = 28
_STEPS = (np.arange(_SIDE) + 0.5) / _SIDE * 4 - 2
_RADIUS = np.hypot(*np.meshgrid(_STEPS, _STEPS))
_INNER, _AROUND = _RADIUS < 0.85, (_RADIUS > 1.25) & (_RADIUS < 1.95)
_BEYOND = _AROUND & (_RADIUS > 1.5)
# In a still, a changed mouth alone may be the next shot of a burst. A clip's timing is known.
_LEAST_SHARE_OF_STILL, _LEAST_SHARE_OF_CLIP = 0.55, 0.15
_MOST_SHIFT_IN_STILL, _MOST_SHIFT_IN_CLIP = 0.2, 0.45  # video codecs shift blocks by themselves


def is_replaced(
    difference: Difference, face: Corners, faces_in_copy: list[Corners], in_clip: bool
) -> bool:
    too_small = min(face[2] - face[0], face[3] - face[1]) < _MIN_FACE_PIXELS
    if too_small or not any(overlap(face, other) > 0.5 for other in faces_in_copy):
        return False
    before, after, surprise, reach = (
        _around(face, values.astype(np.float32))
        for values in (difference.expected, difference.copy, difference.surprise, difference.reach)
    )
    steady, changed = _AROUND & (reach > 0.99) & (surprise < 1), _INNER & (surprise > GROW)
    share = changed.sum() / _INNER.sum()
    least = _LEAST_SHARE_OF_CLIP if in_clip else _LEAST_SHARE_OF_STILL
    if share < least or steady.sum() < 0.2 * _AROUND.sum():
        return False
    old, new = grey(before), grey(after)
    moved = _moved(old, new, steady) > (_MOST_SHIFT_IN_CLIP if in_clip else _MOST_SHIFT_IN_STILL)
    another_moment = moved or (surprise[_BEYOND] > GROW).mean() > 0.04
    # Either way round, since it may be the signed picture that hides the face.
    blurred = not 0.5 < _detail(new, changed) / _detail(old, changed) < 2
    retouched = min(_unexplained(old, new, changed), _unexplained(new, old, changed)) < 0.25
    pixelated = not -0.35 < _blockiness(difference, face) < 0.18
    grainy = blur(new - old, 2)[changed].std() < 0.35 * (new - old)[changed].std()
    painted = np.abs((after - before - (new - old)[..., None])[changed].mean(axis=0)).max() > 35
    overlaid = share < 0.8 and _one_sided(old, new, changed) > 0.97
    return not any([another_moment, blurred, retouched, pixelated, grainy, painted, overlaid])


def _around(face: Corners, values: Array) -> Array:
    left, top, right, bottom = face
    across, down = 2 * (right - left) / _SIDE, 2 * (bottom - top) / _SIDE
    if across > 1.5:
        values = cv2.blur(values, (round(across), round(down)))
    place = np.array([[across, 0, (3 * left - right) / 2], [0, down, (3 * top - bottom) / 2]])
    return cv2.warpAffine(
        values, place, (_SIDE, _SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )


def _moved(old: Array, new: Array, around: Array) -> float:
    """How far hair, ears and collar have shifted, in hundredths of the face's size."""
    old, new = blur(old, 1), blur(new, 1)
    down, across = np.gradient((old + new) / 2)
    pairs = ((across, across), (across, down), (down, down), (across, old - new), (down, old - new))
    xx, xy, yy, xt, yt = (blur(a * b * around, 5) for a, b in pairs)
    xx, yy = xx + 2, yy + 2
    shift = np.hypot(yy * xt - xy * yt, xx * yt - xy * xt) / (xx * yy - xy * xy)
    return float(np.percentile(shift[around], 85) * 200 / _SIDE)


def _detail(light: Array, where: Array) -> float:
    return float(np.abs(blur(light, 0.7) - blur(light, 2))[where].mean()) + 1e-3


def _unexplained(old: Array, new: Array, where: Array) -> float:
    """The change in features that no blur, sharpening or relighting of the original gives."""
    bands = [
        blur(values, 1.2) - blur(values, 4)
        for values in (new, old, blur(old, 1), blur(old, 2), blur(old, 4))
    ]
    wanted, *known = (band[where] for band in bands)
    terms = np.stack([*known, np.ones_like(wanted)], axis=1)
    rest = wanted - terms @ np.linalg.lstsq(terms, wanted, rcond=None)[0]
    return float(rest.std() / (known[0].std() + 0.5))


def _blockiness(difference: Difference, face: Corners) -> float:
    """How much more of the face's edges run straight across or down than before."""

    def squareness(pixels: Array) -> float:
        light = grey(pixels[window(face, 0.7)])
        slope = cv2.Scharr(light, -1, 1, 0) + 1j * cv2.Scharr(light, -1, 0, 1)
        return float(
            (slope**4 / (np.abs(slope) ** 2 + 1e-3)).real.sum() / (np.abs(slope) ** 2 + 1e-3).sum()
        )

    return squareness(difference.copy) - squareness(difference.expected)


def _one_sided(old: Array, new: Array, where: Array) -> float:
    """Near 1 for a watermark or a touch-up, which only lightens or only darkens."""
    gap = blur(new - old, 0.7)[where]
    return float(abs((gap * np.abs(gap)).sum()) / ((gap * gap).sum() + 1e-3))

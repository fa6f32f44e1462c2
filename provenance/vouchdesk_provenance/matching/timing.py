"""Find how a copy of a clip lies over its original, in space and in time."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Protocol

import cv2
import numpy as np

from vouchdesk_provenance.matching.align import lay, locate
from vouchdesk_provenance.matching.framing import without_frame
from vouchdesk_provenance.matching.pictures import Array, blur, resizing, within
from vouchdesk_provenance.matching.references import Keyframe

_SIDE = 128
_NEIGHBOURS = 8
_SEARCH_KEYFRAMES = 12
_PAIRS_TRIED, _ROUNDS = 3, 2
_LONGEST_WINDOW = 2.0
_FINE_SECONDS = 0.35
_SAME_SECOND, _UNTRIMMED_BONUS = 0.02, 0.004


class Footage(Protocol):
    """The file in question. Each call decodes it anew, and yields nothing for a still."""

    def frames(self) -> Iterator[tuple[float, Callable[[], Array]]]: ...

    def sound(self, rate: int) -> Iterator[Array]: ...


class Timeline:
    """An original's keyframes, as moments of one or two adjacent frames."""

    def __init__(self, keyframes: list[Keyframe]) -> None:
        self.moments = [list(group) for _, group in groupby(keyframes, lambda k: k.moment)]
        self.seconds = [moment[0].second for moment in self.moments]
        self.spacing = float(np.median(np.diff(self.seconds))) if len(self.moments) > 1 else 1.0


@dataclass(frozen=True)
class Lead:
    """A frame of the copy that looks like a keyframe, and how it lies over it."""

    second: float
    keyframe: Keyframe
    matrix: Array
    shape: tuple[int, ...]
    """Of the frame as displayed, to which `matrix` leads, and which `pixels` may be shrunk from."""
    pixels: Array
    likeness: float = 0.0


class Viewer:
    """Makes small pictures in the original's frame, free of brightness and contrast."""

    def __init__(self, lead: Lead, side: int) -> None:
        view = lead.keyframe.pixels()
        small = within(view, side)
        self._shape = small.shape
        self._to_copy = lead.matrix @ resizing(self._shape, view.shape)
        self._copy_shape = lead.shape
        reach = without_frame(small, *self._lay(lead.pixels), surrounded=True)
        self._inside = cv2.erode(reach, np.ones((7, 7)), borderValue=0)

    def copy(self, pixels: Array) -> Array:
        return self._look(self._lay(pixels)[0])

    def original(self, pixels: Array) -> Array:
        return self._look(cv2.resize(pixels, self._shape[1::-1], interpolation=cv2.INTER_AREA))

    def _lay(self, pixels: Array) -> tuple[Array, Array]:
        return lay(pixels, resizing(self._copy_shape, pixels.shape) @ self._to_copy, self._shape)

    def _look(self, pixels: Array) -> Array:
        """The colours one above another, since what moves may differ in colour alone."""
        pixels = pixels.astype(np.float32)
        edges = (blur(pixels, 0.7) - blur(pixels, 2)) * self._inside[..., None]
        look: Array = np.vstack(cv2.split(edges))
        look /= np.linalg.norm(look) + 1e-6
        return look


def closest(originals: list[Array], copies: list[Array]) -> list[tuple[int, int]]:
    """Every pair of looks, those likeliest to show one instant first."""
    errors = np.array([blur(np.square(a - b), 2) for a in originals for b in copies])
    # An error that all pairs share says nothing, and a moving mouth outweighs noise everywhere.
    misses = np.square(errors - errors.min(axis=0)).sum(axis=(1, 2))
    return [divmod(int(pair), len(copies)) for pair in np.argsort(misses)]


def sharpen(lead: Lead, timeline: Timeline, footage: Footage) -> Lead:
    """Move the lead to the very instant of a keyframe.

    Otherwise what moved between the two would be taken for a crop.
    """
    at = bisect_left(timeline.seconds, lead.keyframe.second)
    nearby = timeline.moments[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
    keyframes = [keyframe for moment in nearby for keyframe in moment]
    originals = [keyframe.pixels() for keyframe in keyframes]
    start, largest = max(0.0, lead.second - timeline.spacing), max(originals[0].shape) * 3 // 2
    window = _between(footage, lead, start, start + min(timeline.spacing, _LONGEST_WINDOW) + 0.1)
    seen = [(second, within(pixels, largest)) for second, pixels in window]
    if not seen:
        return lead
    growth, tried = resizing(seen[0][1].shape, lead.shape), set()
    lags = np.abs(np.subtract.outer([k.second for k in keyframes], [t for t, _ in seen]))
    untrimmed = [divmod(int(lags.argmin()), len(seen))] if lags.min() < _SAME_SECOND else []
    for _ in range(_ROUNDS):  # a better lead shows better which frames to pair
        likely = _likely_pairs(Viewer(lead, _SIDE), originals, [p for _, p in seen])
        for row, column in untrimmed + likely:
            if (row, column) in tried:
                continue
            tried.add((row, column))
            original, (second, pixels) = originals[row], seen[column]
            if placement := locate(original, pixels):
                matrix = growth @ placement.matrix
                found = Lead(second, keyframes[row], matrix, lead.shape, pixels)
                viewer = Viewer(found, 2 * _SIDE)
                likeness = float(np.vdot(viewer.original(original), viewer.copy(pixels)))
                # When only the camera moves, every instant fits.
                likeness += _UNTRIMMED_BONUS * ((row, column) in untrimmed)
                if likeness > lead.likeness:
                    lead = replace(found, likeness=likeness)
    return lead


def _likely_pairs(
    viewer: Viewer, originals: list[Array], copies: list[Array]
) -> list[tuple[int, int]]:
    """The originals that a copy is most like, whatever the shift between them."""
    spectra = [cv2.dft(viewer.copy(pixels)) for pixels in copies]
    peaks = np.array(
        [
            [cv2.idft(cv2.mulSpectrums(own, other, 0, conjB=True)).max() for other in spectra]
            for own in (cv2.dft(viewer.original(pixels)) for pixels in originals)
        ]
    )
    rows = np.argsort(-peaks.max(axis=1))[:_PAIRS_TRIED]
    return [(row, int(peaks[row].argmax())) for row in rows]


def find_offset(lead: Lead, timeline: Timeline, footage: Footage) -> tuple[float, float]:
    """The second of the original at which the copy starts, and the time between its frames."""
    viewer, reach = Viewer(lead, _SIDE), _SEARCH_KEYFRAMES / 2 * max(timeline.spacing, 1)
    window = _between(footage, lead, lead.second - reach, lead.second + reach)
    seen = [(second, viewer.copy(pixels)) for second, pixels in window]
    if len(seen) < 2:
        return lead.keyframe.second - lead.second, 0.04
    times, seconds = np.array([second for second, _ in seen]), np.array(timeline.seconds)
    interval = float(np.median(np.diff(times)))
    originals = [viewer.original(moment[0].pixels()) for moment in timeline.moments]
    table = np.tensordot(originals, [look for _, look in seen], axes=((1, 2), (1, 2)))
    gaps = np.sqrt((1 - table).clip(1e-4))
    gains = np.log(np.percentile(gaps, 90) / gaps).clip(0) + 0.1

    def held(offset: float) -> Array:
        inside: Array = np.abs(seconds - offset - times.mean()) < np.ptp(times) / 2 + interval
        return inside

    def agreement(offset: float, rows: Array) -> float:
        nearest = np.searchsorted(times, seconds[rows] - offset - interval / 2)
        return float(gains[rows, nearest.clip(0, len(times) - 1)].mean()) if rows.any() else 0

    def fit(offset: float) -> float:
        end = min(times[-1] + offset, seconds[-1] + timeline.spacing)
        shared = float(end - max(times[0] + offset, 0))
        return agreement(offset, held(offset)) * (shared + interval) * _prior(offset)

    offsets = (seconds[:, None] - times[np.argsort(gaps, axis=1)[:, :3]]).ravel().round(3)
    rough = max(np.unique([0, *offsets]), key=fit)
    # The rough fit favours a long overlap, so neighbours are compared on the same keyframes.
    near = [rough, *np.unique(offsets[np.abs(offsets - rough) < _FINE_SECONDS])]
    common = held(min(near)) & held(max(near))
    exact = max(near, key=lambda o: agreement(o, common) * _prior(o))
    return float(exact), interval


def _prior(offset: float) -> float:
    """Among near equals, as in a still scene, an untrimmed copy is the likeliest."""
    return 1.02 if offset == 0 else 1


def _between(
    footage: Footage, lead: Lead, start: float, end: float
) -> Iterator[tuple[float, Array]]:
    for second, show in takewhile(lambda frame: frame[0] <= end, footage.frames()):
        if second >= start and (pixels := show()).shape == lead.shape:
            yield second, pixels

"""Find how a copy of a clip lies over its original, in space and in time."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import Protocol

import cv2
import numpy as np

from vouchdesk_provenance.matching.align import lay, place, refine
from vouchdesk_provenance.matching.landmarks import SOUGHT_SPOTS, Landmarks
from vouchdesk_provenance.matching.pictures import Array, blur, grey, resizing, within
from vouchdesk_provenance.matching.references import Keyframe

_SIDE = 128
_NEIGHBOURS = 8
_SEARCH_KEYFRAMES = 12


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


class Viewer:
    """Makes small pictures in the original's frame, free of brightness and contrast."""

    def __init__(self, lead: Lead, side: int) -> None:
        view = lead.keyframe.pixels()
        self._shape = within(view, side).shape
        self._to_copy = lead.matrix @ resizing(self._shape, view.shape)
        reach = lay(np.zeros(lead.shape[:2], np.uint8), self._to_copy, self._shape)[1]
        self._inside = cv2.erode(reach, np.ones((7, 7)), borderValue=0)

    def copy(self, pixels: Array) -> Array:
        return self._look(lay(grey(pixels), self._to_copy, self._shape)[0])

    def original(self, pixels: Array) -> Array:
        return self._look(cv2.resize(grey(pixels), self._shape[1::-1], interpolation=cv2.INTER_AREA))

    def _look(self, light: Array) -> Array:
        light = light.astype(np.float32)
        look: Array = (blur(light, 0.7) - blur(light, 2)) * self._inside
        look /= np.linalg.norm(look) + 1e-6
        return look


def likenesses(originals: list[Array], copies: list[Array]) -> Array:
    table: Array = np.tensordot(originals, copies, axes=((1, 2), (1, 2)))
    return table


def sharpen(lead: Lead, timeline: Timeline, footage: Footage) -> Lead:
    """Move the lead to the very instant of a keyframe.

    Otherwise the camera's movement between the two would be taken for a crop.
    """
    viewer, at = Viewer(lead, 2 * _SIDE), bisect_left(timeline.seconds, lead.keyframe.second)
    nearby = [moment[0] for moment in timeline.moments[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]]
    spectra = [cv2.dft(viewer.original(keyframe.pixels())) for keyframe in nearby]
    start, best = max(0.0, lead.second - timeline.spacing), (0.0, lead.second, lead.keyframe, np.empty(0))
    for second, pixels in _between(footage, lead, start, start + timeline.spacing + 0.1):
        spectrum = cv2.dft(viewer.copy(pixels))
        for keyframe, other in zip(nearby, spectra, strict=True):
            peak = cv2.idft(cv2.mulSpectrums(spectrum, other, 0, conjB=True)).max()
            best = max(best, (peak, second, keyframe, pixels), key=lambda found: found[0])
    peak, second, keyframe, pixels = best
    original = keyframe.pixels()
    placement = place(*(Landmarks.of(p, SOUGHT_SPOTS) for p in (original, pixels))) if peak else None
    if placement is None:
        return lead
    return Lead(second, keyframe, refine(original, pixels, placement).matrix, lead.shape)


def find_offset(lead: Lead, timeline: Timeline, footage: Footage) -> tuple[float, float]:
    """The second of the original at which the copy starts, and the time between its frames."""
    viewer, reach = Viewer(lead, _SIDE), _SEARCH_KEYFRAMES / 2 * max(timeline.spacing, 1)
    seen = [(t, viewer.copy(p)) for t, p in _between(footage, lead, lead.second - reach, lead.second + reach)]
    if len(seen) < 2:
        return lead.keyframe.second - lead.second, 0.04
    times, seconds = np.array([second for second, _ in seen]), np.array(timeline.seconds)
    interval = float(np.median(np.diff(times)))
    originals = [viewer.original(moment[0].pixels()) for moment in timeline.moments]
    gaps = np.sqrt((1 - likenesses(originals, [look for _, look in seen])).clip(1e-4))
    gains = np.log(np.percentile(gaps, 90) / gaps).clip(0) + 0.1

    def fit(offset: float) -> float:
        wanted = seconds - offset
        [inside] = np.nonzero((wanted > times[0] - interval) & (wanted < times[-1] + interval))
        if not len(inside):
            return -np.inf
        nearest = np.searchsorted(times, wanted[inside] - interval / 2).clip(0, len(times) - 1)
        shared = min(times[-1] + offset, seconds[-1] + timeline.spacing) - max(times[0] + offset, 0)
        # Among near equals, as in a still scene, an untrimmed copy is the likeliest.
        return float(gains[inside, nearest].mean() * (shared + interval) * (1.02 if offset == 0 else 1))

    offsets = seconds[:, None] - times[np.argsort(gaps, axis=1)[:, :3]]
    return float(max(np.unique([0, *offsets.ravel().round(3)]), key=fit)), interval


def _between(footage: Footage, lead: Lead, start: float, end: float) -> Iterator[tuple[float, Array]]:
    for second, show in takewhile(lambda frame: frame[0] <= end, footage.frames()):
        if second >= start and (pixels := show()).shape == lead.shape:
            yield second, pixels

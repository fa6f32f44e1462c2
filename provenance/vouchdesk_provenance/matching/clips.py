"""Compare a copy of a clip with its original at each keyframe."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import cv2
import numpy as np

from vouchdesk.results import ChangeKind
from vouchdesk_provenance.matching import timing
from vouchdesk_provenance.matching.align import Placement, locate, refine
from vouchdesk_provenance.matching.compare import Comparison, compare
from vouchdesk_provenance.matching.pictures import (
    Array,
    Corners,
    FindFaces,
    grey,
    overlap,
    resizing,
    union,
)
from vouchdesk_provenance.matching.references import Keyframe
from vouchdesk_provenance.matching.timing import Footage, Lead, Timeline

_CHOOSING_SIDE = 256
_NEAR_SECONDS = 0.1
_SPARSE_FRAME_SECONDS = 0.07
_SPARE_SECONDS = 0.25
_TRIES = 3  # where a change begins; one that goes on needs no second look


@dataclass(frozen=True)
class Stretch:
    kind: ChangeKind
    corners: Corners | None
    start: float
    end: float
    keyframes: int = 1


class ClipMatcher:
    def __init__(
        self, timeline: Timeline, lead: Lead, footage: Footage, find_faces: FindFaces
    ) -> None:
        self._timeline, self._footage, self._find_faces = timeline, footage, find_faces
        self._lead = lead
        self._lead_shape = self._lead.keyframe.pixels().shape
        self._viewer = timing.Viewer(self._lead, _CHOOSING_SIDE)
        self.offset, self._interval = timing.find_offset(self._lead, timeline, footage)

    def compare(self, duration: float, whole: float) -> tuple[Comparison | None, list[Stretch]]:
        """The keyframe that best shows what changed, if any matched, and every change.

        `duration` is the copy's, and `whole` the original's.
        """
        telling, half = None, self._timeline.spacing / 2
        ongoing: list[Stretch] = []
        ended: list[Stretch] = []
        for second, comparison in self._comparisons():
            start, end = max(0.0, second - half), min(duration, second + half)
            now = [Stretch(ChangeKind.FOOTAGE, None, start, end)]
            if comparison:
                now = [Stretch(area.kind, area.corners, start, end) for area in comparison.areas]
                telling = max(telling or comparison, comparison, key=_weight)
            ongoing = _extend(ongoing, now, ended)
        if self.offset < -_SPARE_SECONDS:
            ended.append(Stretch(ChangeKind.FOOTAGE, None, 0, -self.offset))
        if self.offset + duration > whole + _SPARE_SECONDS:
            ended.append(Stretch(ChangeKind.FOOTAGE, None, whole - self.offset, duration))
        return telling, sorted(_confirmed(ended + ongoing), key=lambda each: each.start)

    def _comparisons(self) -> Iterator[tuple[float, Comparison | None]]:
        """One for each keyframe that the copy should show, at the copy's second."""
        due = [second - self.offset for second in self._timeline.seconds]
        near = min(max(_NEAR_SECONDS, self._interval), self._timeline.spacing / 2)

        def moment_at(frame: tuple[float, object]) -> int | None:
            index = bisect_left(due, frame[0] - near)
            return index if index < len(due) and due[index] <= frame[0] + near else None

        tries = _TRIES
        for index, frames in groupby(self._footage.frames(), moment_at):
            if index is not None:
                times, copies = zip(*((second, show()) for second, show in frames), strict=True)
                # At either end of the copy, a keyframe may be near and yet not in it.
                if times[0] - self._interval / 2 <= due[index] <= times[-1] + self._interval / 2:
                    fitting = [copy for copy in copies if copy.shape == self._lead.shape]
                    comparison = self._best(self._timeline.moments[index], fitting, tries)
                    tries = _TRIES if _is_clean(comparison) else 1
                    yield due[index], comparison

    def _best(self, moment: list[Keyframe], copies: list[Array], tries: int) -> Comparison | None:
        """A change counts only if it shows in each of the likeliest pairs of frames."""
        if not copies:
            return None
        originals = [frame.pixels() for frame in moment]
        pairs = timing.closest(
            list(map(self._viewer.original, originals)), list(map(self._viewer.copy, copies))
        )
        moved = cv2.absdiff(grey(originals[0]), grey(originals[-1])).astype(np.float32)
        # With few frames a second, the copy may hold neither frame of the moment.
        motion = moved * (2.5 if self._interval > _SPARSE_FRAME_SECONDS else 0.3)
        found = []
        for row, column in pairs[:tries]:
            original, copy = originals[row], copies[column]
            matrix = self._lead.matrix @ resizing(original.shape, self._lead_shape)
            matrix = refine(original, copy, Placement(matrix, 0)).matrix
            found.append(compare(original, copy, matrix, self._find_faces, motion))
            if _is_clean(found[-1]):
                return found[-1]
        if not any(found):  # the copy's framing may move, as in a crop that follows the speaker
            original, copy = originals[pairs[0][0]], copies[pairs[0][1]]
            if placement := locate(original, copy):
                return compare(original, copy, placement.matrix, self._find_faces, motion)
        return next(filter(None, found), None)


def _is_clean(comparison: Comparison | None) -> bool:
    return comparison is not None and not comparison.areas


def _weight(comparison: Comparison) -> tuple[bool, bool]:
    replaced = any(area.kind == ChangeKind.FACE_REPLACED for area in comparison.areas)
    return replaced, bool(comparison.areas)


def _extend(ongoing: list[Stretch], now: list[Stretch], ended: list[Stretch]) -> list[Stretch]:
    """Join each change to its like in the keyframe before, and close those that have ended."""
    waiting, joined = list(ongoing), []
    for change in now:
        for earlier in waiting:
            if earlier.kind == change.kind and (
                not (earlier.corners and change.corners)
                or overlap(earlier.corners, change.corners) > 0
            ):
                waiting.remove(earlier)
                corners = (
                    earlier.corners and change.corners and union([earlier.corners, change.corners])
                )
                change = Stretch(
                    change.kind, corners, earlier.start, change.end, earlier.keyframes + 1
                )
                break
        joined.append(change)
    ended += waiting
    return joined


def _confirmed(stretches: list[Stretch]) -> list[Stretch]:
    """One keyframe may catch a blink, and in another take a few may line up by chance."""

    def keyframes(*kinds: ChangeKind) -> int:
        return sum(stretch.keyframes for stretch in stretches if stretch.kind in kinds)

    usual = keyframes(ChangeKind.FACE_REPLACED) > keyframes(ChangeKind.FACE_EDITED)
    return [
        replace(stretch, kind=ChangeKind.FACE_EDITED)
        if stretch.kind == ChangeKind.FACE_REPLACED and not (usual and stretch.keyframes > 1)
        else stretch
        for stretch in stretches
    ]

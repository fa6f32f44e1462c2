"""Follow each person through a shot: detect seldom, and track between."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vouchdesk_models.media.clarity import clarity_of
from vouchdesk_models.media.crop import Face
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.media.mtcnn import FaceDetector, distinct, overlaps
from vouchdesk_models.media.source import Pixels, Pulse, Run, Source, Watch

_SEARCH_EVERY_SECONDS = 1.9
_FORGET_AFTER_SECONDS = 3.0
_SAME_PERSON_OVERLAP = 0.15


@dataclass(frozen=True)
class Sighting:
    """One person in one run: a face for each of its first frames."""

    track: int
    faces: list[Face]
    first_frame: Pixels

    @cached_property
    def clarity(self) -> float:
        return clarity_of(self.first_frame, self.faces[0])


@dataclass(frozen=True)
class Moment:
    run: Run
    sightings: list[Sighting]
    crowded: bool = False
    """Smaller faces were left out."""


def moments(
    source: Source,
    detector: FaceDetector,
    limits: Limits,
    pulse: Pulse,
    sparing: bool = False,
    watches: Sequence[Watch] = (),
) -> Iterator[Moment]:
    """Decode the source, and say who is where in each run."""
    tracker = Tracker(detector, limits.max_faces_per_frame)
    crowded = False
    for run in source.runs(pulse, sparing, watches):
        moment = tracker.see(run)
        crowded |= moment.crowded
        yield moment
        del run, moment  # or its frames would stay while the next run's are made
    if crowded:
        source.coverage.gaps.append(
            f"Only the {limits.max_faces_per_frame} largest faces in a frame were checked."
        )


class Tracker:
    def __init__(self, detector: FaceDetector, most_faces: int) -> None:
        self._detector, self._most_faces = detector, most_faces
        self._new_ids = itertools.count()
        self._scene: object = None
        self._last_seen: dict[int, tuple[float, Face]] = {}
        self._visible: dict[int, Face] = {}
        self._searched = 0.0

    def see(self, run: Run) -> Moment:
        found = self._locate(run)
        largest = sorted(found, key=lambda track: -found[track].size)[: self._most_faces]
        sightings = _through_run(self._detector, run, {t: found[t] for t in sorted(largest)})
        return Moment(run, sightings, len(found) > len(largest))

    def _locate(self, run: Run) -> dict[int, Face]:
        """Each track's face in the run's first frame."""
        pixels = run.frames[0]
        if (run.shot, pixels.shape) != self._scene:
            self._scene, self._last_seen, self._visible = (run.shot, pixels.shape), {}, {}
        self._last_seen = {
            track: seen
            for track, seen in self._last_seen.items()
            if track in self._visible or run.second - seen[0] <= _FORGET_AFTER_SECONDS
        }
        # A face has had a second to move, so the first pass only gets near it.
        found = _follow(self._detector, pixels, _follow(self._detector, pixels, self._visible))
        lost = not found or len(found) < len(self._visible)
        if lost or run.second - self._searched >= _SEARCH_EVERY_SECONDS:
            self._searched = run.second
            found = self._with_newcomers(found, pixels)
        self._visible = found
        self._last_seen |= {track: (run.second, face) for track, face in found.items()}
        return found

    def _with_newcomers(self, found: dict[int, Face], pixels: Pixels) -> dict[int, Face]:
        known = list(found.values())
        everyone = distinct([*known, *self._detector.detect(pixels, known)])
        missing = {track: seen[1] for track, seen in self._last_seen.items() if track not in found}
        result = dict(found)
        for face in sorted(everyone[len(found) :], key=lambda face: face.box[0]):
            track = _nearest(face, missing)
            if track is None:
                track = next(self._new_ids)
            missing.pop(track, None)
            result[track] = face
        return result


def _nearest(face: Face, candidates: dict[int, Face]) -> int | None:
    if not candidates:
        return None
    shared = overlaps(face.box[None], np.array([other.box for other in candidates.values()]))[0][0]
    return list(candidates)[shared.argmax()] if shared.max() >= _SAME_PERSON_OVERLAP else None


def _follow(detector: FaceDetector, pixels: Pixels, faces: dict[int, Face]) -> dict[int, Face]:
    """Tracks that lose their face, or slide onto another track's, are left out."""
    moved = zip(faces, detector.follow(pixels, list(faces.values())), strict=True)
    found = {track: face for track, face in moved if face is not None}
    kept = {id(face) for face in distinct(list(found.values()))}
    return {track: face for track, face in found.items() if id(face) in kept}


def _through_run(detector: FaceDetector, run: Run, faces: dict[int, Face]) -> list[Sighting]:
    paths = {track: [face] for track, face in faces.items()}
    for pixels in run.frames[1:]:
        faces = _follow(detector, pixels, faces)
        for track, face in faces.items():
            paths[track].append(face)
    return [Sighting(track, _smooth(path), run.frames[0]) for track, path in paths.items()]


def _smooth(path: list[Face]) -> list[Face]:
    """One size and a steady drift, so that the LSTM does not take box jitter for flicker."""
    if len(path) == 1:
        return path
    boxes = np.array([face.box for face in path])
    steps = np.arange(len(path)) - (len(path) - 1) / 2
    drift = steps @ (boxes[:, :2] + boxes[:, 2:]) / 2 / (steps @ steps)
    steady = boxes.mean(axis=0) + steps[:, None] * np.tile(drift, 2)
    return [Face(box, face.landmarks) for box, face in zip(steady, path, strict=True)]

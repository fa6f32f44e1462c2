"""Make the reference of a file that is being signed, from frames as they are decoded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2

from vouchdesk_provenance.matching.landmarks import INDEXED_SPOTS, Landmarks
from vouchdesk_provenance.matching.pictures import Array, grey, to_jpeg, within
from vouchdesk_provenance.matching.references import Keyframe
from vouchdesk_provenance.matching.sampling import EvenSample

MOST_MOMENTS = 1200
_PICTURE_SIDE, _CLIP_SIDE = 1024, 640
_FACE_PIXELS = 96  # a reference grows, up to twofold, to keep faces this large
_QUALITY = 85
_SAME_VIEW = 8.0


class Recorder:
    def __init__(self) -> None:
        self._moments: EvenSample[list[Keyframe]] = EvenSample(MOST_MOMENTS)

    def observe(self, frames: Sequence[Array], second: float, face_sizes: Sequence[float]) -> None:
        """`frames` is a picture, or adjacent frames of a clip."""
        moment, longer = self._moments.offered, max(frames[0].shape[:2])
        side = _CLIP_SIDE if moment or len(frames) > 1 else _PICTURE_SIDE
        for_faces = round(longer * _FACE_PIXELS / min(face_sizes, default=longer))
        side = min(max(side, for_faces), 2 * side)
        self._moments.offer(
            lambda: [
                Keyframe(to_jpeg(within(f, side), _QUALITY), second, moment) for f in frames[:2]
            ]
        )

    def keyframes(self) -> Iterator[Keyframe]:
        """A view enters the index once, however long the camera stays on it."""
        indexed = None
        for first, *rest in self._moments.kept:
            pixels = first.pixels()
            view = cv2.resize(grey(pixels), (32, 32), interpolation=cv2.INTER_AREA)
            if indexed is None or cv2.absdiff(view, indexed).mean() > _SAME_VIEW:
                indexed, first = (
                    view,
                    replace(first, hashes=Landmarks.of(pixels, INDEXED_SPOTS).hashes()),
                )
            yield from (first, *rest)

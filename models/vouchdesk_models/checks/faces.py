"""Judge every face with the CNN-LSTM."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from vouchdesk_models.checks.base import Finding, Region, Second
from vouchdesk_models.checks.pooling import any_of, over_time
from vouchdesk_models.checks.quality import is_blurred
from vouchdesk_models.media.crop import crop_face
from vouchdesk_models.media.source import MediaType, Pixels
from vouchdesk_models.media.tracks import Moment, Sighting
from vouchdesk_models.pack import FACE_TAIL, FACE_TRUNK, FaceSection, Pack
from vouchdesk_models.runtime import Floats, Network

NAME = "faces"
_MOST_CAVEATS = 5

FaceModel = Callable[[Pixels], tuple[Floats, float]]
"""From the stacked crops of one run to each frame's logit and the LSTM's."""


class OnnxFaceModel:
    def __init__(self, trunk: bytes, tail: bytes) -> None:
        self._trunk, self._tail = Network(trunk), Network(tail)

    def features(self, crops: Pixels) -> Floats:
        # One crop at a time stays in the CPU's cache, and is faster than a batch.
        return np.concatenate([self._trunk(crop[None])[0] for crop in crops])

    def __call__(self, crops: Pixels) -> tuple[Floats, float]:
        frames, run = self._tail(self.features(crops), "frame_logits", "run_logit")
        return frames, float(run[0])


@dataclass(frozen=True)
class FaceCheck:
    model: FaceModel
    settings: FaceSection

    @classmethod
    def from_pack(cls, pack: Pack) -> "FaceCheck":
        return cls(OnnxFaceModel(pack.read(FACE_TRUNK), pack.read(FACE_TAIL)), pack.manifest.face)

    def begin(self, media_type: MediaType) -> "_Examination":
        return _Examination(self, media_type)


@dataclass
class _Track:
    start: float
    end: float
    box: tuple[int, int, int, int]
    box_second: float
    logits: list[float] = field(default_factory=list)
    frame_means: list[float] = field(default_factory=list)
    peak: float = -np.inf
    blurred_runs: int = 0


class _Examination:
    def __init__(self, check: FaceCheck, media_type: MediaType) -> None:
        self._model, self._settings = check.model, check.settings
        self._media_type = media_type
        self._tracks: dict[int, _Track] = {}
        self._by_second: dict[int, dict[int, list[float]]] = {}

    def observe(self, moment: Moment) -> None:
        second, frames = moment.run.second, moment.run.frames
        for seen in moment.sightings:
            box = _visible_box(seen, frames[0])
            track = self._tracks.setdefault(seen.track, _Track(second, second, box, second))
            track.end = second
            if seen.faces[0].size < self._settings.min_face_pixels:
                continue
            size = self._settings.crop_size
            crops = [crop_face(p, face, size) for p, face in zip(frames, seen.faces, strict=False)]
            frame_logits, run_logit = self._model(np.stack(crops))
            logit = run_logit if len(crops) > 1 else float(frame_logits[0])
            # The model takes blur for a swap, and newsrooms blur faces to protect people.
            ceiling = self._settings.calibration.doubtful_logit
            if logit > ceiling and is_blurred(crops[0]):
                logit, frame_logits = ceiling, np.minimum(frame_logits, ceiling)
                track.blurred_runs += 1
            track.logits.append(logit)
            track.frame_means.append(float(frame_logits.mean()))
            if logit > track.peak:
                track.peak, track.box, track.box_second = logit, box, second
            this_second = self._by_second.setdefault(int(second + 1e-6), {})
            this_second.setdefault(seen.track, []).append(logit)

    def conclude(self) -> Finding:
        calibration = self._settings.calibration
        judged = {key: track for key, track in self._tracks.items() if track.logits}
        logits = {key: over_time(track.logits) for key, track in judged.items()}
        scores = {key: calibration.probability(logit) for key, logit in logits.items()}
        regions = [
            Region(key + 1, track.box, scores.get(key), track.box_second, track.start, track.end)
            for key, track in self._tracks.items()
        ]
        if not judged:
            return Finding(NAME, calibration, skipped=self._why_skipped(), regions=regions)
        screen_time = [len(track.logits) for track in judged.values()]
        averaged = [over_time(track.frame_means) for track in judged.values()]
        return Finding(
            NAME,
            calibration,
            any_of(list(logits.values()), screen_time),
            regions=regions,
            seconds=self._seconds(),
            caveats=[
                f"Face {key + 1} is blurred, which hides whether it was manipulated."
                for key, track in judged.items()
                if 2 * track.blurred_runs > len(track.logits)
            ][:_MOST_CAVEATS],
            baselines={"frame_average": any_of(averaged, screen_time)},
        )

    def _seconds(self) -> list[Second]:
        if self._media_type != "video" and len(self._by_second) < 2:
            return []
        probability = self._settings.calibration.probability
        timeline = []
        for second, tracks in self._by_second.items():
            logit, key = max((fmean(logits), key) for key, logits in tracks.items())
            timeline.append(Second(second, probability(logit), key + 1))
        return timeline

    def _why_skipped(self) -> str:
        if self._media_type == "audio":
            return "The file is sound only, and sound is not checked."
        if not self._tracks:
            return "No face was found."
        subject = "The face is" if len(self._tracks) == 1 else "The faces are"
        return f"{subject} too small to judge (under {self._settings.min_face_pixels} pixels)."


def _visible_box(seen: Sighting, frame: Pixels) -> tuple[int, int, int, int]:
    corners = np.clip(seen.faces[0].box, 0, frame.shape[1::-1] * 2).round().astype(int)
    left, top, right, bottom = corners.tolist()
    return left, top, right - left, bottom - top

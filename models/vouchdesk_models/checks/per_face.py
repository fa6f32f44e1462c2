"""A check that judges each face in each run, and pools the answers by person and by file."""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from vouchdesk_models.calibration import Calibration
from vouchdesk_models.checks.base import (
    MANIPULATIONS,
    SOUND_ONLY,
    Examination,
    Finding,
    Manipulation,
    Region,
    Second,
)
from vouchdesk_models.checks.pooling import any_of, over_time
from vouchdesk_models.media.clarity import BLURRED_BELOW, SOFT_BELOW
from vouchdesk_models.media.crop import Face
from vouchdesk_models.media.source import MediaType, Pixels, whole_second
from vouchdesk_models.media.tracks import Moment, Sighting
from vouchdesk_models.runtime import Floats

_MOST_CAVEATS = 5
_SURE_OF_KIND = 0.75

Box = tuple[int, int, int, int]


class Judgement(NamedTuple):
    logit: float
    kinds: Floats | None = None
    """A logit for each kind of manipulation."""
    frame_average: float | None = None
    summary: Floats | None = None
    """What it takes to judge the face again with other weights."""
    attention: Floats | None = None


Judge = Callable[[list[Pixels], list[Face]], Judgement | None]
"""From a run's frames and one person's face in each. None if it cannot judge them."""
Listener = Callable[[Moment, Sighting, Judgement, bool], None]
"""The flag says that the face is blurred."""


@dataclass(frozen=True)
class PerFaceCheck:
    name: str
    judge: Judge
    min_face_pixels: int
    needs: str = ""
    """What to say when the judge declined every face that was large enough."""
    wary_of_blur: bool = False
    """In clips too, where most faces are soft. In pictures, every face check is."""
    listener: Listener | None = None

    def begin(self, media_type: MediaType) -> FaceExamination:
        return FaceExamination(self, media_type)


class _Look(NamedTuple):
    second: float
    box: Box
    judgement: Judgement
    hidden: bool

    def capped(self, ceiling: float) -> _Look:
        """The models take blur for a swap, and newsrooms blur faces to protect people."""
        if not self.hidden or self.judgement.logit <= ceiling:
            return self._replace(hidden=False)
        return self._replace(judgement=Judgement(ceiling))


@dataclass
class _Track:
    start: float
    end: float
    first_box: Box
    looks: list[_Look] = field(default_factory=list)

    @property
    def logit(self) -> float:
        return over_time([look.judgement.logit for look in self.looks])

    @property
    def frame_average(self) -> float:
        judgements = [look.judgement for look in self.looks]
        return over_time([j.frame_average or j.logit for j in judgements])

    def region(self, key: int, calibration: Calibration) -> Region:
        if not self.looks:
            return Region(key + 1, self.first_box, None, self.start, self.start, self.end)
        peak = max(self.looks, key=lambda look: look.judgement.logit)
        score = calibration.probability(self.logit)
        return Region(key + 1, peak.box, score, peak.second, self.start, self.end)

    def manipulation(self) -> Manipulation | None:
        """By the more suspect half of the runs."""
        ranked = sorted((look.judgement for look in self.looks), key=lambda j: -j.logit)
        votes = [j.kinds for j in ranked[: (len(ranked) + 1) // 2] if j.kinds is not None]
        if not votes:
            return None
        logits = np.mean(votes, axis=0)
        sure = np.exp(logits.max() - np.logaddexp.reduce(logits)) >= _SURE_OF_KIND
        return MANIPULATIONS[int(logits.argmax())] if sure else None


class FaceExamination(Examination):
    def __init__(self, check: PerFaceCheck, media_type: MediaType) -> None:
        self._check, self._media_type = check, media_type
        self._tracks: dict[int, _Track] = {}
        self._declined = False
        wary = check.wary_of_blur or media_type == "image"
        self._least_clarity = SOFT_BELOW if wary else BLURRED_BELOW

    def observe(self, moment: Moment) -> None:
        second, frames = moment.run.second, moment.run.frames
        for seen in moment.sightings:
            face = seen.faces[0]
            box = visible_box(face, frames[0])
            track = self._tracks.setdefault(seen.track, _Track(second, second, box))
            track.end = second
            if face.size < self._check.min_face_pixels:
                continue
            if judgement := self._check.judge(frames[: len(seen.faces)], seen.faces):
                hidden = seen.clarity < self._least_clarity
                track.looks.append(_Look(second, box, judgement, hidden))
                if self._check.listener:
                    self._check.listener(moment, seen, judgement, hidden)
            else:
                self._declined = True

    @property
    def ran(self) -> bool:
        return any(track.looks for track in self._tracks.values())

    def keep_recent(self, looks: int, since: float) -> Self:
        """Forget what is older. Gives a copy with only the faces that have that many looks."""
        self._tracks = {
            key: replace(track, looks=track.looks[-looks:])
            for key, track in self._tracks.items()
            if (track.looks[-1].second if track.looks else track.end) >= since
        }
        other = copy(self)
        other._tracks = {
            key: track for key, track in self._tracks.items() if len(track.looks) == looks
        }
        return other

    def rejudged(self, judge: Callable[[Judgement], Judgement]) -> Self:
        other = copy(self)
        other._tracks = {
            key: replace(
                track, looks=[k._replace(judgement=judge(k.judgement)) for k in track.looks]
            )
            for key, track in self._tracks.items()
        }
        return other

    def conclude(self, calibration: Calibration) -> Finding:
        ceiling = calibration.doubtful_logit
        capped = {
            key: replace(track, looks=[look.capped(ceiling) for look in track.looks])
            for key, track in self._tracks.items()
        }
        regions = [track.region(key, calibration) for key, track in capped.items()]
        judged = {key: track for key, track in capped.items() if track.looks}
        if not judged:
            shown = [] if self._declined else regions
            return Finding(self._check.name, calibration, None, self._why_skipped(), shown)
        tracks = list(judged.values())
        logits, screen_time = [track.logit for track in tracks], [len(t.looks) for t in tracks]
        return Finding(
            self._check.name,
            calibration,
            any_of(logits, screen_time),
            regions=regions,
            seconds=self._seconds(judged, calibration),
            caveats=[
                f"Face {key + 1} is blurred or pixelated, which hides whether it was manipulated."
                for key, track in judged.items()
                if 2 * sum(look.hidden for look in track.looks) > len(track.looks)
            ][:_MOST_CAVEATS],
            manipulation=tracks[int(np.argmax(logits))].manipulation(),
            frame_average=any_of([track.frame_average for track in tracks], screen_time),
        )

    def _seconds(self, judged: dict[int, _Track], calibration: Calibration) -> list[Second]:
        by_second: dict[int, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        for key, track in judged.items():
            for look in track.looks:
                by_second[whole_second(look.second)][key].append(look.judgement.logit)
        if self._media_type != "video" and len(by_second) < 2:
            return []
        timeline = []
        for second, tracks in sorted(by_second.items()):
            logit, key = max((fmean(logits), key) for key, logits in tracks.items())
            timeline.append(Second(second, calibration.probability(logit), key + 1))
        return timeline

    def _why_skipped(self) -> str:
        if self._media_type == "audio":
            return SOUND_ONLY
        if not self._tracks:
            return "No face was found."
        if self._declined:
            return self._check.needs
        subject = "The face is" if len(self._tracks) == 1 else "The faces are"
        return f"{subject} too small to judge (under {self._check.min_face_pixels} pixels)."


def visible_box(face: Face, frame: Pixels) -> Box:
    corners = np.clip(face.box, 0, frame.shape[1::-1] * 2).round().astype(int)
    left, top, right, bottom = corners.tolist()
    return left, top, right - left, bottom - top

"""Judge whether a whole picture, or a clip's keyframes, came from a generator."""

import math
from dataclasses import dataclass

from vouchdesk_models.calibration import Calibration
from vouchdesk_models.checks.base import SOUND_ONLY, Examination, Finding, Second
from vouchdesk_models.checks.pooling import over_time
from vouchdesk_models.media.clarity import BLURRED_BELOW
from vouchdesk_models.media.crop import crop_middle
from vouchdesk_models.media.source import MediaType, Pixels, whole_second
from vouchdesk_models.media.tracks import Moment
from vouchdesk_models.pack import PICTURE_ENCODER, PICTURE_HEAD, Pack
from vouchdesk_models.runtime import Floats, Network

NAME = "generated"
MIN_SIDE = 200
_KEYFRAME_EVERY_SECONDS = 10
_AFTER_A_CUT_SECONDS = 4
_BLANK_SPREAD = 4
_CLOSE_UP = 0.25  # of the shorter side


class PictureEncoder:
    def __init__(self, model: bytes) -> None:
        self._network = Network(model)

    def view(self, pixels: Pixels) -> Pixels:
        return crop_middle(pixels, self._network.input_shape[1])

    def __call__(self, view: Pixels) -> Floats:
        return self._network(view[None])[0]


@dataclass(frozen=True)
class GeneratedCheck:
    encoder: PictureEncoder
    head: Network
    name: str = NAME

    def begin(self, media_type: MediaType) -> _Examination:
        return _Examination(self, media_type)


def load(pack: Pack) -> GeneratedCheck | None:
    if PICTURE_HEAD not in pack:
        return None
    encoder = PictureEncoder(pack.read(PICTURE_ENCODER))
    return GeneratedCheck(encoder, Network(pack.read(PICTURE_HEAD)))


class _Examination(Examination):
    def __init__(self, check: GeneratedCheck, media_type: MediaType) -> None:
        self._check, self._media_type = check, media_type
        self._logits: dict[int, float] = {}
        self._hidden: set[int] = set()
        self._last_second, self._last_shot = -math.inf, 0
        self._why_skipped = SOUND_ONLY

    def observe(self, moment: Moment) -> None:
        run = moment.run
        wait = _KEYFRAME_EVERY_SECONDS if run.shot == self._last_shot else _AFTER_A_CUT_SECONDS
        if run.second - self._last_second < wait:
            return
        if min(run.frames[0].shape[:2]) < MIN_SIDE:
            self._why_skipped = f"The picture is too small to judge (under {MIN_SIDE} pixels)."
            return
        view = self._check.encoder.view(run.frames[0])
        if view.std(axis=(0, 1)).max() < _BLANK_SPREAD:
            self._why_skipped = "The picture is blank."
            return
        self._last_second, self._last_shot = run.second, run.shot
        [logit] = self._check.head(self._check.encoder(view))
        second, pixels = whole_second(run.second), run.frames[0]
        self._logits[second] = logit.item()
        close_up = _CLOSE_UP * min(pixels.shape[:2])
        # Generated faces are often smooth, so mere softness is no excuse here.
        if any(s.faces[0].size > close_up and s.clarity < BLURRED_BELOW for s in moment.sightings):
            self._hidden.add(second)

    @property
    def ran(self) -> bool:
        return bool(self._logits)

    def conclude(self, calibration: Calibration) -> Finding:
        if not self.ran:
            return Finding(NAME, calibration, skipped=self._why_skipped)
        # A source whose face is hidden must not be accused.
        ceiling = calibration.doubtful_logit
        logits = self._logits | {at: min(self._logits[at], ceiling) for at in self._hidden}
        seconds = [Second(at, calibration.probability(z), 0) for at, z in logits.items()]
        return Finding(
            NAME,
            calibration,
            over_time(list(logits.values())),
            seconds=seconds if self._media_type == "video" else [],
            manipulation="generated",
        )

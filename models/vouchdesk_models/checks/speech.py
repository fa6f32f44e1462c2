"""Judge whether speech came from a generator, a few seconds at a time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from vouchdesk_models import pack
from vouchdesk_models.calibration import SPEECH, Calibration
from vouchdesk_models.checks.base import Examination, Finding, Second
from vouchdesk_models.checks.pooling import over_time
from vouchdesk_models.media.source import MediaType
from vouchdesk_models.media.voice import STEP, STEP_SECONDS, Sound
from vouchdesk_models.runtime import Floats, Network, OnDemand

NO_SOUND = "The file has no sound."
WINDOW_STEPS = 125
FEWEST_STEPS = 25
_LONGEST_PAUSE_SECONDS = 3
_STRETCH = 7  # seconds, which takes two windows


@dataclass(frozen=True)
class SpeechCheck:
    network: Callable[[], Network]
    name: str = SPEECH

    def begin(self, media_type: MediaType) -> _Examination:
        return _Examination(self.network)


def load(source: pack.Pack) -> SpeechCheck | None:
    return SpeechCheck(OnDemand(source.read(pack.SPEECH))) if pack.SPEECH in source else None


class _Examination(Examination):
    """Pauses are cut out, and what is left is judged in windows of about equal length."""

    def __init__(self, network: Callable[[], Network]) -> None:
        self._network = network
        self._waiting: list[tuple[float, Floats]] = []
        self._logits: list[float] = []
        self._by_second: dict[int, list[float]] = defaultdict(list)
        self._why_skipped = NO_SOUND

    def hear(self, sound: Sound) -> None:
        self._why_skipped = "No speech was heard."
        steps = sound.samples.reshape(-1, STEP)
        for index in np.flatnonzero(sound.speech).tolist():
            second = sound.start + index * STEP_SECONDS
            paused = self._waiting and second - self._waiting[-1][0] > _LONGEST_PAUSE_SECONDS
            if paused and len(self._waiting) >= 2 * FEWEST_STEPS:
                self._judge_the_rest()
            self._waiting.append((second, steps[index].copy()))
            if len(self._waiting) == 2 * WINDOW_STEPS:
                self._judge(WINDOW_STEPS)

    def finish(self) -> None:
        if len(self._waiting) >= FEWEST_STEPS:
            self._judge_the_rest()
        elif self._waiting:
            self._why_skipped = "There is too little speech to judge (under a second)."

    def _judge_the_rest(self) -> None:
        if len(self._waiting) > WINDOW_STEPS:
            self._judge(len(self._waiting) // 2)
        self._judge(len(self._waiting))

    def _judge(self, length: int) -> None:
        seconds, steps = zip(*self._waiting[:length], strict=True)
        del self._waiting[:length]
        logit = self._network()(np.concatenate(steps)[None])[0].item()
        self._logits.append(logit)
        for second in set(map(int, seconds)):
            self._by_second[second].append(logit)

    @property
    def ran(self) -> bool:
        return bool(self._logits)

    def conclude(self, calibration: Calibration) -> Finding:
        if not self.ran:
            return Finding(SPEECH, calibration, skipped=self._why_skipped)
        timeline = [
            Second(second, calibration.probability(fmean(logits)), 0)
            for second, logits in sorted(self._by_second.items())
        ]
        logit = over_time(self._logits)
        return Finding(
            SPEECH,
            calibration,
            logit,
            seconds=timeline,
            manipulation="synthetic_speech",
            stretch=_STRETCH,
        )

"""Measure whether a visible mouth follows the speech, and at what offset."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vouchdesk_models.calibration import SYNC, Calibration
from vouchdesk_models.checks.base import SOUND_ONLY, Examination, Finding
from vouchdesk_models.media.mouths import FPS, MIN_FACE_PIXELS, MouthCutter, Mouths
from vouchdesk_models.media.source import Glimpse, MediaType, Pixels
from vouchdesk_models.media.tracks import Moment
from vouchdesk_models.media.voice import BLOCK_SECONDS, RATE, STEP, Sound
from vouchdesk_models.pack import SYNC_MOUTH, SYNC_VOICE, Pack
from vouchdesk_models.runtime import Floats, OnDemand

FRAME_SAMPLES = RATE // FPS
BLOCK_FRAMES = BLOCK_SECONDS * FPS
FEWEST_FRAMES = 20
LAGS = np.arange(-FPS, FPS + 1)
"""The frames by which the sound may trail the picture."""
_USUAL = np.exp(-np.abs(LAGS) / 2)
_LOG_PRIOR = np.log(0.7 * _USUAL / _USUAL.sum() + 0.3 / len(LAGS))
_ALWAYS_WATCHED, _THEN_EVERY = 2, 4  # blocks with speech
_SPEAKER_IN_VIEW = 0.7
_STEADY_FROM_FRAMES = 50


@dataclass(frozen=True)
class SyncCheck:
    mouth: Callable[[Pixels], Floats]
    voice: Callable[[Floats], Floats]
    """Each gives a vector a frame. Their product is the evidence that the two belong together."""
    name: str = SYNC

    def begin(self, media_type: MediaType) -> _Examination:
        return _Examination(self, media_type)


def load(pack: Pack) -> SyncCheck | None:
    if SYNC_MOUTH not in pack:
        return None
    mouth, voice = OnDemand(pack.read(SYNC_MOUTH)), OnDemand(pack.read(SYNC_VOICE))
    return SyncCheck(
        lambda crops: mouth()(crops[None])[0][0], lambda sound: voice()(sound[None])[0][0]
    )


def by_frame(sound: Sound) -> tuple[Floats, NDArray[np.bool_]]:
    """The samples of whole frames, and whether each frame holds speech."""
    frames = len(sound.samples) // FRAME_SAMPLES
    middles = (np.arange(frames) * FRAME_SAMPLES + FRAME_SAMPLES // 2) // STEP
    return sound.samples[: frames * FRAME_SAMPLES], sound.speech[middles]


def unbroken(mouths: Mouths) -> Iterator[tuple[int, Pixels]]:
    """Each stretch that is long enough to judge, after the number of its first frame."""
    frames = np.array(list(mouths))
    for stretch in np.split(frames, np.flatnonzero(np.diff(frames) != 1) + 1):
        if len(stretch) >= FEWEST_FRAMES:
            yield int(stretch[0]), np.stack([mouths[frame] for frame in stretch.tolist()])


def evidence(mouth: Floats, first: int, voice: Floats, speech: NDArray[np.bool_]) -> Floats | None:
    """The log odds, at each lag, for a mouth that is seen from frame `first` of the voice."""
    if speech[first : first + len(mouth)].sum() < FEWEST_FRAMES:
        return None
    seen = np.arange(len(mouth))[:, None]
    heard = first + seen + LAGS
    within = heard.clip(0, len(voice) - 1)
    counts = (heard == within) & speech[within]
    summed = ((mouth @ voice.T)[seen, within] * counts).sum(axis=0)
    # Frames err together, so evidence grows more slowly than their number.
    damped: Floats = summed / np.sqrt(np.maximum(counts.sum(axis=0) / _STEADY_FROM_FRAMES, 1))
    return damped


def _block_at(second: float) -> int:
    return round(second * FPS) // BLOCK_FRAMES


class _Examination(Examination):
    def __init__(self, check: SyncCheck, media_type: MediaType) -> None:
        self._check, self._media_type = check, media_type
        self._cutter, self._block, self._spoken = MouthCutter(), 0, 0
        self._voices: dict[int, tuple[Floats, NDArray[np.bool_]]] = {}
        self._blocks: list[list[Floats]] = []

    def hear(self, sound: Sound) -> None:
        samples, speech = by_frame(sound)
        if self._media_type == "video" and speech.sum() >= FEWEST_FRAMES:
            if self._spoken < _ALWAYS_WATCHED or self._spoken % _THEN_EVERY == 0:
                self._voices[int(sound.start // BLOCK_SECONDS)] = self._check.voice(samples), speech
            self._spoken += 1

    def observe(self, moment: Moment) -> None:
        self._cutter.observe(moment)

    def is_watching(self, second: float) -> bool:
        return _block_at(second) in self._voices

    def watch(self, glimpse: Glimpse) -> None:
        if (block := _block_at(glimpse.second)) != self._block:
            self.finish()
            self._block = block
        self._cutter.watch(glimpse)

    def finish(self) -> None:
        found, start = [], self._block * BLOCK_FRAMES
        for mouths in self._cutter.mouths.values():
            for first, crops in unbroken({at: m for at, m in mouths.items() if at >= start}):
                voice = self._voices[self._block]
                found.append(evidence(self._check.mouth(crops), first - start, *voice))
        self._cutter.mouths.clear()
        if curves := [curve for curve in found if curve is not None]:
            self._blocks.append(curves)

    @property
    def ran(self) -> bool:
        return bool(self._blocks)

    def conclude(self, calibration: Calibration) -> Finding:
        if not self.ran:
            return Finding(SYNC, calibration, skipped=self._why_skipped())
        logit, offset = out_of_step(self._blocks)
        return Finding(SYNC, calibration, logit, offset=offset)

    def _why_skipped(self) -> str:
        if self._media_type == "audio":
            return SOUND_ONLY
        if not self._voices:
            return "There is no speech to compare the lips with."
        return f"No face of {MIN_FACE_PIXELS} pixels stays in view during the speech."


def out_of_step(blocks: list[list[Floats]]) -> tuple[float, float]:
    """The log odds that no mouth follows the sound at any one offset, and the likeliest offset.

    Any of a block's faces may be the speaker, and in a long clip some blocks show none.
    """
    each = np.array([np.logaddexp.reduce(curves) - np.log(len(curves)) for curves in blocks])
    allowing_cutaways = np.logaddexp(each + np.log(_SPEAKER_IN_VIEW), np.log(1 - _SPEAKER_IN_VIEW))
    fit = _LOG_PRIOR + (allowing_cutaways if len(each) > 1 else each).sum(axis=0)
    return -float(np.logaddexp.reduce(fit)), int(LAGS[fit.argmax()]) / FPS

"""A coarse outline of a clip's sound, and where two outlines part."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vouchdesk.results import Sound
from vouchdesk_provenance.matching.pictures import Array

RATE = 8000
_STEPS = 40  # a second
_WINDOW, _HOP = 512, RATE // _STEPS
_EDGES = np.geomspace(200, 3600, 13) * _WINDOW / RATE
_BANDS = np.digitize(np.arange(_WINDOW // 2 + 1), _EDGES)[:, None] == np.arange(1, len(_EDGES))
_SILENCE = 45  # in outline units: decibels above -100
_AUDIBLE_RANGE = 35
_MOST_LAG = _STEPS // 2
_LEAST_LIKENESS, _LEVEL_SLACK = 0.7, 2.0


def outline(samples: Iterable[Array]) -> bytes:
    """The loudness of twelve bands, forty times a second. Speech cannot be played from it."""
    steps, rest = [], np.empty(0, np.float32)
    for chunk in samples:
        rest = np.concatenate([rest, np.nan_to_num(chunk)])
        if len(rest) >= _WINDOW:
            windows = sliding_window_view(rest, _WINDOW)[::_HOP] * np.hanning(_WINDOW)
            power = np.abs(np.fft.rfft(windows) * 4 / _WINDOW) ** 2 @ _BANDS
            steps.append((100 + 10 * np.log10(power + 1e-10)).clip(0, 255).astype("u1").tobytes())
            rest = rest[len(windows) * _HOP :]
    return b"".join(steps)


def compare(
    original: bytes, copy: bytes, offset: float, duration: float
) -> tuple[Sound, list[int]]:
    """Also the copy's seconds that differ. The copy starts `offset` seconds into the original."""
    before, after = (
        np.frombuffer(raw, "u1").reshape(-1, _BANDS.shape[1]) for raw in (original, copy)
    )
    start, length = round(offset * _STEPS), max(1, round(duration * _STEPS))
    before, after = (
        _stretch(before, start - _MOST_LAG, length + 2 * _MOST_LAG),
        _stretch(after, 0, length),
    )
    had = before[_MOST_LAG:-_MOST_LAG].max() > _SILENCE
    if after.max() <= _SILENCE:
        return Sound.REMOVED if had else Sound.ABSENT, []
    if not had:
        return Sound.ADDED, np.unique(np.nonzero(after > _SILENCE)[0] // _STEPS).tolist()
    # Encoders delay sound a little, each in its own way.
    lags = range(2 * _MOST_LAG + 1)
    lag = max(lags, key=lambda at: _likeness(before[at : at + length].sum(1), after.sum(1)))
    seconds = list(_differing(before[lag : lag + length], after))
    return Sound.DIFFERS if seconds else Sound.SAME, seconds


def _stretch(steps: Array, start: int, length: int) -> Array:
    """With silence wherever the outline does not reach."""
    found = steps[max(start, 0) : max(start + length, 0)].astype(np.float32)
    lead = min(max(-start, 0), length)
    return np.pad(found, ((lead, length - lead - len(found)), (0, 0)))


def _likeness(first: Array, second: Array) -> float:
    first, second = first - first.mean(0), second - second.mean(0)
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _differing(before: Array, after: Array) -> Iterator[int]:
    """Volume and tone controls are allowed for, and so is whatever is too faint to matter."""
    loud = before >= np.percentile(before, 60, axis=0)
    after = after - np.nanmedian(np.where(loud, after - before, np.nan), axis=0).clip(-30, 30)
    floor = np.percentile(before, 99) - _AUDIBLE_RANGE
    before, after = np.maximum(before, floor), np.maximum(after, floor)
    edge = _STEPS // 5  # cuts and fades
    for start in range(0, len(after) - _STEPS // 2, _STEPS):
        part = slice(max(start, edge), min(start + _STEPS, len(after) - edge))
        gap = np.abs(before[part] - after[part]).mean()
        if gap > _LEVEL_SLACK and (
            _likeness(before[part], after[part]) < _LEAST_LIKENESS or gap > 5
        ):
            yield start // _STEPS

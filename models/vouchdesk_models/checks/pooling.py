"""Combine many logits into one, without false alarms growing with their number.

A logit is a log likelihood ratio. "One of these parts is fake" has the mean of the parts'
ratios, so a strong part still stands out, while the expected ratio of a genuine file stays the
same however many faces or seconds it has. A maximum would grow without bound.
"""

from collections.abc import Sequence

import numpy as np

_PARTLY_FAKE_PRIOR = 0.2
_SHORTEST_STRETCH = 2


def any_of(logits: Sequence[float], weights: Sequence[float]) -> float:
    shares = np.log(np.divide(weights, np.sum(weights)))
    return float(np.logaddexp.reduce(np.add(logits, shares)))


def over_time(logits: Sequence[float]) -> float:
    """One person's runs, in order: fake throughout, or for a stretch."""
    whole = float(np.mean(logits))
    if len(logits) <= _SHORTEST_STRETCH:
        return whole
    stretches = np.convolve(logits, np.full(_SHORTEST_STRETCH, 1 / _SHORTEST_STRETCH), "valid")
    partly = any_of(stretches.tolist(), [1] * len(stretches))
    return any_of([whole, partly], [1 - _PARTLY_FAKE_PRIOR, _PARTLY_FAKE_PRIOR])

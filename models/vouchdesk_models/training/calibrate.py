"""Turn logits into probabilities, and set thresholds, on files that were not trained on."""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from vouchdesk_models.errors import DatasetError
from vouchdesk_models.pack import Calibration, ErrorRate
from vouchdesk_models.training.scoring import Scored

FALSE_ALARM_RATE = 0.01
ENOUGH_GENUINE = 100
_DOUBT_RATE = 0.1
_ADVISORY_BELOW_AUC = 0.75
_MIN_SLOPE = 0.05

UNCALIBRATED = Calibration(
    slope=1, intercept=0, threshold=1, doubt=0, advisory=True, error_rates={}
)


def calibrate(results: list[Scored], unseen_sets: Collection[str]) -> Calibration:
    """Scores assume that real and fake are equally likely beforehand."""
    results = [result for result in results if result.logit is not None]
    logits = np.array([result.logit for result in results])
    fake = np.array([result.item.fake for result in results], bool)
    if fake.all() or not fake.any():
        raise DatasetError("Calibration needs a real and a fake validation file with a face.")
    sets = np.array([result.item.set for result in results])
    media = np.array([result.media_type for result in results])
    weights = _balance(sets, fake)
    line = LogisticRegression().fit(logits[:, None], fake, weights)
    slope, intercept = max(float(line.coef_[0, 0]), _MIN_SLOPE), float(line.intercept_[0])
    mapping = UNCALIBRATED.model_copy(update={"slope": slope, "intercept": intercept})
    scores = np.array([mapping.probability(logit) for logit in logits])
    # The rate must hold over all genuine files, and for each source that training never saw.
    crowds = [scores[~fake], *(scores[~fake & (sets == name)] for name in unseen_sets)]
    # Too few files cannot show the rate. Odds of 99 to 1 bound it, if the scores are calibrated.
    lowest = 0.5 if (~fake).sum() >= ENOUGH_GENUINE else 1 - FALSE_ALARM_RATE
    threshold = max(
        lowest, *(_exceeded_by(crowd, FALSE_ALARM_RATE) for crowd in crowds if len(crowd))
    )
    flagged = scores > threshold
    return Calibration(
        slope=slope,
        intercept=intercept,
        threshold=threshold,
        doubt=min(0.5, max(0.25, _exceeded_by(scores[~fake], _DOUBT_RATE))),
        advisory=roc_auc_score(fake, logits, sample_weight=weights) < _ADVISORY_BELOW_AUC,
        error_rates={
            kind: _error_rate(flagged[media == kind], fake[media == kind])
            for kind in ("image", "video")
            if (~fake & (media == kind)).any()
        },
    )


def _balance(sets: NDArray[np.str_], fake: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Both labels weigh the same, and a set weighs the square root of its size."""
    kinds = list(zip(sets.tolist(), fake.tolist(), strict=True))
    sizes = Counter(kinds)
    weights = np.array([sizes[kind] ** -0.5 for kind in kinds])
    for side in (fake, ~fake):
        weights[side] *= len(fake) / 2 / weights[side].sum()
    return weights


def _exceeded_by(scores: NDArray[np.float64], rate: float) -> float:
    """The conformal quantile, which errs high on few files. With too few, the maximum."""
    rank = min(math.ceil((len(scores) + 1) * (1 - rate)), len(scores))
    return float(np.sort(scores)[rank - 1])


def _error_rate(flagged: NDArray[np.bool_], fake: NDArray[np.bool_]) -> ErrorRate:
    return ErrorRate(
        false_alarm_rate=round(float(flagged[~fake].mean()), 4),
        genuine_files=int((~fake).sum()),
        miss_rate=round(float(1 - flagged[fake].mean()), 4) if fake.any() else None,
        fake_files=int(fake.sum()),
    )

"""Two tails side by side on the pack's regression set."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vouchdesk_models.calibration import FACES, Calibration, Level
from vouchdesk_models.runtime import Floats
from vouchdesk_models.training.tuning import Tunable, served_logits
from vouchdesk_models.training.weights import Weights


@dataclass(frozen=True)
class Regression:
    """For one media type. The face model's logits are those `before` and `after` the change."""

    media: str
    fake: NDArray[np.bool_]
    sets: NDArray[np.str_]
    before: Floats
    after: Floats

    @classmethod
    def of(cls, model: Tunable, weights: Weights) -> list[Self]:
        """Where the LSTM is frozen for want of runs, stills speak for clips too."""
        stills, runs = model.memory.regression_stills, model.memory.regression_runs
        tails = model.tail(model.weights), model.tail(weights)
        return [
            cls(
                media,
                part.fake,
                part.sets,
                *(served_logits(tail, part.summaries) for tail in tails),
            )
            for media, part in (("image", stills), ("video", runs if model.knows_clips else stills))
        ]

    def curves(self, levels: dict[str, Level]) -> dict[str, Calibration]:
        own = {name: level for name, level in levels.items() if name.startswith(self.media)}
        return {name: level.checks[FACES] for name, level in own.items() if FACES in level.checks}

    def limits(self, levels: dict[str, Level]) -> NDArray[np.float64]:
        """Each logit past which a file is called fake, however many checks share the prior."""

        def counts_too(check: tuple[str, Calibration]) -> bool:
            return check[0] != FACES and not check[1].advisory

        return np.array(
            [
                curve.logit_of(curve.threshold) + math.log(checks) / curve.slope
                for name, curve in self.curves(levels).items()
                for checks in range(1, 2 + sum(map(counts_too, levels[name].checks.items())))
            ]
        )


def flagged(logits: Floats, limits: NDArray[np.float64]) -> float:
    """How many are flagged. A face may turn up under any of the limits, so this is the mean."""
    return float((logits[:, None] > limits).sum() / len(limits))

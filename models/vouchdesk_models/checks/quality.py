"""How much of a face there is to judge."""

import cv2
import numpy as np

from vouchdesk_models.media.source import Pixels

_SIDE = 112
_FEATURES = np.s_[24:92, 28:84]
_LEAST_DETAIL = 0.27  # about one in fifty real faces, or swapped ones, has less


def is_blurred(crop: Pixels) -> bool:
    """Whether the eyes, nose and mouth have lost their detail, as when a source is hidden."""
    small = cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    light = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)

    def band(sigma: float) -> float:
        finer, coarser = (cv2.GaussianBlur(light, (0, 0), s) for s in (sigma, 2 * sigma))
        return float((finer - coarser)[_FEATURES].std())

    return band(0.8) < _LEAST_DETAIL * (band(3) + 0.1)

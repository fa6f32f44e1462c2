"""A quick look at held-out crops after each epoch, to choose the epoch and stop early."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

from vouchdesk_models.media.crop import crop_face
from vouchdesk_models.media.source import Pixels
from vouchdesk_models.training.cache import CropCache, Example, spread

_PER_SET_AND_LABEL = 300
_BATCH = 64


def sample_each_kind(examples: list[Example], most: int) -> list[Example]:
    """Up to `most` of each set and label, spread evenly."""
    kinds: dict[tuple[str, bool], list[Example]] = defaultdict(list)
    for example in examples:
        kinds[example.item.set, example.item.fake].append(example)
    return [example for kind in kinds.values() for example in spread(kind, most)]


def served_crop(cache: CropCache, example: Example, size: int) -> Pixels:
    [portrait] = cache.load(example, 0, 1)
    return crop_face(portrait.pixels, portrait.face, size)


class Validation:
    def __init__(self, cache: CropCache, examples: list[Example], crop_size: int) -> None:
        chosen = sample_each_kind(examples, _PER_SET_AND_LABEL)
        self.crops = torch.from_numpy(np.stack([served_crop(cache, e, crop_size) for e in chosen]))
        self.fake = np.array([example.item.fake for example in chosen])
        self.sets = np.array([example.item.set for example in chosen])

    def auc_by_set(self, score: Callable[[Tensor], Tensor]) -> dict[str, float]:
        """A set with one label only is ranked against every set's examples of the other."""
        logits = torch.cat(
            [score(part).float().cpu() for part in torch.split(self.crops, _BATCH)]
        ).numpy()
        results = {}
        for name in sorted(set(self.sets.tolist())):
            own = self.sets == name
            chosen = own | ~np.isin(self.fake, self.fake[own])
            results[name] = float(roc_auc_score(self.fake[chosen], logits[chosen]))
        return results

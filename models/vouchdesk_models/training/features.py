"""The labelled trunk features that a pack carries in place of pictures."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vouchdesk_models.checks.faces import OnnxFaceModel
from vouchdesk_models.pack import FACE_FEATURES, Pack
from vouchdesk_models.runtime import Floats
from vouchdesk_models.training.cache import CropCache, Example
from vouchdesk_models.training.validation import sample_each_kind, served_crop

_BUDGET_BYTES = 6_000_000  # before compression
_LEVELS = 31  # six bits are plenty, and compress well


@dataclass(frozen=True)
class LabelledFeatures:
    features: Floats
    fake: NDArray[np.bool_]
    sets: NDArray[np.str_]
    trained_on: NDArray[np.bool_]
    """True for the replay buffer, and false for the regression set."""


def pack_features(
    model: OnnxFaceModel, cache: CropCache, train: list[Example], unseen: list[Example], size: int
) -> bytes:
    """An equal share from each set and label, on each side of the split."""

    def encode(example: Example) -> Floats:
        return model.features(served_crop(cache, example, size)[None])

    kinds = len(sample_each_kind(train, 1)) + len(sample_each_kind(unseen, 1))
    most = max(1, _BUDGET_BYTES // (kinds * encode(train[0]).size))
    replay = sample_each_kind(train, most)
    chosen = replay + sample_each_kind(unseen, most)
    features = np.concatenate([encode(example) for example in chosen])
    scale = np.abs(features).max(axis=(1, 2, 3), keepdims=True) / _LEVELS + 1e-9
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        levels=np.round(features / scale).astype(np.int8),
        scale=scale,
        fake=[example.item.fake for example in chosen],
        sets=[example.item.set for example in chosen],
        trained_on=np.arange(len(chosen)) < len(replay),
    )
    return buffer.getvalue()


def load_features(pack: Pack) -> LabelledFeatures:
    with np.load(io.BytesIO(pack.read(FACE_FEATURES)), allow_pickle=False) as stored:
        features = stored["levels"] * stored["scale"]
        return LabelledFeatures(features, stored["fake"], stored["sets"], stored["trained_on"])

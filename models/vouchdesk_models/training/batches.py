"""Training batches of matched pairs: a genuine face and a fake, under the same augmentation."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from vouchdesk_models.media.source import RUN_FRAMES, Pixels
from vouchdesk_models.training.augment import augment
from vouchdesk_models.training.blends import blend
from vouchdesk_models.training.cache import CropCache, Example, Portrait
from vouchdesk_models.training.dataset import Item

T = TypeVar("T")

_SELF_MADE_SHARE = 0.33
_RUN_SHARE = 0.15
_STILLS_PER_CLIP = 24  # what a clip is worth when sets are weighed
_MIN_BLEND_FACE = 72
# Traces are learned sooner from clean pictures, so wear sets in gradually.
_WEAR = (0.4, 0.9)
_FULL_WEAR_AT_CROPS = 300_000


class Batch(NamedTuple):
    crops: Tensor
    """Genuine crops, then their fakes. Each half has the frames of `runs` runs, then stills."""
    runs: int


def _pick(choices: Sequence[T], rng: Generator) -> T:
    return choices[int(rng.integers(len(choices)))]


class _Pool:
    """Draws a set by the square root of its size, so that small sets count, then a file."""

    def __init__(self, examples: list[Example], weights: Mapping[str, float]) -> None:
        by_file: dict[Item, list[Example]] = defaultdict(list)
        self.by_group: dict[tuple[str, str], list[Example]] = defaultdict(list)
        for example in examples:
            by_file[example.item].append(example)
            self.by_group[example.item.set, example.item.group].append(example)
        self.by_set: dict[str, list[list[Example]]] = defaultdict(list)
        for item, faces in by_file.items():
            self.by_set[item.set].append(faces)
        self._names = list(self.by_set)
        shares = [
            weights.get(name, 1) * _worth(files) ** 0.5 for name, files in self.by_set.items()
        ]
        self._bounds = np.cumsum(shares) / (sum(shares) or 1)

    def __bool__(self) -> bool:
        return bool(self._names)

    def draw(self, rng: Generator, name: str | None = None) -> Example:
        name = name or self._names[int(np.searchsorted(self._bounds[:-1], rng.random()))]
        return _pick(_pick(self.by_set[name], rng), rng)


def _worth(files: list[list[Example]]) -> float:
    """Files of one group repeat each other, so they count for less."""
    stills = sum(_STILLS_PER_CLIP if faces[0].frames > 1 else 1 for faces in files)
    return stills * math.sqrt(len({faces[0].item.group for faces in files}) / len(files))


class _Pools(NamedTuple):
    real: _Pool
    fake: _Pool

    @classmethod
    def of(cls, examples: list[Example], weights: Mapping[str, float]) -> "_Pools":
        return cls(*(_Pool([e for e in examples if e.item.fake == f], weights) for f in (0, 1)))


class Batches(Dataset[Batch]):
    """The batch at a step depends on the seed and the step alone, so a run resumes exactly."""

    def __init__(
        self,
        cache: CropCache,
        examples: list[Example],
        weights: Mapping[str, float],
        batch_size: int,
        crop_size: int,
        seed: int,
    ) -> None:
        self._cache, self._crop_size, self._seed = cache, crop_size, seed
        self._stills = _Pools.of(examples, weights)
        self._runs = _Pools.of([e for e in examples if e.frames == RUN_FRAMES], weights)
        self._pairs = batch_size // 2

    def __getitem__(self, step: int) -> Batch:
        cv2.setNumThreads(0)
        rng = np.random.default_rng([self._seed, step])
        # Rounded at random, so that small batches hold a run now and then.
        runs = int(self._pairs * _RUN_SHARE / RUN_FRAMES + rng.random()) if self._runs.real else 0
        wear = float(np.interp(step * 2 * self._pairs, (0, _FULL_WEAR_AT_CROPS), _WEAR))
        sides: tuple[list[Pixels], list[Pixels]] = ([], [])
        for frames in [RUN_FRAMES] * runs + [1] * (self._pairs - runs * RUN_FRAMES):
            pair = self._pair(self._runs if frames > 1 else self._stills, frames, rng)
            fate = int(rng.integers(2**63))
            for side, portraits in zip(sides, pair, strict=True):
                side += [
                    augment(p, self._crop_size, fate, i, wear) for i, p in enumerate(portraits)
                ]
        return Batch(torch.from_numpy(np.stack(sides[0] + sides[1])), runs)

    def _pair(self, pools: _Pools, frames: int, rng: Generator) -> list[list[Portrait]]:
        if pools.fake and rng.random() >= _SELF_MADE_SHARE:
            fake = pools.fake.draw(rng)
            return self._load([_partner(fake, pools.real, rng), fake], frames, rng)
        real = pools.real.draw(rng)
        if real.size < _MIN_BLEND_FACE and pools.fake:  # an edit this small would not show
            return self._load([real, pools.fake.draw(rng)], frames, rng)
        [donor] = self._cache.load(pools.real.draw(rng), 0, 1)
        [portraits], seed = self._load([real], frames, rng), int(rng.integers(2**63))
        pairs = [blend(portrait, donor, seed, i) for i, portrait in enumerate(portraits)]
        return [list(side) for side in zip(*pairs, strict=True)]

    def _load(self, examples: list[Example], frames: int, rng: Generator) -> list[list[Portrait]]:
        at = rng.random()
        return [self._cache.load(e, int(at * (e.frames - frames + 1)), frames) for e in examples]


def _partner(fake: Example, real: _Pool, rng: Generator) -> Example:
    """The genuine face most like this fake: its original if known, or else one of its size."""
    group = real.by_group.get((fake.item.set, fake.item.group))
    if group and rng.random() < 0.9:
        return min(group, key=lambda e: abs(e.second - fake.second) + 0.1 * rng.random())
    same_set = fake.item.set if fake.item.set in real.by_set and rng.random() < 0.5 else None
    candidates = [real.draw(rng, same_set) for _ in range(4)]
    return min(candidates, key=lambda e: abs(math.log(e.size / fake.size)))

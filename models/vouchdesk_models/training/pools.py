"""Draw examples so that every source counts, however small."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from vouchdesk_models.training.cache import Example
from vouchdesk_models.training.dataset import Item
from vouchdesk_models.training.tabulate import Mask, balance

_STILLS_PER_CLIP = 24  # what a clip is worth when sets are weighed


def _pick[T](choices: Sequence[T], rng: Generator) -> T:
    return choices[int(rng.integers(len(choices)))]


class Pool:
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


class Lottery:
    """Draws genuine and fake items, each set by the square root of its size."""

    def __init__(self, items: list[Item], set_weights: Mapping[str, float]) -> None:
        self.items, fake = items, np.array([item.fake for item in items])
        self.sides = (~fake, fake)
        sets = np.array([item.set for item in items])
        self.in_sets_with_fakes = np.isin(sets, sets[fake])
        self._weights = balance(sets, fake)
        self._weights *= [set_weights.get(item.set, 1) for item in items]

    def rows(
        self, rng: Generator, count: int, among: Mask | bool = True
    ) -> list[NDArray[np.int64]]:
        """That many of each label, the genuine first."""
        chances = [side * among * self._weights for side in self.sides]
        return [rng.choice(len(each), count, p=each / each.sum()) for each in chances]

    def draw(self, rng: Generator, count: int, among: Mask | bool = True) -> list[list[Item]]:
        return [[self.items[row] for row in rows] for rows in self.rows(rng, count, among)]

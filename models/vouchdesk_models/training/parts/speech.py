"""Train the speech check: fine-tune a small speech encoder on worn windows."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import Dataset

from vouchdesk_models import pack
from vouchdesk_models.checks.speech import FEWEST_STEPS, WINDOW_STEPS
from vouchdesk_models.media.voice import RATE, STEP
from vouchdesk_models.runtime import Floats
from vouchdesk_models.training import losses, resynthesis
from vouchdesk_models.training.batches import Batch
from vouchdesk_models.training.cache import CropCache, sample_each_kind, spread
from vouchdesk_models.training.dataset import Item
from vouchdesk_models.training.export import export, in_eight_bits, load_into
from vouchdesk_models.training.fit import Objective
from vouchdesk_models.training.pools import Lottery
from vouchdesk_models.training.progress import map_with_bar, with_bar
from vouchdesk_models.training.recipe import Part, Recipe
from vouchdesk_models.training.sound_wear import worn
from vouchdesk_models.training.speech_network import SpeechNetwork
from vouchdesk_models.training.talk import BACKGROUND, SPEECH, cut_speech
from vouchdesk_models.training.validation import Validation
from vouchdesk_models.training.workshop import Workshop, require_both_labels

_LABEL_NOISE = 0.02
# Few lengths, since torch compiles its kernels anew for each.
_STEPS = (FEWEST_STEPS, 40, 40, 60, 60, 90, 90, WINDOW_STEPS)
_SLACK = 1.15  # wear may speed a window up
_VOCODERS = (resynthesis.from_pulses, resynthesis.from_mel_bands)
_VOCODED_SHARE, _CODED_SHARE = 0.12, 0.2
_CODEBOOKS = (6, 8, 8, 12, 16, 32)
_CODED_AT_ONCE, _MOST_CODED = 16, 8000
_VALIDATION_STEPS, _MOST_VALIDATED = 75, 100


class _Objective(Objective):
    network: SpeechNetwork
    gains_from_bfloat16 = True

    def __init__(self, network: SpeechNetwork) -> None:
        super().__init__()
        self.network = network

    def pretrained(self) -> Iterable[nn.Parameter]:
        new = ("detail", "widen", "head")
        return (each for name, each in self.network.named_parameters() if not name.startswith(new))

    def forward(self, batch: Batch, step: int) -> Tensor:
        real, fake = self.network(batch.crops)[1].chunk(2)
        margins = torch.cat([-real, fake])
        # Each moment is judged too, so that no single cue carries the window.
        each, whole = (losses.of_margins(m, _LABEL_NOISE) for m in (margins, margins.mean(1)))
        return (each + whole) / 2


@dataclass
class _Draws(Dataset[Batch]):
    cache: CropCache
    lottery: Lottery
    lengths: Floats
    backgrounds: list[Path]
    coded: list[Path]
    recipe: Recipe

    def __getitem__(self, step: int) -> Batch:
        rng, half = np.random.default_rng([self.recipe.seed, step]), self.recipe.batch_size // 2
        longest = min(self.lengths[side].max() for side in self.lottery.sides)
        length = int(min(rng.choice(_STEPS) * STEP, longest))
        long_enough = self.lengths >= length
        real, fake = self.lottery.draw(rng, half, long_enough)
        # Half the genuine come from sets with fakes, or a clean studio would mean fake.
        alike = long_enough & self.lottery.in_sets_with_fakes
        if (alike & self.lottery.sides[0]).any():
            real[::2] = self.lottery.draw(rng, half, alike)[0][::2]
        clips = [self._piece(item.path, SPEECH, length, rng) for item in real]
        clips += [self._fake(*pair, length, rng) for pair in zip(clips, fake, strict=True)]
        windows = [np.resize(worn(clip, rng, self._background), length) for clip in clips]
        return Batch(torch.from_numpy(np.stack(windows)))

    def _fake(self, genuine: Floats, item: Item, length: int, rng: Generator) -> Floats:
        lot = rng.random()
        if lot < _VOCODED_SHARE:
            return _VOCODERS[rng.integers(len(_VOCODERS))](genuine, rng)
        if self.coded and lot < _VOCODED_SHARE + _CODED_SHARE:
            path = self.coded[rng.integers(len(self.coded))]
            if len(coded := self._piece(path, f"{self.recipe.codec}", length, rng)) >= length:
                return coded
        return self._piece(item.path, SPEECH, length, rng)

    def _piece(self, path: Path, key: str, length: int, rng: Generator) -> Floats:
        samples, wanted = self.cache.held_numbers(path, key), int(length * _SLACK)
        return samples[rng.integers(max(1, len(samples) - wanted)) :][:wanted]

    def _background(self, rng: Generator) -> Floats | None:
        if not self.backgrounds:
            return None
        path = self.backgrounds[rng.integers(len(self.backgrounds))]
        return self.cache.held_numbers(path, BACKGROUND)


def _through_codec(cache: CropCache, name: str, lengths: dict[Path, int]) -> list[Path]:
    chosen = sorted(spread(list(lengths), _MOST_CODED), key=lengths.__getitem__)
    if missing := [path for path in chosen if cache.count_numbers(path, name) is None]:
        codec, starts = resynthesis.NeuralCodec(name), range(0, len(missing), _CODED_AT_ONCE)
        for index, start in enumerate(with_bar(starts, "Re-synthesising", len(starts))):
            paths = missing[start : start + _CODED_AT_ONCE]
            length = min(lengths[paths[0]], 6 * RATE)
            clips = np.stack([cache.held_numbers(path, SPEECH)[:length] for path in paths])
            coded = codec(clips, _CODEBOOKS[index % len(_CODEBOOKS)])
            for path, row in zip(paths, coded, strict=True):
                cache.put_numbers(path, name, row)
    return chosen


def _spoken(cache: CropCache, items: list[Item]) -> dict[Item, int]:
    files = [item for item in items if item.has_known_voice()]
    cut_speech(cache, files)
    return {item: length for item in files if (length := cache.count_numbers(item.path, SPEECH))}


def prepare(shop: Workshop) -> tuple[Dataset[Batch], Validation, int]:
    cache, recipe = shop.cache, shop.recipe
    seen, unseen = (_spoken(cache, side) for side in (shop.split.train, shop.split.validation))
    require_both_labels(list(seen), "a second of speech", "training")
    require_both_labels(list(unseen), "a second of speech", "validation")
    genuine = {item.path: length for item, length in seen.items() if not item.fake}
    draws = _Draws(
        cache,
        Lottery(list(seen), recipe.set_weights),
        np.array(list(seen.values()), np.float32),
        [item.path for item in shop.split.train if cache.count_numbers(item.path, BACKGROUND)],
        _through_codec(cache, recipe.codec, genuine) if recipe.codec else [],
        recipe,
    )
    chosen, length = (
        sample_each_kind(list(unseen), _MOST_VALIDATED, lambda i: i),
        _VALIDATION_STEPS * STEP,
    )
    clips = [cache.held_numbers(item.path, SPEECH)[: int(length * _SLACK)] for item in chosen]

    def window(index: int) -> Floats:
        return np.resize(worn(clips[index], np.random.default_rng(index), lambda _: None), length)

    windows = map_with_bar(window, range(len(clips)), "Wearing", len(clips))
    return draws, Validation(chosen, np.stack(list(windows))), len(seen)


def train(shop: Workshop) -> None:
    draws, validation, examples = prepare(shop)
    network, trained = SpeechNetwork(), pack.SPEECH in shop.files
    if trained:
        load_into(network, shop.files[pack.SPEECH])
    else:
        network.pretrain()
    objective, rate = _Objective(network), 3e-5 if trained else 3e-4
    shop.fit(Part.SPEECH, objective, draws, examples, validation.auc_by_set, rate, trained)
    shop.files[pack.SPEECH] = to_onnx(network)


def to_onnx(network: SpeechNetwork) -> bytes:
    axes = {"samples": {1: "length"}, "moments": {1: "moments"}}
    example = torch.rand(1, FEWEST_STEPS * STEP)
    return in_eight_bits(export(network, example, "samples", ["logit", "moments"], axes))

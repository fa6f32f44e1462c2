"""Tune the adapter, and the LSTM if there are clips, on summaries and against forgetting."""

import copy
import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vouchdesk_models.checks.faces import PLAINLY_GENUINE
from vouchdesk_models.errors import PackError
from vouchdesk_models.media.source import RUN_FRAMES
from vouchdesk_models.pack import FACE_TAIL, FACE_TRUNK, Pack
from vouchdesk_models.runtime import Floats
from vouchdesk_models.training import losses
from vouchdesk_models.training.bank import Views
from vouchdesk_models.training.export import load_tail
from vouchdesk_models.training.features import Labelled, Memory, Summariser
from vouchdesk_models.training.fit import MOST_GRADIENT, rate_at
from vouchdesk_models.training.network import STILL_WIDTH, Tail
from vouchdesk_models.training.thresholds import ENOUGH_TO_MEASURE
from vouchdesk_models.training.weights import ADAPTER, LSTM, Weights

_STEPS = 100
_ADAPTER_RATE, _LSTM_RATE = 3e-3, 1e-4
_WARM_UP_STEPS = 10
_JITTER = 0.1
MARGIN = 1.0  # even odds move no verdict. With more, genuine files like the fakes get accused
_PAIRS, _REPLAYED, _STILLS_PER_RUN = 64, 768, 8
_SELF_MADE_SHARE = 0.1
_REPLAY_WEIGHT, _HARM_WEIGHT = 0.7, 0.5
# Or each site would spend its round undoing the others' traces on the replay buffer.
_KEPT_OF_EARLIER_ROUNDS = 0.9


class Tunable:
    """A pack's tail, with the layers that are frozen while the rest is tuned."""

    def __init__(self, pack: Pack) -> None:
        self.pack, self._tail = pack, load_tail(pack.read(FACE_TAIL))
        if self._tail.adapter is None:
            raise PackError(
                f"The pack in {pack.folder} has no adapter to train. Give it one with "
                "`vouchdesk train DATA --from PACK --part features`."
            )
        self.memory = Memory.of(pack)
        stills, runs = self.memory.replay_stills, self.memory.replay_runs
        self.replay_frames = Labelled(
            np.concatenate([stills.summaries, as_stills(runs.summaries)]),
            np.append(stills.fake, runs.fake.repeat(RUN_FRAMES)),
            np.append(stills.sets, runs.sets.repeat(RUN_FRAMES)),
        )
        self.summarise = Summariser(pack.read(FACE_TRUNK), self._tail, pack.manifest.face.crop_size)
        self.knows_clips = all(
            (runs.fake == label).sum() >= ENOUGH_TO_MEASURE
            for runs in (self.memory.replay_runs, self.memory.regression_runs)
            for label in (False, True)
        )
        """Otherwise no change to the LSTM could be held in check, so it is frozen too."""
        self.weights: Weights = {
            name: weight.detach().numpy()
            for name, weight in self._tail.named_parameters()
            if name.startswith(ADAPTER + LSTM * self.knows_clips)
        }

    def tail(self, weights: Weights) -> Tail:
        tail = copy.deepcopy(self._tail).requires_grad_(False)
        tail.load_state_dict({name: torch.tensor(t) for name, t in weights.items()}, strict=False)
        return tail


@torch.no_grad()
def logits_of(tail: Tail, summaries: Floats) -> Floats:
    logits: Floats = tail.judge_summaries(torch.from_numpy(summaries)).numpy()
    return logits


def served_logits(tail: Tail, summaries: Floats) -> Floats:
    first = logits_of(tail, summaries[:, :1])
    return np.where(first < PLAINLY_GENUINE, first, logits_of(tail, summaries))


class _Pool:
    """Draws a file, and then one of its views."""

    def __init__(self, files: list[Floats]) -> None:
        self._rows = torch.from_numpy(np.concatenate(files))
        self._counts = torch.tensor([len(views) for views in files])
        self._starts = self._counts.cumsum(0) - self._counts

    def draw(self, count: int) -> Tensor:
        files = torch.randint(len(self._counts), (count,))
        views = torch.randint(2**31, (count,)) % self._counts[files]
        return self._rows[self._starts[files] + views]


@dataclass(frozen=True)
class _Lesson:
    """Of stills, or of runs."""

    real: _Pool
    fake: _Pool
    self_made: _Pool
    replay: Tensor
    replay_fake: Tensor
    taught: Tensor
    thinning: int

    def loss(self, tail: Tail) -> Tensor:
        pairs = _PAIRS // self.thinning
        made = round(pairs * _SELF_MADE_SHARE)
        own = [self.real.draw(pairs), self.fake.draw(pairs - made), self.self_made.draw(made)]
        replayed = torch.randint(len(self.replay), (_REPLAYED // self.thinning,))
        logits = tail.judge_summaries(torch.cat([*own, self.replay[replayed]]), _JITTER)
        drift = logits[2 * pairs :] - self.taught[replayed]
        harm = torch.where(self.replay_fake[replayed], -drift, drift).clamp(min=0)
        return (
            losses.paired(torch.cat([logits[:pairs], logits[pairs : 2 * pairs] - MARGIN]))
            + _REPLAY_WEIGHT * functional.smooth_l1_loss(drift, torch.zeros_like(drift))
            + _HARM_WEIGHT * harm.square().mean()
        )


def as_stills(views: Floats) -> Floats:
    return views[..., :STILL_WIDTH].reshape(-1, 1, STILL_WIDTH)


def _taught_by(start: Tail, now: Tail, summaries: Floats) -> Tensor:
    """The answers on the replay buffer that a round should keep."""
    first, latest = (torch.from_numpy(logits_of(tail, summaries)) for tail in (start, now))
    return first.lerp(latest, _KEPT_OF_EARLIER_ROUNDS)


def tune(
    model: Tunable, files: list[Views], start: Weights, now: Weights, progress: float, until: float
) -> Weights:
    """One round's change to the weights `now`, in a run that began at `start`.

    `progress` is that of the run, from 0 to 1. The round ends early at the monotonic time `until`.
    """
    tail, first = model.tail(now), model.tail(start)

    def lesson(files: list[Views], replay: Labelled, thinning: int) -> _Lesson:
        real, fake = ([each.own for each in files if each.fake == label] for label in (0, 1))
        made = [each.self_made for each in files if len(each.self_made)]
        # The replay buffer stands in for a side that these files lack.
        real = real or list(replay.summaries[~replay.fake, None])
        fake = fake or made or list(replay.summaries[replay.fake, None])
        taught = _taught_by(first, tail, replay.summaries)
        pools = _Pool(real), _Pool(fake), _Pool(made or fake)
        replayed = torch.from_numpy(replay.summaries), torch.from_numpy(replay.fake)
        return _Lesson(*pools, *replayed, taught, thinning)

    stills = [Views(each.fake, as_stills(each.own), as_stills(each.self_made)) for each in files]
    clips = [each for each in files if each.own.shape[1] > 1 and model.knows_clips]
    lessons = [lesson(stills, model.replay_frames, 1)]
    if clips:
        lessons.append(lesson(clips, model.memory.replay_runs, _STILLS_PER_RUN))
    names = ADAPTER + LSTM * bool(clips)
    trained = {name: w for name, w in tail.named_parameters() if name.startswith(names)}
    _descend(tail, trained, lessons, rate_at(progress), until)
    return {name: weight.detach().numpy() - now[name] for name, weight in trained.items()}


def _descend(
    tail: Tail, trained: dict[str, nn.Parameter], lessons: list[_Lesson], rate: float, until: float
) -> None:
    groups = [
        {
            "params": [w.requires_grad_() for n, w in trained.items() if n.startswith(part)],
            "peak": peak,
        }
        for part, peak in ((ADAPTER, _ADAPTER_RATE), (LSTM, _LSTM_RATE))
    ]
    optimiser = torch.optim.Adam(groups, fused=True)
    for step in range(1, _STEPS + 1):
        optimiser.zero_grad()
        torch.stack([lesson.loss(tail) for lesson in lessons]).sum().backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(trained.values(), MOST_GRADIENT)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * rate * min(1, step / _WARM_UP_STEPS)
        optimiser.step()
        if time.monotonic() > until:
            return

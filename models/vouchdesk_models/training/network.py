"""The CNN-LSTM: a trunk that encodes each face, and a small tail that judges stills and runs."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from vouchdesk_models.checks.base import MANIPULATIONS
from vouchdesk_models.training.adapter import Adapter
from vouchdesk_models.training.backbones import Backbone, build
from vouchdesk_models.training.efficientnet import middle_means

FEATURE_CHANNELS = 128
_MAP_CHANNELS = 256
_MEMORY = 64
_EARLY_CHANNELS = 128
ADAPTER_CHANNELS = FEATURE_CHANNELS + _EARLY_CHANNELS
STILL_WIDTH = 1 + ADAPTER_CHANNELS
RUN_WIDTH = STILL_WIDTH + _MAP_CHANNELS
_FLAT_SPREAD = 8.0  # keeps the noise of a blank crop from being blown up


class Trunk(nn.Module):
    """From 8-bit crops, so that normalising travels with the weights."""

    def __init__(self, encoder: nn.Module, crop_size: int) -> None:
        super().__init__()
        self.encoder = encoder
        with torch.no_grad():
            self.width = encoder.eval()(torch.zeros(1, 3, crop_size, crop_size)).shape[1]
        self.narrow = nn.Sequential(
            nn.Conv2d(self.width, FEATURE_CHANNELS, 1, bias=False), nn.BatchNorm2d(FEATURE_CHANNELS)
        )
        self.early: nn.Linear | None = None
        """For the adapter. Later layers drop what the fakes in training did not need."""

    def encode(self, crops: Tensor) -> Tensor:
        """Each crop is levelled by itself, so that traces show alike in dark and bright faces."""
        pixels = crops.permute(0, 3, 1, 2).float()
        centred = pixels - pixels.mean((2, 3), keepdim=True)
        spread = (centred * centred).mean((1, 2, 3), keepdim=True).sqrt()
        encoded: Tensor = self.encoder(centred / (spread + _FLAT_SPREAD))
        return encoded

    def forward(self, crops: Tensor) -> Tensor:
        encoded, means = self.encode_with_means(crops)
        features: Tensor = self.narrow(encoded)
        if self.early is None:
            return features
        early = self.early(means)[..., None, None].expand(-1, -1, *features.shape[2:])
        return torch.cat([features, early], dim=1)

    def encode_with_means(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The channel means are those of the encoder's middle layers, or else of its last."""
        with middle_means(self.encoder) as means:
            encoded = self.encode(crops)
        return encoded, torch.cat(means, dim=1).flatten(1) if means else encoded.mean((2, 3))

    def fit_early(self, means: Tensor) -> None:
        """To their principal components, in units that half precision keeps well."""
        centre, spread = means.mean(0), means.std(0) + 1e-4
        axes = torch.linalg.svd((means - centre) / spread, full_matrices=False).Vh[:_EARLY_CHANNELS]
        weight = functional.pad(axes / spread, (0, 0, 0, _EARLY_CHANNELS - len(axes))) / 8
        self.early = nn.Linear(len(centre), _EARLY_CHANNELS)
        self.early.load_state_dict({"weight": weight, "bias": -weight @ centre})


class Tail(nn.Module):
    """Holds no batch statistics, so that it can be trained and averaged apart from the trunk."""

    def __init__(self) -> None:
        super().__init__()
        wide = 4 * FEATURE_CHANNELS
        self.block = nn.Sequential(
            nn.Conv2d(FEATURE_CHANNELS, wide, 1),
            nn.SiLU(),
            nn.Conv2d(wide, wide, 3, padding=1, groups=wide),
            nn.SiLU(),
            nn.Conv2d(wide, _MAP_CHANNELS, 1),
            nn.SiLU(),
        )
        for layer in list(self.block)[::2]:  # torch's default would shrink the signal thirtyfold
            nn.init.kaiming_normal_(layer.get_parameter("weight"))
        self.frame_head = nn.Linear(_MAP_CHANNELS, 1)
        self.step = nn.Sequential(nn.Linear(2 * _MAP_CHANNELS, _MEMORY), nn.LayerNorm(_MEMORY))
        self.lstm = nn.LSTM(_MEMORY, _MEMORY, batch_first=True)
        self.attention = nn.Linear(_MEMORY, 1, bias=False)
        self.run_head = nn.Linear(_MEMORY, 1)
        self.kind_head = nn.Linear(_MAP_CHANNELS, len(MANIPULATIONS))
        self.adapter: Adapter | None = None

    def judge_frames(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's logit and last feature map."""
        maps = self.block(features[:, :FEATURE_CHANNELS])
        logits = self.frame_head(maps.mean((2, 3)))[:, 0]
        return (logits + self.adapter(features.mean((2, 3))) if self.adapter else logits), maps

    def summarise(self, features: Tensor) -> Tensor:
        """All that the adapter and the LSTM need of each frame. A still needs the first columns."""
        looks = self.block(features[:, :FEATURE_CHANNELS]).mean((2, 3))
        return torch.cat([self.frame_head(looks), features.mean((2, 3)), looks], dim=1)

    def judge_summaries(self, summaries: Tensor, jitter: float = 0) -> Tensor:
        """The logit of each still or run, from inputs shaped examples by frames."""
        logits = summaries[..., 0]
        if self.adapter:
            logits = logits + self.adapter(summaries[..., 1:STILL_WIDTH], jitter)
        if logits.shape[1] == 1:
            return logits[:, 0]
        return self.judge_runs(logits, summaries[..., STILL_WIDTH:])[0]

    def judge_kinds(self, maps: Tensor) -> Tensor:
        kinds: Tensor = self.kind_head(maps.mean((2, 3)))
        return kinds

    def judge_runs(self, logits: Tensor, looks: Tensor) -> tuple[Tensor, Tensor]:
        """Each run's logit and attention, from inputs shaped runs by frames.

        The LSTM corrects a weighted mean of the frames, so it starts as good as averaging.
        """
        flicker = looks - looks.mean(1, keepdim=True)
        states, _ = self.lstm(self.step(torch.cat([looks, 4 * flicker], dim=2)))
        attention = torch.softmax(self.attention(states)[..., 0], dim=1)
        return (attention * (logits + self.run_head(states)[..., 0])).sum(1), attention

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        """One run, as it is served."""
        logits, maps = self.judge_frames(features)
        run_logit, attention = self.judge_runs(logits[None], maps.mean((2, 3))[None])
        return logits, run_logit, attention[0], maps, self.judge_kinds(maps).mean(0)


class FaceNetwork(nn.Module):
    def __init__(self, backbone: Backbone, pretrained: bool) -> None:
        super().__init__()
        encoder, self.backbone = build(backbone, pretrained)
        self.trunk = Trunk(encoder, backbone.crop_size)
        self.tail = Tail()

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each crop's logit, last feature map and encoding."""
        encoded = self.trunk.encode(crops)
        return *self.tail.judge_frames(self.trunk.narrow(encoded)), encoded

    def without_adapter(self) -> Self:
        """It reads faint directions of the trunk, which any training of the trunk overturns."""
        self.trunk.early = self.tail.adapter = None
        return self

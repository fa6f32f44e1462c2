"""Every choice in a training run. This module loads no heavy library."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Recipe:
    data: Path
    backbone: str | None = None
    """Start from this pretrained encoder. Without one, training goes on from `start`."""
    start: Path | None = None
    """A pack, by default the shipped one."""
    teacher: Path | None = None
    epochs: int = 10
    steps_per_epoch: int | None = None
    """By default, as many crops as the data has faces."""
    batch_size: int = 32
    learning_rate: float | None = None
    patience: int = 3
    seed: int = 0
    crop_size: int = 224
    validation_share: float = 0.1
    held_out_sets: tuple[str, ...] = ()
    set_weights: dict[str, float] = field(default_factory=dict)

    @property
    def peak_learning_rate(self) -> float:
        if self.learning_rate is not None:
            return self.learning_rate
        if self.backbone is None:
            return 1e-4
        transformer = any(
            mark in self.backbone for mark in ("dinov2", "vit", "deit", "swin", "eva")
        )
        return 3e-5 if transformer else 1e-3

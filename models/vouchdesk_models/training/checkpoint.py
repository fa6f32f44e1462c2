"""The state of a training run in one safetensors file, replaced atomically."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from vouchdesk_models.errors import TrainingError


@dataclass
class History:
    epochs: list[dict[str, float]] = field(default_factory=list)
    """Validation AUC by set, after each finished epoch."""
    best: dict[str, Tensor] = field(default_factory=dict)
    """The network's weights after its best epoch."""


def save(path: Path, model: nn.Module, optimiser: Optimizer, history: History) -> None:
    parts = {"model": model.state_dict(), "best": history.best} | optimiser.state_dict()["state"]
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().contiguous()
        for part, named in parts.items()
        for name, tensor in named.items()
    }
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"epochs": json.dumps(history.epochs)})
    partial.replace(path)


def load(path: Path, model: nn.Module, optimiser: Optimizer) -> History:
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    try:
        with safe_open(path, "pt") as file:
            epochs = json.loads(file.metadata()["epochs"])
            for key in file.keys():  # noqa: SIM118
                part, name = key.split("/", 1)
                parts[part][name] = file.get_tensor(key)
    except SafetensorError as error:
        raise TrainingError(f"The checkpoint {path} is damaged: {error}") from error
    model.load_state_dict(parts["model"])
    # Fused optimisers need each moment laid out in memory as its parameter is.
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    state = {
        int(index): {
            name: weights[int(index)].detach().clone().copy_(value) if value.ndim else value
            for name, value in moments.items()
        }
        for index, moments in parts.items()
        if index.isdigit()
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return History(epochs, parts["best"])

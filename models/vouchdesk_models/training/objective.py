"""The training loss: labels for stills and runs and, if there is one, a teacher's view."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vouchdesk_models.media.source import RUN_FRAMES
from vouchdesk_models.training.batches import Batch
from vouchdesk_models.training.network import FaceNetwork

_LABEL_NOISE = 0.002
_TEMPERATURE = 2.0


class Objective(nn.Module):
    """Everything that is trained. The teacher is frozen, and stays out of checkpoints."""

    def __init__(self, network: FaceNetwork, teacher: FaceNetwork | None = None) -> None:
        super().__init__()
        self.network = network
        self.teachers = [teacher.eval()] if teacher else []
        self.translators = nn.ModuleList(
            nn.Conv2d(network.trunk.width, t.trunk.width, 1) for t in self.teachers
        )

    def forward(self, batch: Batch, run_length: int) -> Tensor:
        logits, maps, encoded = self.network(batch.crops)
        loss = _paired(logits.float())
        for teacher, translate in zip(self.teachers, self.translators, strict=True):
            with torch.no_grad():
                taught, _, seen = teacher(batch.crops)
            loss = (loss + _imitation(logits.float(), taught.float())) / 2
            seen = functional.adaptive_avg_pool2d(seen.float(), encoded.shape[2:])
            loss = loss + 1 - functional.cosine_similarity(translate(encoded).float(), seen).mean()
        if batch.runs:

            def as_runs(frames: Tensor) -> Tensor:
                halves = [half[: batch.runs * RUN_FRAMES] for half in frames.chunk(2)]
                runs = torch.cat(halves).reshape(-1, RUN_FRAMES, *frames.shape[1:])
                return runs[:, :run_length].float()

            with torch.autocast(logits.device.type, enabled=False):
                verdicts, _ = self.network.tail.judge_runs(as_runs(logits), as_runs(maps))
            loss = loss + _paired(verdicts) * batch.runs * RUN_FRAMES / len(logits)
        return loss


def _paired(logits: Tensor) -> Tensor:
    """Each logit against its label, and each fake against its own genuine partner.

    The second term cancels the person and the light, which hide the traces early in training.
    """
    real, fake = logits.chunk(2)
    margins = torch.cat([-real, fake, fake - real, fake - real])
    sure = torch.full_like(margins, 1 - _LABEL_NOISE)
    return 2 * functional.binary_cross_entropy_with_logits(margins, sure)


def _imitation(logits: Tensor, taught: Tensor) -> Tensor:
    softened = torch.sigmoid(taught / _TEMPERATURE)
    gap = functional.binary_cross_entropy_with_logits(logits / _TEMPERATURE, softened)
    return _TEMPERATURE**2 * gap

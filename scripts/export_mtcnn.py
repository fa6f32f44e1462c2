"""Export facenet-pytorch's three MTCNN networks to ONNX, with their licence.

Needs torch, torchvision, onnx and `pip install --no-deps facenet-pytorch==2.6.0`.
"""

import os
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path

import torch
from facenet_pytorch.models.mtcnn import ONet, PNet, RNet

# The weights inside facenet-pytorch are in a format that torch reads only in this way.
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
TARGET = Path(__file__).parents[1] / "models" / "vouchdesk_models" / "weights" / "mtcnn"


class Leak(torch.nn.Module):
    """PReLU in two passes, since ONNX Runtime's own takes longer than the convolutions."""

    def __init__(self, before: torch.nn.Module, slopes: torch.Tensor) -> None:
        """The layer before takes over multiplying by the slopes."""
        super().__init__()
        self.slopes = slopes.detach()
        for weights in before.parameters():
            weights.data.transpose(0, -1).mul_(self.slopes)

    def forward(self, sloped: torch.Tensor) -> torch.Tensor:
        slopes = self.slopes[:, None, None] if sloped.ndim == 4 else self.slopes
        return sloped + (sloped * (1 / slopes)).relu() * (1 - slopes)


class FaceChance(torch.nn.Module):
    """The second half of a softmax over two channels, which is all that is read."""

    def forward(self, logits: torch.Tensor) -> torch.Tensor:
        return (logits[:, 1] - logits[:, 0]).sigmoid()


class FromPixels(torch.nn.Module):
    """Takes 8-bit RGB as decoded, so that callers need no normalising code."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network
        for (_, before), (name, layer) in pairwise(list(network.named_children())):
            if isinstance(layer, torch.nn.PReLU):
                setattr(network, name, Leak(before, layer.weight))
            elif isinstance(layer, torch.nn.Softmax):
                setattr(network, name, FaceChance())

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.network((pixels.permute(0, 3, 1, 2).float() - 127.5) / 128)


def main() -> None:
    for name, network, side, outputs, free_axes in (
        ("pnet", PNet(), 12, ["offsets", "confidence"], {1: "height", 2: "width"}),
        ("rnet", RNet(), 24, ["offsets", "confidence"], {0: "batch"}),
        ("onet", ONet(), 48, ["offsets", "landmarks", "confidence"], {0: "batch"}),
    ):
        torch.onnx.export(
            FromPixels(network).eval(),
            (torch.zeros(1, side, side, 3, dtype=torch.uint8),),
            TARGET / f"{name}.onnx",
            input_names=["pixels"],
            output_names=outputs,
            dynamic_axes={"pixels": free_axes},
            opset_version=17,
            dynamo=False,
        )
    licence = distribution("facenet-pytorch").read_text("LICENSE.md")
    assert licence, "the facenet-pytorch wheel carries no LICENSE.md"
    (TARGET / "LICENSE").write_text(licence, encoding="utf-8")


if __name__ == "__main__":
    main()

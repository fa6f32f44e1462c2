"""From torch to a pack's ONNX files and back."""

import io
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from vouchdesk_models.checks.faces import Answers, FaceModel, OnnxFaceModel
from vouchdesk_models.errors import PackError
from vouchdesk_models.media.source import RUN_FRAMES, Pixels
from vouchdesk_models.pack import FACE_TAIL, FACE_TRUNK, FaceSection, Pack
from vouchdesk_models.runtime import Floats
from vouchdesk_models.training.adapter import Adapter
from vouchdesk_models.training.backbones import Backbone
from vouchdesk_models.training.network import ADAPTER_CHANNELS, FaceNetwork, Tail
from vouchdesk_models.training.weights import read_weights

_TAIL_OUTPUTS = ["frame_logits", "run_logit", "attention", "feature_map", "kinds"]


def to_onnx(network: FaceNetwork) -> dict[str, bytes]:
    network.cpu().eval()
    size = network.backbone.crop_size
    crop = torch.zeros(1, size, size, 3, dtype=torch.uint8)
    with torch.no_grad():
        features = network.trunk(crop).repeat(RUN_FRAMES, 1, 1, 1)
    per_frame = {
        name: {0: "frames"} for name in ("features", "frame_logits", "attention", "feature_map")
    }
    return {
        FACE_TRUNK: export(network.trunk, crop, "crop", ["features"], {}),
        FACE_TAIL: export(network.tail, features, "features", _TAIL_OUTPUTS, per_frame),
    }


def export(
    part: nn.Module,
    example: Tensor,
    name: str,
    outputs: list[str],
    axes: dict[str, dict[int, str]],
    fold: bool = False,
) -> bytes:
    part.cpu().eval().to(memory_format=torch.contiguous_format)
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            part,
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=[name],
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            # Unfolded tensors keep their torch names. ONNX Runtime folds them as it loads.
            do_constant_folding=fold,
            dynamo=False,
        )
    return buffer.getvalue()


def in_eight_bits(model: bytes, operators: tuple[str, ...] = ("MatMul",)) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model)
        # Seven bits cannot overflow on a CPU that lacks VNNI, so all CPUs give the same answer.
        logging.disable(logging.WARNING)  # it advises a step that would rename the weights
        try:
            quantize_dynamic(path, path, list(operators), per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
        return path.read_bytes()


def from_pack(pack: Pack) -> FaceNetwork:
    network = load_network(pack.manifest.face, pack.read(FACE_TRUNK), pack.read(FACE_TAIL))
    _require_same_answers(network, pack)
    return network


def load_network(face: FaceSection, trunk: bytes, tail: bytes) -> FaceNetwork:
    network = FaceNetwork(Backbone(face.backbone, face.crop_size, face.backbone_config), False)
    if (early := read_weights(trunk).get("early.weight")) is not None:
        network.trunk.early = nn.Linear(early.shape[1], early.shape[0])
    load_into(network.trunk, trunk)
    network.tail = load_tail(tail)
    return network.eval()


def load_tail(model: bytes) -> Tail:
    tail = Tail()
    if "adapter.centre" in read_weights(model):
        tail.adapter = Adapter(ADAPTER_CHANNELS)
    load_into(tail, model)
    return tail.eval()


def load_into(part: nn.Module, model: bytes) -> None:
    tensors = {name: torch.tensor(weight) for name, weight in read_weights(model).items()}
    # Tensors that inference never reads, such as batch counters, are not in the file.
    part.load_state_dict(tensors, strict=False)


class TorchFaceModel(FaceModel):
    """Stands in for the served model, to compare the two."""

    def __init__(self, network: FaceNetwork) -> None:
        self._network = network.eval()

    @torch.no_grad()
    def features(self, crops: Pixels) -> Floats:
        features: Floats = self._network.trunk(torch.from_numpy(crops)).numpy()
        return features

    @torch.no_grad()
    def answers(self, features: Floats) -> Answers:
        frames, run, attention, _, kinds = self._network.tail(torch.from_numpy(features))
        return frames.numpy(), float(run), kinds.numpy(), attention.numpy()


def _require_same_answers(network: FaceNetwork, pack: Pack) -> None:
    """A tensor that failed to load would otherwise stay random, unnoticed."""
    size = network.backbone.crop_size
    waves = np.sin(np.arange(2 * size * size * 3) / 997).reshape(2, size, size, 3)
    crops = (128 + 64 * waves).astype(np.uint8)
    served, loaded = OnnxFaceModel(pack)(crops)[:2], TorchFaceModel(network)(crops)[:2]
    if not np.allclose(np.hstack(served), np.hstack(loaded), rtol=0.01, atol=0.01):
        raise PackError(f"The pack in {pack.folder} does not fit its backbone's present code.")

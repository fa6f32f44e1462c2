"""The one place that opens ONNX Runtime sessions."""

import logging
import sys
import threading
from contextlib import redirect_stdout
from functools import cache
from typing import Any, ClassVar
from weakref import WeakSet

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# TF32 would round enough to move a score, and cuDNN's default search takes seconds a shape.
_GPU = ("CUDAExecutionProvider", {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"})

log = logging.getLogger(__name__)


@cache
def offers_gpu() -> bool:
    return _GPU[0] in onnxruntime.get_available_providers()


@cache
def _find_cuda() -> None:
    """Among pip's packages too."""
    with redirect_stdout(sys.stderr):  # it prints what it misses, and stdout may be JSON
        onnxruntime.preload_dlls()


def _session(model: bytes, on_gpu: bool) -> Any:
    options = onnxruntime.SessionOptions()
    # Files run side by side, which costs less CPU than splitting these small networks.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    # The arena would keep the memory of the largest picture ever seen.
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    if on_gpu:
        _find_cuda()
    providers = [_GPU] * on_gpu + ["CPUExecutionProvider"]
    try:
        session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)
    except RuntimeError as error:
        if not on_gpu:
            raise
        log.warning("The GPU cannot be used, so the CPU is: %s", error)
        return _session(model, False)
    session._model_bytes = None  # a second copy of the weights, which only its fallback reads
    return session


class Network:
    """An ONNX model. Safe to call from several threads."""

    def __init__(self, model: bytes, gains_from_gpu: bool = False) -> None:
        """Small networks and 8-bit ones gain nothing."""
        self._session = _session(model, gains_from_gpu and offers_gpu())
        self._input = self._session.get_inputs()[0].name
        self.input_shape: list[Any] = self._session.get_inputs()[0].shape
        self.outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, batch: NDArray[Any], *outputs: str) -> list[Floats]:
        return self.run({self._input: batch}, *outputs)

    def run(self, inputs: dict[str, NDArray[Any]], *outputs: str) -> list[Floats]:
        results: list[Floats] = self._session.run(list(outputs) or None, inputs)
        return results


class OnDemand:
    """So that a photo does not wait for the models that it has no use for."""

    _all: ClassVar[WeakSet[OnDemand]] = WeakSet()

    def __init__(self, model: bytes) -> None:
        self._model: bytes | Network = model
        self._loading = threading.Lock()
        self._all.add(self)

    def __call__(self) -> Network:
        with self._loading:
            if isinstance(self._model, bytes):
                self._model = Network(self._model)
            return self._model

    @classmethod
    def load_all(cls) -> None:
        for each in cls._all:
            each()

"""What Vouchdesk is timed against. Needs torchvision and facenet-pytorch; see docs/speed.md."""

import os
from pathlib import Path

import av
import cv2
import numpy as np
import torch
import torchvision
from facenet_pytorch import MTCNN
from PIL import Image

# The weights inside facenet-pytorch are in a format that torch reads only in this way.
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
REFERENCE_FRAMES = 32


class Reference:
    """MTCNN on 32 frames, then ResNet-50 and an LSTM. It is only timed, so it is untrained."""

    def __init__(self) -> None:
        torch.set_num_threads(1)
        self._faces = MTCNN(image_size=224)
        self._cnn = torchvision.models.resnet50().eval()
        self._cnn.fc = torch.nn.Identity()
        self._lstm = torch.nn.LSTM(2048, 256).eval()

    @torch.no_grad()
    def __call__(self, path: Path, video: bool) -> None:
        frames = self._frames(path) if video else [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)]
        crops = [crop for frame in frames if (crop := self._faces(frame)) is not None]
        if crops:
            self._lstm(self._cnn(torch.stack(crops)))

    @staticmethod
    def _frames(path: Path) -> list[np.ndarray]:
        """It reads on through a short clip and seeks in a long one, whichever is cheaper."""
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        wanted = set(np.linspace(0, count - 1, REFERENCE_FRAMES).round().astype(int))
        if count > 250 * REFERENCE_FRAMES:
            seeks = (capture.set(cv2.CAP_PROP_POS_FRAMES, int(index)) for index in sorted(wanted))
            return [cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB) for _ in seeks]
        return [
            cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
            for index in range(count)
            if capture.grab() and index in wanted
        ]


def decode_only(path: Path, video: bool) -> None:
    if not video:
        Image.open(path).load()
        return
    with av.open(path) as container:
        for stream in container.streams.video:
            stream.cctx.thread_count = 1
        for _ in container.decode(*container.streams.video, *container.streams.audio):
            pass

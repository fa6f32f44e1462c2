"""CPU time per file against the usual pipeline and against decoding alone, on one thread.

Usage: speed.py FILE...    Needs torchvision and facenet-pytorch; see docs/speed.md.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np
import torch
import torchvision
from facenet_pytorch import MTCNN
from PIL import Image

from vouchdesk import CheckResult
from vouchdesk_server.service import Service
from vouchdesk_server.settings import load_settings

REFERENCE_FRAMES = 32


class Reference:
    """MTCNN on 32 frames, then ResNet-50 and an LSTM. It is only timed, so it is untrained."""

    def __init__(self) -> None:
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
        """Reading on is cheaper than seeking in clips this short, which favours the reference."""
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        wanted = set(np.linspace(0, count - 1, REFERENCE_FRAMES).round().astype(int))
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
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def main(paths: list[Path]) -> None:
    torch.set_num_threads(1)
    service, reference = Service(load_settings()), Reference()
    results: list[CheckResult] = []

    def check(path: Path) -> None:
        with path.open("rb") as file:
            results.append(service.check(file))

    check(paths[0])
    reference(paths[0], results[-1].media_type == "video")  # both warm up once
    print("file\tsize\tseconds\tframes\tdecode\tvouchdesk\treference\tratio")
    rows = []
    for path in paths:
        ours = cpu_seconds(check, path)
        seen, video = results[-1].coverage, results[-1].media_type == "video"
        floor, theirs = cpu_seconds(decode_only, path, video), cpu_seconds(reference, path, video)
        rows.append((floor, ours, theirs))
        facts = f"{seen.width}x{seen.height}\t{seen.duration or 0:.0f}\t{seen.frames_sampled}"
        print(f"{path.name}\t{facts}\t{floor:.3f}\t{ours:.3f}\t{theirs:.3f}\t{theirs / ours:.1f}")
    floor, ours, theirs = np.mean(rows, axis=0)
    print(f"mean\t\t\t\t{floor:.3f}\t{ours:.3f}\t{theirs:.3f}\t{theirs / ours:.1f}")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])

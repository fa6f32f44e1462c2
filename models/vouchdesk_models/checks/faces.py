"""Judge every face with the CNN-LSTM."""

from abc import ABC, abstractmethod

import numpy as np

from vouchdesk_models.calibration import FACES
from vouchdesk_models.checks.per_face import Judgement, PerFaceCheck
from vouchdesk_models.media.crop import Face, crop_run
from vouchdesk_models.media.source import Pixels
from vouchdesk_models.pack import FACE_TAIL, FACE_TRUNK, FaceSection, Pack
from vouchdesk_models.runtime import Floats, Network

Answers = tuple[Floats, float, Floats | None, Floats]
"""Each frame's logit, the LSTM's, the kinds', and the LSTM's attention to each frame."""

PLAINLY_GENUINE = -2
"""A run whose first frame has a lower logit is read no further, since the rest seldom differ."""


class FaceModel(ABC):
    @abstractmethod
    def features(self, crops: Pixels) -> Floats: ...

    @abstractmethod
    def answers(self, features: Floats) -> Answers: ...

    def __call__(self, crops: Pixels) -> Answers:
        """From the stacked crops of one run."""
        return self.answers(self.features(crops))


class OnnxFaceModel(FaceModel):
    def __init__(self, pack: Pack) -> None:
        self._trunk = Network(pack.read(FACE_TRUNK), gains_from_gpu=True)
        self._tail = Network(pack.read(FACE_TAIL))

    def features(self, crops: Pixels) -> Floats:
        # One crop at a time stays in the CPU's cache, and is faster than a batch.
        return np.concatenate([self._trunk(crop[None])[0] for crop in crops])

    def outputs(self, features: Floats) -> dict[str, Floats]:
        return dict(zip(self._tail.outputs, self._tail(features), strict=True))

    def answers(self, features: Floats) -> Answers:
        said = self.outputs(features)
        run_logit = float(said["run_logit"][0])
        return said["frame_logits"], run_logit, said.get("kinds"), said["attention"]


def check_with(model: FaceModel, settings: FaceSection) -> PerFaceCheck:
    def judge(frames: list[Pixels], faces: list[Face]) -> Judgement:
        first = model.features(crop_run(frames[:1], faces[:1], settings.crop_size))
        frame_logits, run_logit, kinds, attention = model.answers(first)
        if len(frames) > 1 and frame_logits[0] >= PLAINLY_GENUINE:
            rest = model.features(crop_run(frames[1:], faces[1:], settings.crop_size))
            frame_logits, run_logit, kinds, attention = model.answers(np.vstack([first, rest]))
        average = float(frame_logits.mean())
        logit = run_logit if len(frame_logits) > 1 else average
        return Judgement(logit, kinds, average, attention=attention)

    return PerFaceCheck(FACES, judge, settings.min_face_pixels)


def load(pack: Pack) -> PerFaceCheck:
    return check_with(OnnxFaceModel(pack), pack.manifest.face)

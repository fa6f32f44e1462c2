"""Keep what an explanation needs while a file is analysed, and then work it out."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from vouchdesk_models.analyser import Analysis
from vouchdesk_models.calibration import FACES, Calibration
from vouchdesk_models.checks.faces import OnnxFaceModel
from vouchdesk_models.checks.per_face import Box, Judgement
from vouchdesk_models.explain.heat import grad_cam, painted
from vouchdesk_models.explain.parts import PARTS, masks_of
from vouchdesk_models.explain.shapley import shapley, showing
from vouchdesk_models.media.crop import Coordinates, crop_face, window
from vouchdesk_models.media.source import Pixels, Pulse, whole_second
from vouchdesk_models.media.tracks import Moment, Sighting
from vouchdesk_models.pack import FACE_TAIL, Pack
from vouchdesk_models.runtime import Floats

MOST_FACES = 8
_MOST_KEPT = 200


@dataclass(frozen=True)
class Peak:
    """A person's most suspect run, by the frame of it that the LSTM heeded most."""

    logit: float
    blurred: bool
    second: float
    box: Box
    crop: Pixels
    landmarks: Coordinates
    """In the crop's pixels."""


@dataclass(frozen=True)
class ExplainedFace:
    """Heat and SHAP values are in calibrated log-odds."""

    region: int
    peak: Peak
    heat: Floats
    heat_map: Pixels
    base: float
    parts: dict[str, float]


class Notes:
    """One file's. Its `hear` listens to the face check."""

    def __init__(self, crop_size: int) -> None:
        self._side = crop_size
        self.peaks: dict[int, Peak] = {}
        self.attention: dict[tuple[int, int], tuple[float, list[float]]] = {}
        """The logit and attention of the most suspect run, by second and region."""

    def hear(self, moment: Moment, seen: Sighting, judgement: Judgement, blurred: bool) -> None:
        assert judgement.attention is not None, "the face check gives it"
        region, logit, second = seen.track + 1, judgement.logit, moment.run.second
        key, heeded = (whole_second(second), region), (logit, judgement.attention.tolist())
        self.attention[key] = max(heeded, self.attention.get(key, heeded))
        best = self.peaks.get(region)
        if best and (not blurred, logit) <= (not best.blurred, best.logit):  # blur looks fake
            return
        at = int(judgement.attention.argmax())
        frame, face = moment.run.frames[at], seen.faces[at]
        left, top, side = window(frame, *face.square)
        landmarks = (face.landmarks - [left, top]) * self._side / side
        crop = crop_face(frame, face, self._side)
        self.peaks[region] = Peak(logit, blurred, second, (left, top, side, side), crop, landmarks)
        if len(self.peaks) > _MOST_KEPT:
            del self.peaks[min(self.peaks, key=lambda each: self.peaks[each].logit)]


class Explainer:
    """Safe to share between threads."""

    def __init__(self, pack: Pack) -> None:
        self._model, self._side = OnnxFaceModel(pack), pack.manifest.face.crop_size
        from vouchdesk_models.training.weights import read_weights  # a plain check needs no onnx

        self._head = read_weights(pack.read(FACE_TAIL))["frame_head.weight"][0]

    def begin(self) -> Notes:
        return Notes(self._side)

    def faces(self, notes: Notes, analysis: Analysis, pulse: Pulse) -> list[ExplainedFace]:
        """The most suspect, by whichever check, come first."""
        concern: dict[int, float] = defaultdict(float)
        for region in (each for finding in analysis.counted for each in finding.regions):
            concern[region.id] = max(concern[region.id], region.score or 0)
        chosen = sorted(notes.peaks, key=lambda region: -concern[region])[:MOST_FACES]
        curve = analysis.finding(FACES).calibration
        return [self._face(region, notes.peaks[region], curve, pulse) for region in chosen]

    def log_odds(self, crop: Pixels, curve: Calibration) -> float:
        return curve.slope * float(self._model(crop[None])[0][0]) + curve.intercept

    def _face(self, region: int, peak: Peak, curve: Calibration, pulse: Pulse) -> ExplainedFace:
        pulse(1)
        crop, masks = peak.crop, masks_of(peak.landmarks, self._side)
        feature_map = self._model.outputs(self._model.features(crop[None]))["feature_map"][0]
        heat = np.float32(curve.slope) * grad_cam(feature_map, self._head)
        base, shares = shapley(
            lambda shown: self.log_odds(showing(crop, masks, shown), curve), len(PARTS)
        )
        full_from = max(curve.slope * curve.logit_of(min(curve.threshold, 0.99)), 1)
        parts = dict(zip(PARTS, shares, strict=True))
        return ExplainedFace(region, peak, heat, painted(crop, heat, full_from), base, parts)

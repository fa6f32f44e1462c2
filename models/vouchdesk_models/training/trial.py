"""Put files through the served pipeline once, and then judge them under any tuned tail."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from vouchdesk_models.analyser import Analyser
from vouchdesk_models.calibration import FACES, Level
from vouchdesk_models.checks import load_checks
from vouchdesk_models.checks.per_face import FaceExamination, Judgement, PerFaceCheck
from vouchdesk_models.fusion import part_of
from vouchdesk_models.media.crop import Face, crop_run
from vouchdesk_models.media.source import Pixels
from vouchdesk_models.training.dataset import Item
from vouchdesk_models.training.network import Tail
from vouchdesk_models.training.scoring import Scored, examine_files, weigh
from vouchdesk_models.training.tuning import Tunable, served_logits


class Trial:
    def __init__(self, model: Tunable, items: list[Item], title: str) -> None:
        face = model.pack.manifest.face

        def summarise(frames: list[Pixels], faces: list[Face]) -> Judgement:
            return Judgement(0, summary=model.summarise(crop_run(frames, faces, face.crop_size)))

        others = [
            check
            for check in load_checks(model.pack)
            if check.name != FACES and part_of(check.name) == "picture"
        ]
        analyser = Analyser([PerFaceCheck(FACES, summarise, face.min_face_pixels), *others], {})
        self._evidence, self.unreadable = examine_files(analyser, items, title)

    def under(self, tail: Tail, levels: Mapping[str, Level]) -> list[Scored]:
        """Of the files that have a face to judge, since no other can tell two tails apart."""
        judged = {}
        for item, seen in self._evidence.items():
            faces = seen.examinations.get(FACES)
            if isinstance(faces, FaceExamination) and faces.ran:
                anew = {FACES: faces.rejudged(partial(_judge, tail))}
                judged[item] = replace(seen, examinations=seen.examinations | anew)
        return weigh(judged, levels)


def _judge(tail: Tail, earlier: Judgement) -> Judgement:
    assert earlier.summary is not None
    return Judgement(served_logits(tail, earlier.summary[None]).item())

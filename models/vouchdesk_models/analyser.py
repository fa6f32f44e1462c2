"""Run every check over one decode of a file."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import BinaryIO

import cv2

from vouchdesk_models.calibration import FACES, ErrorRate, Level, Quality
from vouchdesk_models.checks import load_checks
from vouchdesk_models.checks.base import Check, Examination, Finding, Manipulation
from vouchdesk_models.checks.per_face import Listener, PerFaceCheck
from vouchdesk_models.checks.quality import QualityMeter
from vouchdesk_models.fusion import Part, Share, curves_for, fuse, may_accuse, part_of
from vouchdesk_models.media.decode import open_media
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.media.mtcnn import FaceDetector
from vouchdesk_models.media.source import Coverage, MediaType, Pulse
from vouchdesk_models.media.text import read_text
from vouchdesk_models.media.tracks import Moment, moments
from vouchdesk_models.media.voice import VoiceDetector
from vouchdesk_models.pack import Pack

_NEEDED: dict[MediaType, Part] = {
    "image": "picture",
    "video": "picture",
    "audio": "sound",
    "text": "text",
}
_SOUNDS_SHARE = {"video": 0.15, "audio": 1}
"""Of the work."""


@dataclass(frozen=True)
class Analysis:
    media_type: MediaType
    coverage: Coverage
    findings: list[Finding]
    """The face check's comes first, unless the file is a text."""
    quality: Quality | None = None
    error_rate: ErrorRate | None = None
    """Of all checks together, on files of this type and quality."""

    def finding(self, name: str) -> Finding:
        return next(finding for finding in self.findings if finding.name == name)

    def under(self, level: Level) -> Analysis:
        """The same logits under another calibration. Regions and seconds keep their scores."""
        curves = level.for_file({each.name: each.logit is not None for each in self.findings})
        findings = [replace(each, calibration=curves[each.name]) for each in self.findings]
        return replace(self, findings=findings)

    def only(self, part: Part) -> Analysis:
        return replace(self, findings=[f for f in self.findings if part_of(f.name) == part])

    def counts(self, finding: Finding) -> bool:
        """Whether it may move the verdict."""
        accusing = may_accuse(part_of(finding.name), self.media_type)
        return accusing and not finding.calibration.advisory

    @cached_property
    def counted(self) -> list[Finding]:
        """The findings that may move a verdict, strongest first."""
        scored = [f for f in self.findings if f.score is not None and self.counts(f)]
        return sorted(scored, key=lambda finding: (not finding.flagged, -(finding.score or 0)))

    @cached_property
    def fused(self) -> tuple[float | None, list[Share]]:
        """With no finding that counts, the advisory ones give the score."""
        scored = [(part_of(f.name), f) for f in self.findings if f.score is not None]
        if self.counted:
            scored = [(part, f) for part, f in scored if not f.calibration.advisory]
        if not any(may_accuse(part, self.media_type) for part, _ in scored):
            return None, []
        rising = sorted((finding.score or 0, part) for part, finding in scored)
        return fuse({part: score for score, part in rising}, self.media_type)

    @property
    def score(self) -> float | None:
        return self.fused[0]

    @property
    def flagged(self) -> bool:
        return any(finding.flagged for finding in self.counted)

    @property
    def doubtful(self) -> bool:
        return any(finding.doubtful for finding in self.counted)

    @property
    def needed(self) -> Part:
        """The part without which such a file cannot be cleared."""
        return _NEEDED[self.media_type]

    @property
    def unjudged(self) -> bool:
        """A voice says nothing of the picture, nor a scene of the people in it."""
        own = self.only(self.needed)
        return not own.counted or bool(
            own.findings[0].regions and own.findings[0] not in own.counted
        )

    @property
    def inconclusive(self) -> bool:
        """As far as the detectors go. The verdict weighs signatures too."""
        return not self.flagged and bool(self.doubtful or self.unjudged or self.coverage.gaps)

    @property
    def manipulation(self) -> Manipulation | None:
        """Named only when there is a suspicion to explain, and the checks that raise it agree."""
        flagged = [finding for finding in self.counted if finding.flagged]
        suspicious = flagged or [finding for finding in self.counted if finding.doubtful]
        kinds = {finding.manipulation for finding in suspicious if finding.manipulation}
        return kinds.pop() if len(kinds) == 1 else None


@dataclass(frozen=True)
class Evidence:
    """What the checks saw, before any calibration."""

    media_type: MediaType
    coverage: Coverage
    quality: Quality | None
    examinations: dict[str, Examination]

    def weigh(self, levels: Mapping[str, Level]) -> Analysis:
        ran = {name: each.ran for name, each in self.examinations.items()}
        curves, level = curves_for(levels, self.media_type, self.quality, ran)
        findings = [each.conclude(curves[name]) for name, each in self.examinations.items()]
        return Analysis(self.media_type, self.coverage, findings, self.quality, level.error_rate)


class Analyser:
    """Safe to share between threads. Each file takes one core."""

    def __init__(
        self, checks: list[Check], levels: Mapping[str, Level], limits: Limits | None = None
    ) -> None:
        cv2.setNumThreads(1)
        self.checks, self.levels = checks, levels
        self._limits = limits or Limits()
        self.detector, self._voice = FaceDetector(), VoiceDetector()

    @classmethod
    def from_pack(cls, pack: Pack, limits: Limits | None = None) -> Analyser:
        return cls(load_checks(pack), pack.manifest.levels, limits)

    def heard_by(self, listener: Listener) -> Analyser:
        """The same models, which pass on each judgement of the face check."""
        other = copy(self)
        other.checks = [
            replace(check, listener=listener)
            if isinstance(check, PerFaceCheck) and check.name == FACES
            else check
            for check in self.checks
        ]
        return other

    def analyse(
        self,
        file: BinaryIO,
        pulse: Pulse = lambda _: None,
        onlookers: Sequence[Callable[[Moment], None]] = (),
        caption: str | None = None,
    ) -> Analysis:
        """`onlookers` share the decode with the checks."""
        return self.examine(file, pulse, onlookers, caption).weigh(self.levels)

    def examine(
        self,
        file: BinaryIO,
        pulse: Pulse = lambda _: None,
        onlookers: Sequence[Callable[[Moment], None]] = (),
        caption: str | None = None,
    ) -> Evidence:
        meter = QualityMeter()
        with open_media(file, self._limits) as source:
            examinations = self._begin(source.media_type, caption)
            each = list(examinations.values())
            listening = any(part_of(name) in ("sound", "sync") for name in examinations)
            share = _SOUNDS_SHARE[source.media_type] if listening and source.has_sound else 0

            def seen(done: float) -> None:
                pulse(share + done * (1 - share))

            for sound in (
                self._voice.listen(source, lambda done: pulse(done * share)) if share else ()
            ):
                for examination in each:
                    examination.hear(sound)
            observers = [meter.observe, *(e.observe for e in each), *onlookers]
            for moment in moments(source, self.detector, self._limits, seen, True, each):
                for observe in observers:
                    observe(moment)
                del moment  # before the next is decoded
        for examination in each:
            examination.finish()
        return Evidence(source.media_type, source.coverage, meter.quality(), examinations)

    def examine_text(self, file: BinaryIO) -> Evidence:
        return Evidence(
            "text", Coverage(), None, self._begin("text", read_text(file, self._limits))
        )

    def _begin(self, media_type: MediaType, text: str | None) -> dict[str, Examination]:
        parts = {"text": [], "image": ["picture"]}.get(media_type, ["picture", "sound", "sync"])
        parts += ["text"] * (text is not None)
        begun = {c.name: c.begin(media_type) for c in self.checks if part_of(c.name) in parts}
        for examination in begun.values() if text is not None else ():
            examination.read(text or "")
        return begun

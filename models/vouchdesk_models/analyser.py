"""Run every check over one decode of a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import cv2

from vouchdesk_models.checks.base import Check, Finding
from vouchdesk_models.media.decode import open_media
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.media.mtcnn import FaceDetector
from vouchdesk_models.media.source import Coverage, MediaType, Pulse
from vouchdesk_models.media.tracks import Moment, moments


@dataclass(frozen=True)
class Analysis:
    media_type: MediaType
    coverage: Coverage
    findings: list[Finding]


class Analyser:
    """Safe to share between threads. Each file takes one core."""

    def __init__(self, checks: list[Check], limits: Limits | None = None) -> None:
        cv2.setNumThreads(1)
        self._checks = checks
        self._limits = limits or Limits()
        self._detector = FaceDetector()

    def analyse(
        self,
        file: BinaryIO,
        pulse: Pulse = lambda _: None,
        onlookers: Sequence[Callable[[Moment], None]] = (),
    ) -> Analysis:
        """`onlookers` share the decode with the checks."""
        with open_media(file, self._limits) as source:
            examinations = [check.begin(source.media_type) for check in self._checks]
            for moment in moments(source, self._detector, self._limits, pulse, sparing=True):
                for observe in (*(e.observe for e in examinations), *onlookers):
                    observe(moment)
        findings = [examination.conclude() for examination in examinations]
        return Analysis(source.media_type, source.coverage, findings)

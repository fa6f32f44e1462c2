"""What a check is, and what it reports."""

from dataclasses import dataclass, field
from typing import Protocol

from vouchdesk_models.media.source import MediaType
from vouchdesk_models.media.tracks import Moment
from vouchdesk_models.pack import Calibration


@dataclass(frozen=True)
class Region:
    """A face in a picture, or one person through one shot of a clip."""

    id: int
    box: tuple[int, int, int, int]
    """Left, top, width and height as displayed, at `second`."""
    score: float | None
    """None if the face is too small to judge."""
    second: float
    start: float
    end: float


@dataclass(frozen=True)
class Second:
    second: int
    score: float
    region: int
    """The id of the region that scored highest in this second."""


@dataclass(frozen=True)
class Finding:
    name: str
    calibration: Calibration
    logit: float | None = None
    """The evidence in the whole file, before calibration. None if the check was skipped."""
    skipped: str | None = None
    regions: list[Region] = field(default_factory=list)
    seconds: list[Second] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    baselines: dict[str, float] = field(default_factory=dict)
    """Logits from simpler methods, which evaluation reports beside the check's own."""

    @property
    def score(self) -> float | None:
        return None if self.logit is None else self.calibration.probability(self.logit)


class Examination(Protocol):
    """One check's work on one file. Every check sees the same single decode."""

    def observe(self, moment: Moment) -> None: ...

    def conclude(self) -> Finding: ...


class Check(Protocol):
    """Holds the models, and is shared between threads."""

    def begin(self, media_type: MediaType) -> Examination: ...

"""Results as plain, frozen values. Each mirrors the message of its name in the schema."""

from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any


class Verdict(StrEnum):
    LIKELY_FAKE = auto()
    INCONCLUSIVE = auto()
    NO_EVIDENCE = auto()


class MediaType(StrEnum):
    IMAGE = auto()
    VIDEO = auto()
    AUDIO = auto()
    TEXT = auto()


class Stage(StrEnum):
    UPLOADING = auto()
    QUEUED = auto()
    ANALYSING = auto()


@dataclass(frozen=True)
class Progress:
    stage: Stage
    fraction: float


@dataclass(frozen=True)
class Box:
    """In pixels, as the file is displayed."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Region:
    """A face in a picture, or one person through one shot of a clip."""

    id: int
    box: Box
    score: float | None
    """None when the face is too small to judge."""
    second: float
    """The most suspect moment, to which `box` refers."""
    start: float
    end: float


@dataclass(frozen=True)
class Second:
    second: int
    score: float
    region: int


@dataclass(frozen=True)
class ErrorRate:
    """Measured at the threshold, on files of this media type that were not trained on."""

    false_alarm_rate: float
    genuine_files: int
    miss_rate: float | None
    fake_files: int


@dataclass(frozen=True)
class Check:
    name: str
    score: float | None
    threshold: float
    advisory: bool
    skipped: str | None
    error_rate: ErrorRate | None
    regions: list[Region]
    seconds: list[Second]


@dataclass(frozen=True)
class Coverage:
    width: int
    height: int
    duration: float | None
    seconds_decoded: float | None
    frames_sampled: int
    gaps: list[str]


@dataclass(frozen=True)
class Model:
    version: str
    sha256: str


@dataclass(frozen=True)
class CheckResult:
    file: str | None
    sha256: str
    media_type: MediaType
    verdict: Verdict
    score: float | None
    """Calibrated probability of manipulation. None when no check could run."""
    summary: str
    reasons: list[str]
    checks: list[Check]
    coverage: Coverage
    model: Model

    def to_dict(self) -> dict[str, Any]:
        """What `vouchdesk check --json` prints."""
        return asdict(self)

"""What the questions are asked of, and what each gives."""

from dataclasses import dataclass, field
from datetime import date

GENUINE = "genuine"
FEWEST_FAKES = 30
LETTER = r"[^\s!-,./:-@\[-`{-\xbf\u060c\u061b\u061f\u06d4\u0964\u0965\u2010-\u205e\u3001-\u303f]"
"""Of a word or tag. `\\w` would leave out the vowel signs of Hindi or Thai."""


@dataclass(frozen=True)
class Case:
    """One file. What is not known of it is None."""

    day: date | None = None
    detected: bool | None = None
    """Of a confirmed fake."""
    correct: bool | None = None
    score: float | None = None
    resolution: float | None = None
    face_size: float | None = None
    compression: str | float | None = None
    media_type: str | None = None
    generator: str | None = None
    tags: list[str] = field(default_factory=list)
    caption: str = ""


@dataclass(frozen=True)
class Answer:
    summary: list[str]
    """Plain sentences."""
    enough_data: bool
    """If not, the summary says how much is needed, and there is no figure."""

"""What every decoder gives: short runs of adjacent frames, as they would be displayed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""Height by width by 3, upright, square pixels, 8-bit sRGB."""

MediaType = Literal["image", "video", "audio", "text"]

Pulse = Callable[[float], None]
"""Called often with the share of the file that is done. It raises to stop the work."""

Frame = tuple[float, Callable[[], Pixels]]
"""A frame's second, and a way to get its pixels that works until the next frame is taken."""


class Glimpse(NamedTuple):
    """A frame of which only small grey patches are wanted, so that it need not be converted."""

    second: float
    shot: int
    patch: Callable[[float, float, float, int], Pixels]
    """From a square's centre and side as displayed, and the size to scale it to."""


class Watch(Protocol):
    """Wants a clip's every frame at times, where runs give a few a second."""

    def is_watching(self, second: float) -> bool:
        return False

    def watch(self, glimpse: Glimpse) -> None:
        return


RUN_FRAMES = 4
MIN_RUNS = 8
MAX_RUN_SPACING = 1.0


def run_spacing(duration: float) -> float:
    """Seconds between runs: one a second, and closer in clips too short for MIN_RUNS."""
    return min(MAX_RUN_SPACING, max(duration, 0.1) / MIN_RUNS)


def sparing_run_length(duration: float) -> int:
    """Adjacent frames repeat each other, so a clip with many runs needs fewer in each."""
    runs = max(MIN_RUNS, math.ceil(duration / MAX_RUN_SPACING))
    return max(2, math.ceil(MIN_RUNS * RUN_FRAMES / runs))


def whole_second(second: float) -> int:
    """A timestamp may fall a hair short of its second."""
    return int(second + 1e-6)


@dataclass(frozen=True)
class Run:
    frames: list[Pixels]
    second: float = 0.0
    shot: int = 0


@dataclass
class Coverage:
    """How much of the file was seen. Complete once its runs are exhausted."""

    width: int = 0
    height: int = 0
    duration: float | None = None
    seconds_decoded: float | None = None
    frames_sampled: int = 0
    gaps: list[str] = field(default_factory=list)
    """A sentence for each part of the file that could not be seen."""

    def cut_short(self, decoded: float) -> str:
        return (
            f"The file is cut short: only the first {decoded:.1f} s "
            f"of {self.duration:.1f} s could be checked."
        )

    def count(self, run: Run) -> Run:
        self.height, self.width = run.frames[0].shape[:2]
        self.frames_sampled += len(run.frames)
        return run


class Source(ABC):
    """An open media file."""

    media_type: MediaType
    mime: str
    coverage: Coverage
    has_sound = False

    @abstractmethod
    def runs(
        self, pulse: Pulse, sparing: bool = False, watches: Sequence[Watch] = ()
    ) -> Iterator[Run]:
        """Decode once, holding one run at a time. `sparing` shortens the runs of long clips."""

    def frames(self, pulse: Pulse) -> Iterator[Frame]:
        """Every frame of moving pictures, in place of `runs`."""
        return iter(())

    def sound(self, rate: int, pulse: Pulse, timed: bool = True) -> Iterator[NDArray[np.float32]]:
        """As one channel. If `timed`, silence fills its gaps, so that it keeps to the picture."""
        return iter(())

    @abstractmethod
    def close(self) -> None: ...

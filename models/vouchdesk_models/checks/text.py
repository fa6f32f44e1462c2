"""Judge whether a language model wrote a caption or a post."""

import math
import re
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from vouchdesk_models import pack
from vouchdesk_models.calibration import TEXT, Calibration
from vouchdesk_models.checks.base import Examination, Finding
from vouchdesk_models.media.source import MediaType
from vouchdesk_models.media.text import normalised
from vouchdesk_models.runtime import OnDemand

if TYPE_CHECKING:
    from tokenizers import Tokenizer

FEWEST_WORDS = 5
WINDOW_TOKENS = 128
_MOST_WINDOWS = 24
_WORD = re.compile(r"[^\W\d_]\S*")


def tokenizer_from(description: bytes) -> Tokenizer:
    from tokenizers import Tokenizer

    return Tokenizer.from_buffer(description)


def why_unfit(text: str) -> str | None:
    """Of a normalised text."""
    import pycld2

    words = [word for word in _WORD.findall(text) if word != "http"]
    _, _, languages = pycld2.detect(" ".join(words), isPlainText=True, bestEffort=True)
    name, code, *_ = languages[0]
    if code not in ("en", "un", "sco") and (len(words) >= FEWEST_WORDS or not text.isascii()):
        return f"Only English is supported, and this seems to be {name.replace('_', ' ').title()}."
    if len(words) < FEWEST_WORDS:
        return f"The text is too short to judge (under {FEWEST_WORDS} words)."
    return None


class TextCheck:
    name = TEXT

    def __init__(self, model: bytes, tokens: bytes) -> None:
        self._network, self._tokens = OnDemand(model), tokens

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return tokenizer_from(self._tokens)

    def logit(self, text: str) -> float:
        """A long text is judged by evenly spaced windows."""
        tokenizer, network = self._tokenizer, self._network()
        tokens = np.array(tokenizer.encode(text).ids, np.int64)
        windows = np.array_split(tokens, math.ceil(len(tokens) / WINDOW_TOKENS))
        chosen = windows[:: math.ceil(len(windows) / _MOST_WINDOWS)]
        return fmean(network(window[None])[0].item() for window in chosen)

    def begin(self, media_type: MediaType) -> _Examination:
        return _Examination(self)


def load(source: pack.Pack) -> TextCheck | None:
    if pack.TEXT not in source:
        return None
    return TextCheck(source.read(pack.TEXT), source.read(pack.TEXT_TOKENS))


class _Examination(Examination):
    def __init__(self, check: TextCheck) -> None:
        self._check = check
        self._logit: float | None = None
        self._why_skipped: str | None = "There is no text."

    def read(self, text: str) -> None:
        text = normalised(text)
        self._why_skipped = why_unfit(text)
        if not self._why_skipped:
            self._logit = self._check.logit(text)

    @property
    def ran(self) -> bool:
        return self._logit is not None

    def conclude(self, calibration: Calibration) -> Finding:
        return Finding(
            TEXT, calibration, self._logit, self._why_skipped, manipulation="machine_text"
        )

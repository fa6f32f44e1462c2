"""Hold a caption's date and credit against what a file's record and credentials say. No I/O."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from vouchdesk.results import Credentials, CredentialState, Provenance, Status
from vouchdesk_models.media.text import normalised
from vouchdesk_server.folding import folded

_NAMES = "january february march april may june july august september october november december"
_MONTHS = [name[:3] for name in _NAMES.split()]
_MONTH = "|".join([*_NAMES.split(), *_MONTHS, "sept"])
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_DATES = [
    re.compile(rf"\b{pattern}\b", re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_DAY}(?: of)? (?P<month>{_MONTH})\.?,? {_YEAR}",
        rf"(?P<month>{_MONTH})\.? {_DAY},? {_YEAR}",
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"(?P<day>\d\d?)[./](?P<month>\d\d?)[./]{_YEAR}",
        rf"(?P<month>{_MONTH})\.?,? {_YEAR}",
        rf"(?:pictured|taken|seen|photographed|filmed|recorded|shot) in {_YEAR}",
    )
]
_FROM_DAY = re.compile(rf"\b\d\d? ?(?:-|to|and) ?\d\d? (?=(?:{_MONTH})\b)", re.IGNORECASE)
"""A range of days is read as its month."""
# After these, a date belongs to some other event than the one that is shown.
_ELSEWHEN = re.compile(
    r"\b(ahead of|before|after|since|until|due|will|expected|planned|scheduled|who|which|born|"
    r"died|anniversary|memorial|commemorat\w+|marking|victims|next|upcoming|go(?:es)? on|"
    rf"for(?= (?:the|an?|\d\w*|{_MONTH})\b))\b",
    re.IGNORECASE,
)
_FROM_THE_ARCHIVE = re.compile(r"\b(file (photo|picture|image|footage)|archive|undated)\b", re.I)
_SENTENCE_END = re.compile(r"(?<=[a-z\d]{5})[.!?] ")
_MADE = "photo|photograph|photos|picture|image|video|footage|audio|credit"
_NAME = r"(?P<name>[^\s(),;|a-z][^\s(),;|]*+(?:[ /]+[^\W\d_a-z][^\s(),;|]*+)*+)"
_END = (
    r"(?=$|(?<=\.) |[,;|)]| \|| \(| (?:via|for) )"  # or "Video: Minister resigns" would be a credit
)
_AGENCIES = "AFP|AP|EPA|PA|Reuters|Getty Images|Associated Press|Anadolu|Bloomberg|Shutterstock"
_CREDITS = [
    re.compile(
        rf"(?:(?:^|(?<=[.(|,] )|(?<=\())(?i:(?:{_MADE})(?: credit)?(?::| by)) |© ?){_NAME}{_END}"
    ),
    re.compile(r"\((?P<name>[^()]{1,40} Photo/[^()]{1,60})\)"),
    re.compile(rf"(?:^|[.(] ?)(?P<name>[A-Z][\w' -]{{2,40}}/(?:{_AGENCIES}))\)?\.?$"),
    re.compile(r"(?:^|[.)] )(?P<name>[A-Z]{3,}/[A-Z][\w'-]+(?: [A-Z][\w'-]+)+)$"),
]
_NAMELESS = {
    *_MADE.split("|"),
    "the",
    "of",
    "and",
    "via",
    "for",
    "images",
    "news",
    "press",
    "staff",
    "supplied",
    "handout",
}
_UNINITIALLED = ("the", "photo")
_SLACK = timedelta(days=1)  # for time zones


class _Span(NamedTuple):
    words: str
    first: date
    last: date

    def meets(self, other: _Span) -> bool:
        return self.first - _SLACK <= other.last and other.first - _SLACK <= self.last


def contradictions(caption: str, provenance: Provenance, credentials: Credentials) -> list[str]:
    """A stranger's signature says nothing, so only a trusted key's record is used."""
    trusted = provenance.status in (Status.VERIFIED, Status.COPY, Status.ALTERED)
    record, text = provenance.record if trusted else None, normalised(caption)
    existed, taken, authors = [], [], []
    if record:
        existed += [("it was signed", day) for day in _dates(record.signed_at[:10])]
        taken.append(("its signed caption says", _own_dates(normalised(record.caption or ""))))
    if record and record.credit:
        authors.append(("its signed record credits", [record.credit], record.publisher or ""))
    if credentials.state != CredentialState.BROKEN:
        stamped = _dates((credentials.signed_at or "")[:10])
        existed += [("its credentials were signed", day) for day in stamped]
        taken.append(("its credentials date it", list(_dates(credentials.captured_on or ""))))
        if credentials.creators:
            authors.append(("its credentials name", credentials.creators, credentials.signer or ""))
    found = (_wrong_date(text, existed, taken), _wrong_credit(text, authors))
    return [sentence for sentence in found if sentence]


def _wrong_date(
    text: str, existed: list[tuple[str, _Span]], taken: list[tuple[str, list[_Span]]]
) -> str | None:
    """Only if no date in the caption can be the file's."""
    claimed = _own_dates(text)
    if not claimed or _FROM_THE_ARCHIVE.search(text):
        return None
    said, named = f'The caption says "{claimed[0].words}", but', list(_dates(text))
    for source, days in taken:
        if days and not any(day.meets(other) for day in days for other in named):
            return f'{said} {source} "{days[0].words}".'
    for source, day in existed:
        if all(other.first - _SLACK > day.last for other in named):
            return f"{said} {source} before that, on {day.words}."
    return None


def _own_dates(caption: str) -> list[_Span]:
    """Those that seem to say when the picture was taken."""
    sentences = _SENTENCE_END.split(caption)
    return [day for each in sentences for day in _dates(_ELSEWHEN.split(each)[0])]


def _dates(text: str) -> Iterator[_Span]:
    text = _FROM_DAY.sub("", text)
    for pattern in _DATES:
        for match in pattern.finditer(text):
            year, month, day = (match.groupdict().get(part) for part in ("year", "month", "day"))
            readings = [(_month(month) if month else None, int(day) if day else None)]
            if match[0][:4] != year and month and month.isdigit():  # 3/4/2025 is read both ways
                readings.append(readings[0][::-1])
            for month_number, day_number in readings:
                with suppress(ValueError):
                    yield _span(match[0], int(year or 0), month_number, day_number)
        text = pattern.sub("", text)


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(text[:3].casefold()) + 1


def _span(words: str, year: int, month: int | None, day: int | None) -> _Span:
    last_day = day or calendar.monthrange(year, month or 12)[1]
    return _Span(words, date(year, month or 1, day or 1), date(year, month or 12, last_day))


def _wrong_credit(text: str, authors: list[tuple[str, list[str], str]]) -> str | None:
    credits = [match["name"].rstrip(".") for each in _CREDITS for match in each.finditer(text)]
    credits = [credit for credit in credits if _names(credit)]
    known = {
        word for _, names, signer in authors for name in (*names, signer) for word in _names(name)
    }
    if not (credits and authors) or any(_names(each) & known for each in (*credits, text)):
        return None
    source, names, _ = authors[0]
    return f'The caption credits "{credits[0]}", but {source} "{", ".join(names)}".'


def _names(credit: str) -> set[str]:
    """Its telling words, and the initials of each name, so that AP is the Associated Press."""
    words = set()
    for name in re.split(r"[/,]| via | for ", folded(credit)):
        parts = [part for part in re.findall(r"[^\W\d_]+", name) if part not in _UNINITIALLED]
        words |= {*parts, "".join(part[0] for part in parts)}
    return {word for word in words - _NAMELESS if len(word) > 1}

"""Cases from a CSV file."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from vouchdesk_models.errors import DatasetError
from vouchdesk_models.tables import read_rows
from vouchdesk_server.monitor.cases import Case

_ANSWERS = dict.fromkeys(("1", "yes", "y", "true"), True)
_ANSWERS |= dict.fromkeys(("0", "no", "n", "false"), False)
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{{4}}|\d\d){_TIME}")
_IN_WORDS = [
    f"{start} {year}" for start in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%Y", "%y")
]
_YEARS = range(1990, 2200)


def read_cases(table: Path, columns: Sequence[str], *required: Sequence[str]) -> list[Case]:
    """Only these columns are read, so that others may hold anything."""
    rows = list(read_rows(table, *required))
    readers = dict(_READERS)
    if "date" in columns:
        day_first = _is_day_first(table, [(line, row.get("date", "")) for line, row in rows])
        readers["date"] = (lambda text: _date(text, day_first), "a date such as 2027-01-31")
    cases = []
    for line, row in rows:
        facts = {}
        for name in columns:
            read, wanted = readers[name]
            if (text := row.get(name, "")) or name == "date":
                try:
                    facts["day" if name == "date" else name] = read(text)
                except (KeyError, ValueError) as error:
                    problem = f'{table}, line {line}: {name} is "{text[:60]}". Write {wanted}.'
                    raise DatasetError(problem) from error
        cases.append(Case(**facts))
    _refuse_stray_dates(table, {n: c.day for (n, _), c in zip(rows, cases, strict=True) if c.day})
    return cases


def _refuse_stray_dates(table: Path, days: dict[int, date]) -> None:
    """One mistyped year would flatten the whole fit."""
    if not (ordered := sorted(days.values())):
        return
    early, late = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
    reach = max(4 * (late - early), timedelta(days=730))
    for line, day in days.items():
        if early - day > reach or day - late > reach:
            problem = f"{day} is years from the other dates. Correct it, or remove the row."
            raise DatasetError(f"{table}, line {line}: {problem}")


def _number(text: str) -> float:
    number = float(text.removesuffix("%").replace(",", "."))
    if not math.isfinite(number):
        raise ValueError
    return number / 100 if text.endswith("%") else number


def _share(text: str) -> float:
    if not 0 <= (number := _number(text)) <= 1:
        raise ValueError
    return number


def _pixels(text: str) -> float:
    """The shorter side, if both are given. 1,080 and 1.080 are both over a thousand."""
    whole = re.sub(r"(?<=\b\d)[,.\s'’](?=\d{3}\b)", "", text.lower())  # noqa: RUF001
    sides = re.split("[x×]", re.sub(r"\s*px?$", "", whole))  # noqa: RUF001
    if (side := min(map(_number, sides))) < 0:
        raise ValueError
    return side


def _compression(text: str) -> str | float:
    with suppress(ValueError):
        return _number(text)
    return text.casefold()


def _answer(text: str) -> bool:
    return _ANSWERS[re.sub("[.,]0+$", "", text.lower())]


_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    **dict.fromkeys(("detected", "correct"), (_answer, "1 or 0, or yes or no")),
    **dict.fromkeys(("resolution", "face_size"), (_pixels, "a number of pixels")),
    **dict.fromkeys(("media_type", "generator", "caption"), (str.casefold, "")),
    "score": (_share, "a number from 0 to 1"),
    "compression": (_compression, ""),
    "tags": (re.compile("[,;|#]").split, ""),
}


def _is_day_first(table: Path, texts: Iterable[tuple[int, str]]) -> bool:
    """One date past the twelfth of its month settles the whole column."""
    found = [(line, m) for line, text in texts if (m := _YEAR_LAST.fullmatch(text))]
    for line, match in found:
        if len(match[3]) == 2 and "-" in match[0][:3]:  # the year may come first too
            raise _ambiguous(table, line, match[0])
        if max(int(match[1]), int(match[2])) > 12:
            return int(match[1]) > 12
    for line, match in found:
        if int(match[1]) != int(match[2]):
            raise _ambiguous(table, line, match[0])
    return True


def _ambiguous(table: Path, line: int, text: str) -> DatasetError:
    return DatasetError(
        f'{table}, line {line}: the date "{text}" is ambiguous, since its parts may be in '
        "another order. Write dates as year-month-day, such as 2027-01-31."
    )


def _date(text: str, day_first: bool) -> date:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = map(int, match.groups())
    elif match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        day, month = (first, second) if day_first else (second, first)
        year += 2000 * (year < 100)
    else:
        year, month, day = _in_words(" ".join(re.findall(r"\w+", text))).timetuple()[:3]
    if year not in _YEARS:
        raise ValueError
    return date(year, month, day)


def _in_words(text: str) -> date:
    for form in _IN_WORDS:
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    return date.fromisoformat(text)

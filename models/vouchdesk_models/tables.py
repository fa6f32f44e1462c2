"""Read a CSV file as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from vouchdesk_models.errors import DatasetError

_FURTHEST_HEADER, _LONGEST_HEADER = 200, 100_000
_END = "\uffff"  # an open quotation swallows it, along with the rows before it


def read_text(table: Path) -> str:
    try:
        return table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetError(f'{table} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except OSError as error:
        raise DatasetError(f"{table} cannot be read: {error.strerror}.") from error


def read_rows(table: Path, *required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row after its line's number. Of each group of `required` columns, one will do.

    The header is the line that has most of them, so a title may stand above it.
    """
    text = read_text(table)
    # The first mark is for a single column, whose cells a spreadsheet may leave unquoted.
    headers = [each for mark in "\0,;\t|" for each in _headers(text, mark, required)]
    if not headers:
        wanted = " and ".join(" or ".join(group) for group in required)
        raise DatasetError(f"{table} has no header line with the columns {wanted}.")
    known = {name for group in required for name in group}
    mark, start, header = max(headers, key=lambda each: (len(known & {*each[2]}), len(each[2])))
    if twice := [name for group in required for name in group if header.count(name) > 1]:
        raise DatasetError(f"{table}, line {start}: the column {twice[0]} is there twice.")
    reader = _reader(f"{text}\n{_END}", mark)
    try:
        for row in takewhile([_END].__ne__, reader):
            if row and row[-1].endswith(_END):
                raise csv.Error("a quotation mark in or above this line is never closed")
            cells = [cell.strip() for cell in row]
            if reader.line_num > start and any(cells) and list(map(_name, cells)) != header:
                if any(cells[len(header) :]):
                    raise csv.Error("it has more cells than the header")
                yield reader.line_num, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        line = min(reader.line_num, text.count("\n") + 1)
        raise DatasetError(f"{table}, line {line}: {error}.") from error


def _reader(text: str, mark: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _headers(
    text: str, mark: str, required: Sequence[Sequence[str]]
) -> Iterator[tuple[str, int, list[str]]]:
    for number, line in enumerate(text.split("\n", _FURTHEST_HEADER)[:_FURTHEST_HEADER], 1):
        names = [_name(cell) for cell in next(_reader(line[:_LONGEST_HEADER], mark), [])]
        if all(set(names) & set(group) for group in required):
            yield mark, number, names

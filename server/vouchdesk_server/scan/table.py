"""A scan's rows as CSV or Parquet."""

import os
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import BinaryIO

from vouchdesk.errors import RefusedError
from vouchdesk.home import sync_folder
from vouchdesk_server.scan.scanner import Row
from vouchdesk_server.spreadsheet import as_csv

COLUMNS = (
    *("file", "bytes", "sha256", "media_type", "verdict", "score", "manipulation", "status"),
    *("signed", "summary", "model", "scanned_at", "error_code", "error"),
)
_NOT_TEXT = {"bytes": "int64", "score": "float64", "signed": "bool"}
_ROWS_AT_ONCE = 20_000


class Table:
    def __init__(self, path: Path) -> None:
        self._path, self._is_csv = path, path.suffix.lower() == ".csv"
        if not self._is_csv and path.suffix.lower() != ".parquet":
            raise RefusedError(f"The name {path} must end in .csv or .parquet.")
        if not path.parent.is_dir():
            raise RefusedError(f"There is no folder {path.parent} to write {path.name} in.")
        if path.exists() and path.stat().st_size and not self._is_a_scans():
            raise RefusedError(f"{path} exists, and is no scan's table. Choose another --out.")

    def write(self, rows: Iterable[Row]) -> None:
        """Whole or not at all."""
        partial = self._path.with_name(f".{self._path.name}.partial")
        try:
            with partial.open("wb") as file:
                (_write_csv if self._is_csv else _write_parquet)(file, _batches(rows))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self._path)
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(self._path.parent)

    def _is_a_scans(self) -> bool:
        """One that was saved again with columns of someone's own is not."""
        with self._path.open("rb") as file:
            if self._is_csv:
                header = as_csv([], True, COLUMNS).encode()
                return file.read(len(header)) == header
            from pyarrow import ArrowInvalid, parquet

            try:
                return tuple(parquet.read_schema(file).names) == COLUMNS
            except ArrowInvalid:
                return False


def cells_of(row: Row) -> Row:
    """Every column, with escapes for the bytes of a name that are not UTF-8."""
    name = os.fsencode(row["file"]).decode(errors="backslashreplace")
    return dict.fromkeys(COLUMNS) | row | {"file": name}


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    return map(list, batched(map(cells_of, rows), _ROWS_AT_ONCE, strict=False))


def _write_csv(file: BinaryIO, batches: Iterable[list[Row]]) -> None:
    for index, batch in enumerate(batches):
        file.write(as_csv(batch, index == 0, COLUMNS).encode())


def _write_parquet(file: BinaryIO, batches: Iterable[list[Row]]) -> None:
    import pyarrow
    from pyarrow import parquet

    schema = pyarrow.schema([(name, _NOT_TEXT.get(name, "string")) for name in COLUMNS])
    with parquet.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))

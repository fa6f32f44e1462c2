"""What a scan has done so far, kept beside its table so that it can go on after a crash."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from vouchdesk.errors import RefusedError
from vouchdesk_server.scan.archive import Entry
from vouchdesk_server.scan.scanner import Row

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS terms (terms TEXT);
CREATE TABLE IF NOT EXISTS files (name BLOB PRIMARY KEY, size, stamp, listed, row) WITHOUT ROWID;
"""
_LIST = """
INSERT INTO files VALUES (?, ?, ?, TRUE, NULL) ON CONFLICT DO UPDATE SET
    row = CASE WHEN (size, stamp) = (excluded.size, excluded.stamp) THEN row END,
    size = excluded.size, stamp = excluded.stamp, listed = TRUE
"""
_RETRY = "UPDATE files SET row = NULL WHERE json_extract(row, '$.error_code') = 'timeout'"
_PENDING = (
    "SELECT name, size, stamp FROM files WHERE row IS NULL AND name > ? ORDER BY name LIMIT 500"
)


class Journal:
    """It is on disk, so that memory does not grow with the archive. Used from one thread."""

    def __init__(self, path: Path, terms: str) -> None:
        """`terms` are all that the rows depend on, other than their files."""
        self._path, self._db = path, sqlite3.connect(path, timeout=0)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise RefusedError(f"Another scan is writing {path}.") from error
            raise
        same = self._db.execute("SELECT terms FROM terms").fetchone() == (terms,)
        if not same and self.counts()[0]:
            raise RefusedError(
                f"{path} holds an unfinished scan of another archive, or with another pack, "
                "limits or --sign. Finish that one, delete the file, or choose another --out."
            )
        with self._db as db:
            db.execute("DELETE FROM terms")
            db.execute("INSERT INTO terms VALUES (?)", [terms])

    def list(self, entries: Iterable[Entry]) -> None:
        """A file that has changed or timed out is done again. One that has gone loses its row."""
        with self._db as db:
            db.execute(_RETRY)
            db.execute("UPDATE files SET listed = FALSE")
            db.executemany(_LIST, ((os.fsencode(name), *rest) for name, *rest in entries))
            db.execute("DELETE FROM files WHERE NOT listed")

    def counts(self) -> tuple[int, int]:
        """Of the files that are done, and of all."""
        done, listed = self._db.execute("SELECT count(row), count(*) FROM files").fetchone()
        return done, listed

    def pending(self) -> Iterator[Entry]:
        after = b""
        while page := self._db.execute(_PENDING, [after]).fetchall():
            yield from (Entry(os.fsdecode(name), *rest) for name, *rest in page)
            after = page[-1][0]

    def record(self, entry: Entry, row: Row) -> None:
        with self._db as db:
            values = [json.dumps(row), os.fsencode(entry.name)]
            db.execute("UPDATE files SET row = ? WHERE name = ?", values)

    def rows(self) -> Iterator[Row]:
        for (row,) in self._db.execute("SELECT row FROM files ORDER BY name"):
            yield json.loads(row)

    def close(self) -> None:
        self._db.close()

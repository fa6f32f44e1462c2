"""Replay the whole log, in constant memory, and name whatever does not fit."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, Table, func, select

from vouchdesk.errors import ProofError
from vouchdesk.proofs.entry import Entry
from vouchdesk.proofs.merkle import leaf_hash
from vouchdesk_provenance.ledger.log import NO_NOTICES, Head, subject_of, with_notice
from vouchdesk_provenance.ledger.tables import ANCHORS, ENTRIES, HEADS, NODES, NOTICE
from vouchdesk_provenance.ledger.tree import Frontier

_PAGE = 2000
_MOST_PROBLEMS = 100


@dataclass
class Audit:
    entries: int = 0
    checkpoints: int = 0
    problems: list[str] = field(default_factory=list)


def audit(connection: Connection) -> Audit:
    """Works page by page, so that signing can go on meanwhile."""
    replay = _Replay(connection)
    replay.run()
    return replay.report


class _Replay:
    def __init__(self, connection: Connection) -> None:
        self.report = Audit()
        self._connection = connection
        self._frontier = Frontier()
        self._notices = NO_NOTICES
        self._key: str | None = None
        self._diverged = False

    def run(self) -> None:
        # One statement sees one state of the database, whoever is writing.
        counts = (
            select(func.count()).select_from(t).scalar_subquery() for t in (ENTRIES, NODES, HEADS)
        )
        newest = select(func.max(HEADS.c.size)).scalar_subquery()
        totals: Any = self._connection.execute(select(*counts, newest)).one()
        entries, nodes, heads, signed = totals
        for start in range(0, entries, _PAGE):
            self._page(start, min(start + _PAGE, entries))
            if len(self.report.problems) >= _MOST_PROBLEMS:
                return
        if (signed or 0) > entries:
            self._note(f"Entry {entries} and any after it, up to {signed - 1}, are missing.")
        elif (signed or 0) < entries:
            self._note(f"Entry {signed or 0} and any after it have no checkpoint.")
        if nodes != 2 * entries - entries.bit_count() or heads != self.report.checkpoints:
            self._note("Tree nodes or checkpoints are missing, or stand where none belongs.")

    def _between(self, table: Table, column: str, start: int, end: int) -> list[Row[Any]]:
        query = select(table).where(table.c[column] >= start, table.c[column] < end)
        return list(self._connection.execute(query))

    def _page(self, start: int, end: int) -> None:
        rows = {row.position: row for row in self._between(ENTRIES, "position", start, end)}
        heads = {row.size: row for row in self._between(HEADS, "size", start + 1, end + 1)}
        nodes = {row.id: row.hash for row in self._between(NODES, "id", 2 * start, 2 * end)}
        anchors = self._between(ANCHORS, "size", start + 1, end + 1)
        for position in range(start, end):
            leaf = self._entry(position, rows.get(position))
            # A bad entry is replaced by its stored hash, so that one fault is reported once.
            for node, value in self._frontier.append(leaf or _as_bytes(nodes.get(2 * position))):
                if node < 2 * start:
                    nodes |= {
                        row.id: row.hash for row in self._between(NODES, "id", node, node + 1)
                    }
                if nodes.get(node) != value:
                    self._diverge(f"Entry {position} does not match the stored tree (node {node}).")
            if position + 1 in heads:
                self._head(heads[position + 1])
            if any(a.size == position + 1 and a.root != self._frontier.root for a in anchors):
                self._diverge(f"The anchor of entry {position} is for another history.")
        self.report.entries = end

    def _entry(self, position: int, row: Row[Any] | None) -> bytes | None:
        try:
            if row is None:
                raise ProofError("It is missing.")
            entry = Entry.verify(_as_bytes(row.body))
        except ProofError as error:
            self._note(f"Entry {position}: {error}")
            self._notices = b""  # unknown from here on
            return None
        self._key = self._key or entry.statement["ledger"]
        if subject_of(entry) != row.subject:
            self._note(f"Entry {position}: It is filed under the wrong subject.")
        if entry.statement["ledger"] != self._key:
            self._note(f"Entry {position}: It was signed for another ledger.")
        if subject_of(entry) == NOTICE and self._notices:
            self._notices = with_notice(self._notices, position, entry.body)
        return leaf_hash(entry.body)

    def _head(self, row: Row[Any]) -> None:
        self.report.checkpoints += 1
        where = f"The checkpoint after entry {row.size - 1}"
        try:
            head = Head.verify(row)
        except ProofError:
            self._note(f"{where} does not match its signature.")
            return
        fits = head.checkpoint.root == self._frontier.root and self._notices in (b"", head.notices)
        if not fits or self._key not in (None, head.checkpoint.key):
            self._diverge(f"{where} is for other entries than those stored.")

    def _note(self, problem: str) -> None:
        self.report.problems.append(problem)

    def _diverge(self, problem: str) -> None:
        """Every later hash then differs too, so only the first is news."""
        if not self._diverged:
            self._note(problem)
        self._diverged = True


def _as_bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else b""

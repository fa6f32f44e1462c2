"""Cases from the desk's results and its editors' decisions."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import batched
from typing import Any

from sqlalchemy import ColumnElement, func, or_, select

from vouchdesk_models.calibration import COMPRESSION
from vouchdesk_provenance.ledger.database import Database
from vouchdesk_server.jobs.outcomes import INSPECTION
from vouchdesk_server.monitor.cases import GENUINE, LETTER, Case
from vouchdesk_server.store.tables import JobRow, ReviewRow

_MOST_UNDECIDED, _PAGE, _SPAN = 4000, 200, 10_000
_DONE = (JobRow.kind == "check", JobRow.state == "done")
_KEYS = (JobRow.number, ReviewRow.number.label("review"))
_COLUMNS = (JobRow.sha256, JobRow.created_at, JobRow.outcome, JobRow.said)
_HASHTAG = re.compile(rf"https?://\S+|#((?:{LETTER}|_)+)")


def count_results(store: Database) -> int:
    with store.reading() as connection:
        return connection.scalar(select(func.count(JobRow.number)).where(*_DONE)) or 0


def judged_cases(store: Database, pack: str, since: float) -> list[Case]:
    """This pack's results, once a file: all that were decided on, and a sample of the rest."""
    share = _MOST_UNDECIDED / max(count_results(store), _MOST_UNDECIDED)
    last_hash = f"{round(share * 0xFFFFFFFF):08x}"
    cases = {}
    for row in _rows(store, or_(ReviewRow.job.is_not(None), JobRow.sha256 <= last_hash)):
        found = INSPECTION.validate_json(row.outcome).detection
        if found.model.sha256 != pack:
            continue
        sides = [min(r.box.width, r.box.height) for check in found.checks for r in check.regions]
        could_accuse = not all(check.advisory for check in found.checks)
        fake = {"fake": True, "real": False}.get(row.decision) if could_accuse else None
        # Files that were decided on score higher and stay longer, which would look like drift.
        sampled = row.sha256 <= last_hash and row.created_at >= since
        cases[row.sha256] = Case(
            day=datetime.fromtimestamp(row.created_at, UTC).date(),
            detected=found.flagged if fake else None,
            correct=None if fake is None else found.flagged == fake,
            score=found.score if sampled else None,
            resolution=min(found.coverage.width, found.coverage.height),
            face_size=max(sides, default=None),
            compression=found.quality and COMPRESSION[found.quality],
            media_type=found.media_type,
            generator="any" if fake else GENUINE,
        )
    return list(cases.values())


def flagged_cases(store: Database, owner: str | None) -> list[Case]:
    """What was called likely fake and not overruled, and what an editor called fake."""
    wanted = or_(ReviewRow.job.is_not(None), JobRow.outcome.contains('"flagged":true'))
    cases: dict[str, Case | None] = {}
    for row in _rows(store, wanted, *([JobRow.owner == owner] if owner else [])):
        caption = json.loads(row.said).get("caption") or ""
        flagged = json.loads(row.outcome)["detection"]["flagged"] and row.decision != "real"
        case = Case(tags=list(filter(None, _HASHTAG.findall(row.note or ""))), caption=caption)
        cases[row.sha256] = case if flagged or row.decision == "fake" else None
    return list(filter(None, cases.values()))


def _rows(store: Database, *wanted: ColumnElement[bool]) -> Iterator[Any]:
    """The newest decision on a file comes last."""
    query = select(*_KEYS, *_COLUMNS, ReviewRow.decision, ReviewRow.note).select_from(JobRow)
    query = query.outerjoin(ReviewRow, ReviewRow.job == JobRow.id).where(*_DONE, *wanted)
    keys: list[Any] = []
    with store.reading() as connection:
        newest = connection.scalar(select(func.max(JobRow.number))) or 0
    for first in range(0, newest + 1, _SPAN):  # in pieces, since a reader holds up SQLite's writers
        span = query.with_only_columns(*_KEYS).where(
            JobRow.number.between(first, first + _SPAN - 1)
        )
        with store.reading() as connection:
            keys += connection.execute(span)
    keys.sort(key=lambda key: (key.review or 0, key.number))
    for page in batched(keys, _PAGE, strict=False):
        among = JobRow.number.in_({job for job, _ in page})
        with store.reading() as connection:
            rows = {row[:2]: row for row in connection.execute(query.where(among))}
        yield from (rows[tuple(key)] for key in page if tuple(key) in rows)

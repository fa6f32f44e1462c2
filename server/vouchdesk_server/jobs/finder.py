"""Search one owner's history, and list what still needs an editor."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import batched
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, exists, func, or_, select

from vouchdesk.results import Job, Verdict
from vouchdesk_provenance.ledger.database import Database
from vouchdesk_server.access.roles import Caller
from vouchdesk_server.folding import folded
from vouchdesk_server.jobs.concern import BANDS
from vouchdesk_server.jobs.outcomes import as_entry
from vouchdesk_server.jobs.reviews import Review, Reviews
from vouchdesk_server.service import Service
from vouchdesk_server.store.tables import JobRow, ReviewRow

PAGE = 50
_REVIEWED = exists().where(ReviewRow.job == JobRow.id)


class Wanted(BaseModel):
    q: str = Field(default="", max_length=200, pattern="^[^\\x00]*$")
    """Words of a name or note, or the start of a hash."""
    verdict: Verdict | Literal["failed"] | None = None
    since: date | None = None
    until: date | None = None
    order: Literal["newest", "concern"] = "newest"
    waiting: bool = False
    """Only those of some concern, with no decision."""
    page: int = Field(default=1, ge=1, le=10**9)


@dataclass(frozen=True)
class Found:
    job: Job
    review: Review | None


class Finder:
    """Every method blocks."""

    def __init__(self, store: Database, service: Service, reviews: Reviews) -> None:
        self._store, self._service, self._reviews = store, service, reviews

    def count(self, caller: Caller, wanted: Wanted) -> int:
        with self._store.reading() as connection:
            query = select(func.count(JobRow.number)).where(*_conditions(caller, wanted))
            return connection.scalar(query) or 0

    def page(self, caller: Caller, wanted: Wanted) -> list[Found]:
        return self._found(_ordered(caller, wanted).offset((wanted.page - 1) * PAGE).limit(PAGE))

    def pages(self, caller: Caller, wanted: Wanted) -> Iterator[list[Found]]:
        """Of those that match now, whatever is added meanwhile."""
        query = _ordered(caller, wanted)
        with self._store.reading() as connection:
            ids = list(connection.scalars(query.with_only_columns(JobRow.id)))
        for page in batched(ids, PAGE, strict=False):
            yield self._found(query.where(JobRow.id.in_(page)))

    def these(self, caller: Caller, ids: list[str]) -> list[Found]:
        return self._found(select(JobRow).filter_by(owner=caller.owner).where(JobRow.id.in_(ids)))

    def _found(self, query: Any) -> list[Found]:
        with self._store.reading() as connection:
            rows = connection.execute(query).all()
        reviews = self._reviews.of([row.id for row in rows])
        return [Found(as_entry(r, self._service), next(iter(reviews[r.id]), None)) for r in rows]


def _ordered(caller: Caller, wanted: Wanted) -> Any:
    first = [JobRow.concern.desc().nulls_last()] if wanted.order == "concern" else []
    return select(JobRow).where(*_conditions(caller, wanted)).order_by(*first, JobRow.number.desc())


def _conditions(caller: Caller, wanted: Wanted) -> list[ColumnElement[bool]]:
    conditions = [JobRow.owner == caller.owner]
    for word in folded(wanted.q).split():
        named = JobRow.folded_name.contains(word, autoescape=True)
        noted = _REVIEWED.where(ReviewRow.folded_note.contains(word, autoescape=True))
        conditions.append(or_(named, noted, JobRow.sha256.startswith(word, autoescape=True)))
    if wanted.verdict:
        band = BANDS[None if wanted.verdict == "failed" else wanted.verdict]
        conditions += [JobRow.concern >= band, JobRow.concern < band + 1]
    if wanted.since:
        conditions.append(JobRow.created_at >= _moment(wanted.since, time.min))
    if wanted.until:
        conditions.append(JobRow.created_at <= _moment(wanted.until, time.max))
    if wanted.waiting:
        conditions += [JobRow.concern >= BANDS[None], ~_REVIEWED]
    return conditions


def _moment(day: date, hour: time) -> float:
    return datetime.combine(day, hour, UTC).timestamp()

"""The jobs in the store. Each change of state is one transaction."""

import hashlib
import json
import re
import time
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Update,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from vouchdesk.errors import NotFoundError, OverloadedError, RefusedError
from vouchdesk.results import Failure, JobKind, JobState, Verdict
from vouchdesk_provenance.ledger.database import Database
from vouchdesk_server.access.roles import Caller
from vouchdesk_server.detection import Detection
from vouchdesk_server.folding import folded
from vouchdesk_server.jobs import outcomes
from vouchdesk_server.logs import request_id
from vouchdesk_server.service import Asking, Inspection, Signing
from vouchdesk_server.store.tables import LARGEST_NUMBER, DeliveryRow, JobRow, ReviewRow
from vouchdesk_server.webhooks import outbox

_UNFINISHED = [state.value for state in JobState if not state.finished]
# Every check runs these, and building a statement costs more than running it.
_INSERT = insert(JobRow)
_KNOWN = (
    select(JobRow.outcome)
    .filter_by(kind=JobKind.CHECK.value, state=JobState.DONE.value)
    .filter_by(sha256=bindparam("sha256"), detectors=bindparam("detectors"))
    .limit(1)
)


@dataclass(frozen=True)
class Order:
    """What a caller asks for."""

    caller: Caller
    kind: JobKind
    sha256: str
    name: str | None
    said: Signing | Asking
    idempotency_key: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created_at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Search:
    before: int | None = None
    limit: int | None = None
    state: JobState | None = None
    verdict: Verdict | None = None
    sha256: str | None = None
    idempotency_key: str | None = None


class Book:
    def __init__(self, store: Database, spool: str, conditions: tuple[object, ...]) -> None:
        """`conditions` are all that a detection depends on, other than its file and pack."""
        self._store, self._spool, self._conditions = store, spool, conditions

    def enqueue(self, order: Order, withdrawn: str | None, quick: bool, room: int) -> Any:
        """The new row, or the earlier one that has the order's idempotency key."""
        row = self._row(order) | {"state": JobState.QUEUED.value, "upload_kept": True}
        row |= {"withdrawn": withdrawn, "quick": quick}
        with self._store.writing() as connection:
            same = select(JobRow).filter_by(owner=row["owner"], idempotency=row["idempotency"])
            if row["idempotency"] and (earlier := connection.execute(same).first()):
                first = earlier.kind, earlier.sha256, said_in(earlier)
                if first != (order.kind, order.sha256, order.said):
                    raise RefusedError(
                        "This idempotency key was used for another file, or with other options.",
                        "idempotency_conflict",
                    )
                return earlier
            if self._unfinished(connection).get(JobState.QUEUED, 0) >= room:
                raise OverloadedError(f"{room:,} jobs are waiting. Try again later.")
            return connection.execute(_INSERT.returning(JobRow), row).one()

    def record(
        self, order: Order, outcome: outcomes.Outcome, notices: Sequence[outbox.Notice]
    ) -> None:
        """Of work that was done while the caller waited."""
        with self._store.writing() as connection:
            connection.execute(_INSERT, self._row(order) | self._ending(outcome))
            outbox.post(connection, order.id, notices)

    def find(self, id: str, owner: str | None = None) -> Any:
        """Another key's job looks the same as one that does not exist."""
        with self._store.reading() as connection:
            query = select(JobRow).filter_by(id=id).where(*_owned_by(owner))
            row = re.fullmatch("[0-9a-f]{32}", id) and connection.execute(query).first()
        if not row:
            raise NotFoundError("There is no such job. It may have been deleted, or have expired.")
        return row

    def page(self, owner: str | None, search: Search, limit: int) -> Sequence[Any]:
        wanted = {
            "state": search.state and search.state.value,
            "sha256": search.sha256,
            "idempotency": _hashed(search.idempotency_key),
        }
        query = select(JobRow).filter_by(**{name: value for name, value in wanted.items() if value})
        older = JobRow.number < min(search.before or LARGEST_NUMBER, LARGEST_NUMBER)
        query = query.where(older, *_owned_by(owner)).order_by(JobRow.number.desc()).limit(limit)
        with self._store.reading() as connection:
            return connection.execute(query).all()

    def known_detection(self, sha256: str, pack: str | None) -> Detection | None:
        """The history is the cache, so that what is deleted from one is gone from both."""
        same = {"sha256": sha256, "detectors": self._detectors(pack)}
        with self._store.reading() as connection:
            kept = connection.scalar(_KNOWN, same)
        return outcomes.INSPECTION.validate_json(kept).detection if kept else None

    def waiting(self, quick: bool) -> dict[str, int]:
        """The number of each owner's oldest queued job of this kind."""
        queued = *self._own(JobState.QUEUED), JobRow.quick == quick
        query = select(JobRow.owner, func.min(JobRow.number)).where(*queued)
        with self._store.reading() as connection:
            return dict(connection.execute(query.group_by(JobRow.owner)).all())

    def claim(self, number: int, runner: str) -> Any | None:
        queued = update(JobRow).filter_by(number=number, state=JobState.QUEUED.value)
        with self._store.writing() as connection:
            running = queued.values(state=JobState.RUNNING.value, runner=runner).returning(JobRow)
            return connection.execute(running).first()

    def advance(self, id: str, runner: str, fraction: float) -> bool:
        """False if the job is no longer wanted, or no longer this server's."""
        wanted = _while_held(id, runner).filter_by(cancelling=False)
        with self._store.writing() as connection:
            return connection.execute(wanted.values(fraction=round(fraction, 3))).rowcount > 0

    def running(self) -> dict[str, str | None]:
        """This home's jobs, and the server that took up each."""
        query = select(JobRow.id, JobRow.runner).where(*self._own(JobState.RUNNING))
        with self._store.reading() as connection:
            return dict(connection.execute(query).all())

    def requeue(self, id: str, runner: str | None) -> None:
        """Unless it has finished, or another server has taken it up, meanwhile."""
        lost = _while_held(id, runner)
        with self._store.writing() as connection:
            connection.execute(lost.values(state=JobState.QUEUED.value, fraction=0))

    def finish(
        self,
        id: str,
        outcome: outcomes.Outcome | None,
        notices: Sequence[outbox.Notice],
        runner: str | None,
        concern: float | None = None,
    ) -> bool:
        """With no outcome it was cancelled. False unless `runner` has it or, with none, it waits.

        Its webhooks are owed in the same commit.
        """
        queued = update(JobRow).filter_by(id=id, state=JobState.QUEUED.value)
        job = _while_held(id, runner) if runner else queued
        ending = job.values(self._ending(outcome)).values(concern=concern)
        with self._store.writing() as connection:
            if ended := connection.execute(ending).rowcount > 0:
                outbox.post(connection, id, notices)
        return ended

    def ask_to_cancel(self, id: str) -> None:
        with self._store.writing() as connection:
            connection.execute(update(JobRow).filter_by(id=id).values(cancelling=True))

    def release_upload(self, id: str) -> None:
        with self._store.writing() as connection:
            connection.execute(update(JobRow).filter_by(id=id).values(upload_kept=False))

    def delete(self, id: str) -> None:
        with self._store.writing() as connection:
            _delete(connection, JobRow.id == id)

    def expire(self, uploads_before: float, jobs_before: float) -> tuple[list[str], set[str]]:
        """The ids of this home's uploads that have just expired, and of those still wanted."""
        kept = [JobRow.spool == self._spool, JobRow.upload_kept.is_(True)]
        old = update(JobRow).where(*kept, JobRow.finished_at < max(uploads_before, jobs_before))
        with self._store.writing() as connection:
            expired = list(connection.scalars(old.values(upload_kept=False).returning(JobRow.id)))
            # Its page is where an editor gives up a copy that was kept to train on.
            keeping = select(ReviewRow.job).where(ReviewRow.kept)
            _delete(connection, (JobRow.finished_at < jobs_before) & JobRow.id.not_in(keeping))
            return expired, set(connection.scalars(select(JobRow.id).where(*kept)))

    def unfinished(self) -> dict[str, int]:
        with self._store.reading() as connection:
            return self._unfinished(connection)

    def _unfinished(self, connection: Connection) -> dict[str, int]:
        own = JobRow.state.in_(_UNFINISHED), JobRow.spool == self._spool
        counts = select(JobRow.state, func.count()).where(*own).group_by(JobRow.state)
        return dict.fromkeys(_UNFINISHED, 0) | dict(connection.execute(counts).all())

    def _own(self, state: JobState) -> list[ColumnElement[bool]]:
        return [JobRow.state == state.value, JobRow.spool == self._spool]

    def _row(self, order: Order) -> dict[str, Any]:
        return {
            "id": order.id,
            "owner": order.caller.owner,
            "key_name": order.caller.key.name,
            "request_id": request_id.get() or "",
            "spool": self._spool,
            "kind": order.kind.value,
            "name": order.name,
            "folded_name": order.name and folded(order.name),
            "sha256": order.sha256,
            "said": json.dumps(asdict(order.said)),
            "idempotency": _hashed(order.idempotency_key),
            "fraction": 0,
            "cancelling": False,
            "upload_kept": False,
            "created_at": order.created_at,
        }

    def _detectors(self, pack: str | None) -> str | None:
        return _hashed(ascii((pack, *self._conditions)))

    def _ending(self, outcome: outcomes.Outcome | None) -> dict[str, Any]:
        if outcome is None:
            return {"state": JobState.CANCELLED.value, "finished_at": time.time()}
        state = JobState.FAILED if isinstance(outcome, Failure) else JobState.DONE
        kept: dict[str, Any] = {"outcome": outcomes.to_json(outcome)}
        if isinstance(outcome, Inspection) and outcome.asking == Asking():
            kept["detectors"] = self._detectors(outcome.detection.model.sha256)
        return kept | {"state": state.value, "fraction": 1, "finished_at": time.time()}


def said_in(row: Any) -> Signing | Asking:
    said = json.loads(row.said)
    return (
        Signing(**said)
        if row.kind == JobKind.SIGN
        else Asking(said["caption"], said.get("as_text", False))
    )


def _while_held(id: str, runner: str | None) -> Update:
    return update(JobRow).filter_by(id=id, runner=runner, state=JobState.RUNNING.value)


def _owned_by(owner: str | None) -> list[ColumnElement[bool]]:
    return [] if owner is None else [JobRow.owner == owner]


def _delete(connection: Connection, which: ColumnElement[bool]) -> None:
    for table in (DeliveryRow, ReviewRow):
        connection.execute(delete(table).where(table.job.in_(select(JobRow.id).where(which))))
    connection.execute(delete(JobRow).where(which))


def _hashed(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(text.encode(errors="replace")).hexdigest()

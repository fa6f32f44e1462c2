"""Take jobs from the store and run them. Every step is durable, so it may die at any point."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from vouchdesk.errors import (
    AuthenticationError,
    MediaError,
    UnavailableError,
    VouchdeskError,
)
from vouchdesk.results import CheckResult, Failure, JobKind
from vouchdesk_models.media.source import Pulse
from vouchdesk_server.access.keys import Keys
from vouchdesk_server.jobs.book import Book, said_in
from vouchdesk_server.jobs.concern import concern_of
from vouchdesk_server.jobs.deeds import Deeds
from vouchdesk_server.jobs.outcomes import Outcome
from vouchdesk_server.jobs.spool import Spool
from vouchdesk_server.lanes import open_lanes
from vouchdesk_server.logs import request_id
from vouchdesk_server.service import Asking
from vouchdesk_server.settings import Settings
from vouchdesk_server.webhooks.outbox import callbacks, flags
from vouchdesk_server.work import Abandoned
from vouchdesk_server.workers import as_known

_RECORD_EVERY_SECONDS = 1
_PAUSE_AFTER_TROUBLE = 5

log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self, settings: Settings, book: Book, spool: Spool, deeds: Deeds, keys: Keys
    ) -> None:
        self._settings, self._book, self._spool = settings, book, spool
        self._deeds, self._keys = deeds, keys
        self._pool = ThreadPoolExecutor(settings.workers + 1, "job")
        self._in_hand: dict[str, bool] = {}
        self._served: dict[str, float] = {}
        self._stopping = threading.Event()
        self.wake = threading.Event()
        """Set when there may be a job to start."""

    def start_jobs(self) -> None:
        """Keys take turns, so that one key's archive does not hold up another's upload."""
        self._requeue_lost()
        while waiting := self._next_in_line():
            owner = min(waiting, key=lambda owner: (self._served.get(owner, 0), waiting[owner]))
            self._served[owner] = time.monotonic()
            if row := self._book.claim(waiting[owner], self._spool.server):
                self._in_hand[row.id] = row.quick
                self._pool.submit(self._run, row)

    def close(self) -> None:
        """Jobs in hand stop, and start again on another server, or the next."""
        self._stopping.set()
        self._pool.shutdown()
        self._deeds.workers.close()

    def _requeue_lost(self) -> None:
        in_hand = set(self._in_hand)
        for id, runner in self._book.running().items():
            if id not in in_hand and not (runner and self._spool.is_another_server(runner)):
                self._book.requeue(id, runner)

    def _next_in_line(self) -> dict[str, int]:
        lanes = open_lanes(list(self._in_hand.values()), self._settings.workers)
        return next(filter(None, map(self._book.waiting, lanes)), {})

    def _run(self, row: Any) -> None:
        request_id.set(row.request_id)
        try:
            self._finish(row, *self._attempt(row))
        except Abandoned:
            pass
        except Exception as error:
            log.warning("A job will be tried again: %s", as_known(error), extra=_about(row))
            self._stopping.wait(_PAUSE_AFTER_TROUBLE)
        finally:
            del self._in_hand[row.id]
            self.wake.set()

    def _attempt(self, row: Any) -> tuple[Outcome | None, CheckResult | VouchdeskError | None]:
        """No outcome means cancelled. Raises if the job is to run again."""
        recorded = time.monotonic()

        def pulse(fraction: float) -> None:
            nonlocal recorded
            if self._stopping.is_set():
                raise Abandoned
            if time.monotonic() - recorded > _RECORD_EVERY_SECONDS:
                recorded = time.monotonic()
                if not self._book.advance(row.id, row.runner, fraction):
                    raise Abandoned

        if row.cancelling:
            return None, None
        try:
            return self._do(row, pulse)
        except Abandoned:
            if self._stopping.is_set():
                raise
            return None, None
        except UnavailableError:
            raise
        except VouchdeskError as error:
            return Failure(error.code, error.message), error

    def _do(self, row: Any, pulse: Pulse) -> tuple[Outcome, CheckResult | None]:
        if not self._keys.in_use(row.owner):
            raise AuthenticationError("The key or account that sent this job has been revoked.")
        path = self._spool.path(row.id)
        if not path.exists():
            raise MediaError("The job's upload is gone from the server's disk.", "upload_lost")
        if isinstance(said := said_in(row), Asking):
            return self._deeds.check(path, row.sha256, pulse, said)
        return self._deeds.sign(
            row.key_name, path, row.sha256, pulse, said, row.withdrawn or ""
        ), None

    def _finish(
        self, row: Any, outcome: Outcome | None, answer: CheckResult | VouchdeskError | None
    ) -> None:
        notices = callbacks(self._settings, row.key_name, row.id)
        concern = None
        if row.kind == JobKind.CHECK and answer:
            said = (answer.verdict, answer.score) if isinstance(answer, CheckResult) else (None, 0)
            concern = concern_of(*said)
            notices += flags(self._settings, row.key_name, row.sha256, answer)
        if not self._book.finish(row.id, outcome, notices, row.runner, concern):
            return  # another server has taken it up, and needs the upload
        code = outcome.code if isinstance(outcome, Failure) else "ok" if outcome else "cancelled"
        log.info("A job ended.", extra=_about(row, code=code))
        if outcome is None or not self._settings.upload_retention_hours:
            self._book.release_upload(row.id)
            self._spool.drop(row.id)


def _about(row: Any, **more: str) -> dict[str, object]:
    return {"facts": {"job": row.id, "kind": row.kind, "key": row.key_name, **more}}

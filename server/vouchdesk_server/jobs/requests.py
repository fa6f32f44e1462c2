"""What callers do with their jobs. Every method blocks."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from vouchdesk.errors import NotFoundError, RefusedError, UnavailableError
from vouchdesk.results import History, Job, JobKind, JobState
from vouchdesk_server.access.audit import Auditor
from vouchdesk_server.access.roles import Caller
from vouchdesk_server.jobs.book import Book, Order, Search
from vouchdesk_server.jobs.outcomes import as_entry, as_job
from vouchdesk_server.jobs.spool import Spool
from vouchdesk_server.service import Service, checked_hash
from vouchdesk_server.settings import Settings
from vouchdesk_server.uploads import Upload
from vouchdesk_server.webhooks.outbox import callbacks

USUAL_PAGE, LARGEST_PAGE = 50, 200


class JobRequests:
    def __init__(
        self,
        settings: Settings,
        service: Service,
        book: Book,
        spool: Spool,
        auditor: Auditor,
        wake: threading.Event,
    ) -> None:
        self._settings, self._service, self._book = settings, service, book
        self._spool, self._auditor, self._wake = spool, auditor, wake

    def submit(self, order: Order, upload: Upload) -> Job:
        upload.keep(self._spool.path(order.id))
        wanted = False
        try:
            signing = order.kind == JobKind.SIGN
            withdrawn = self._service.withdrawn_record(order.sha256) if signing else None
            row = self._book.enqueue(order, withdrawn, upload.quick, self._settings.max_queued_jobs)
            wanted = row.id == order.id
        except UnavailableError:
            # A database server may have committed the job and then lost its answer.
            wanted = self._settings.ledger_url is not None
            raise
        finally:
            if not wanted:
                self._spool.drop(order.id)
        self._wake.set()
        return as_job(row, self._service)

    def job(self, caller: Caller | None, id: str) -> Job:
        return as_job(self._book.find(id, caller.sees_only if caller else None), self._service)

    def sha256(self, caller: Caller, id: str) -> str:
        return str(self._book.find(id, caller.sees_only).sha256)

    def cancel(self, caller: Caller, id: str) -> None:
        """A running job is only asked, since a signing may already be in the ledger."""
        row = self._book.find(id, caller.sees_only)
        if JobState(row.state).finished:
            return
        with self._auditor.recording(caller.actor, "cancel job", id):
            self._book.ask_to_cancel(id)
            notices = callbacks(self._settings, row.key_name, id)
            self._book.finish(id, None, notices, runner=None)
            if self._book.find(id).state == JobState.CANCELLED:
                self._drop_upload(id)

    def delete(self, caller: Caller, id: str, upload_only: bool) -> None:
        self.cancel(caller, id)
        with self._auditor.recording(
            caller.actor, "delete upload" if upload_only else "delete job", id
        ):
            self._drop_upload(id)
            if not upload_only:
                self._book.delete(id)

    def upload(self, caller: Caller, id: str) -> Path:
        if not (
            self._book.find(id, caller.sees_only).upload_kept and self._spool.path(id).exists()
        ):
            raise NotFoundError("This job's upload is not kept on this machine.")
        return self._spool.path(id)

    def history(self, caller: Caller, search: Search) -> History:
        limit = USUAL_PAGE if search.limit is None else search.limit
        if not 1 <= limit <= LARGEST_PAGE:
            raise RefusedError(f"The limit must be from 1 to {LARGEST_PAGE}.", "bad_request")
        if search.sha256 is not None:
            search = replace(search, sha256=checked_hash(search.sha256))
        rows = self._book.page(caller.sees_only, search, limit + 1)
        jobs = (as_entry(row, self._service) for row in rows[:limit])
        wanted = [job for job in jobs if search.verdict in (None, job.verdict)]
        return History(wanted, rows[limit - 1].number if rows[limit:] else None)

    def pages(self, caller: Caller, search: Search) -> Iterator[list[Job]]:
        while True:
            page = self.history(caller, search)
            yield page.jobs
            if page.next is None:
                return
            search = replace(search, before=page.next)

    def _drop_upload(self, id: str) -> None:
        self._book.release_upload(id)
        self._spool.drop(id)

"""The core service for remote callers. gRPC, HTTP and the desk only translate to and from it."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from vouchdesk import results
from vouchdesk.errors import MediaError, RefusedError, UnavailableError
from vouchdesk.home import home
from vouchdesk.payload import is_text_file
from vouchdesk.proofs.text import as_caption, require_text
from vouchdesk.results import Failure, Job, JobKind, JobState, Progress, Role, Stage
from vouchdesk_models.media.source import Pulse
from vouchdesk_server import metrics
from vouchdesk_server.access.accounts import Accounts
from vouchdesk_server.access.audit import Auditor
from vouchdesk_server.access.keys import Keys
from vouchdesk_server.access.roles import Caller
from vouchdesk_server.calls import Door
from vouchdesk_server.exhibits import Exhibits
from vouchdesk_server.explanation import without_original
from vouchdesk_server.jobs.book import Book, Order
from vouchdesk_server.jobs.deeds import Deeds
from vouchdesk_server.jobs.finder import Finder
from vouchdesk_server.jobs.keeper import Keeper
from vouchdesk_server.jobs.outcomes import Outcome
from vouchdesk_server.jobs.requests import JobRequests
from vouchdesk_server.jobs.reviews import Reviews
from vouchdesk_server.jobs.runner import Runner
from vouchdesk_server.jobs.spool import Spool
from vouchdesk_server.live.streams import Streams
from vouchdesk_server.monitor.watchman import Watchman
from vouchdesk_server.service import Asking, Inspection, Service, Signing, checked_hash
from vouchdesk_server.settings import Settings
from vouchdesk_server.store import open_store
from vouchdesk_server.uploads import Upload
from vouchdesk_server.webhooks.courier import Courier
from vouchdesk_server.webhooks.outbox import flags
from vouchdesk_server.work import Report, WorkQueue
from vouchdesk_server.workers import Task, Workers

_WATCH_PAUSES = (0.02, 0.5)
_CANCEL_SECONDS = 10
_HISTORY_WAIT_SECONDS, _HISTORY_BACKLOG_SECONDS = 5, 60
_LONGEST_NAME = 1000
_WAITING_EXHIBITS = 500

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """All that may come with an upload. Each call reads those that concern it."""

    name: str | None = None
    explain: bool = False
    receipt: str | None = None
    c2pa: bool = False
    kind: JobKind | None = None
    idempotency_key: str | None = None
    caption: str | None = None
    credit: str | None = None
    parent: str | None = None
    override: str | None = None
    as_text: bool = False

    @property
    def asking(self) -> Asking:
        return Asking(as_caption(self.caption), self.as_text or is_text_file(self.name))

    @property
    def said(self) -> Signing:
        return Signing(self.caption, self.credit, self.parent, self.override)


Receive = Callable[[Upload], Awaitable[Options]]
"""Fills the upload from the call."""


class Gateway:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.service = settings, Service(settings)
        settings.open_pack().verified()  # a bad pack stops the server, and not each worker
        self._workers, job_workers = (Workers(settings, background) for background in (False, True))
        self._pools = (self._workers, job_workers)
        self._recording = ThreadPoolExecutor(1, "history")
        store, self._spool = open_store(settings.places), Spool(home())
        self._keys, self.auditor = Keys(store), Auditor(store)
        self._keys.provide_local()
        self.accounts = Accounts(store)
        self.door = Door(self._keys, self.accounts)
        self._book = Book(store, self._spool.id, (version("vouchdesk"), settings.limits))
        self._deeds, job_deeds = (
            Deeds(self.service, pool, self._book, self.auditor) for pool in self._pools
        )
        common = (self._book, self._spool)
        runner = Runner(settings, *common, job_deeds, self._keys)
        self.jobs = JobRequests(settings, self.service, *common, self.auditor, runner.wake)
        rounds = (store, self._spool.id, partial(self.jobs.job, None))
        couriers = [
            partial(Courier(name, hook, settings.moderation).send_due, *rounds)
            for name, hook in settings.webhooks.items()
        ]
        self.reviews = Reviews(store, self.jobs, self.auditor)
        # A long conversion must not hold up a CMS that waits for a check.
        self._making = WorkQueue(settings.workers, _WAITING_EXHIBITS)
        self.watchman = Watchman(settings, store, self._making, job_workers)
        chores = [self._workers.retire_idle, job_workers.retire_idle, self.watchman.look]
        self._keeper = Keeper(settings, *common, runner, couriers, [self.reviews.sweep], chores)
        self._queue = WorkQueue(settings.workers, settings.queue_size)
        self.finder = Finder(store, self.service, self.reviews)
        self.exhibits = Exhibits(self.jobs, self._spool, self._making, job_workers)
        self.live = Streams(settings, self.service.models, self.door, lambda: self.stopping)
        self.stopping = False

    def start(self) -> None:
        self._workers.warm_up()
        self._keeper.start()

    def close(self) -> None:
        self._making.close()
        self._keeper.close()
        self._queue.close()
        self._workers.close()
        self._recording.shutdown()
        self._spool.close()

    def require_ready(self) -> None:
        """It blocks, since it asks the store."""
        if self.stopping:
            raise UnavailableError("The server is shutting down.")
        self.count_jobs()
        for pool in self._pools:
            pool.require_working()

    def count_jobs(self) -> None:
        """Brings the gauges up to date."""
        for state, count in self._book.unfinished().items():
            metrics.UNFINISHED_JOBS.labels(state).set(count)

    async def check(self, caller: Caller, receive: Receive, report: Report) -> results.CheckResult:
        def work(pulse: Pulse) -> tuple[Inspection, results.CheckResult]:
            return self._deeds.check(upload.media, order.sha256, pulse, asking, options.explain)

        async with self._receiving(caller, receive) as (upload, options):
            asking = options.asking
            order = Order(caller, JobKind.CHECK, upload.sha256, options.name, asking)
            try:
                seen, result = await self._queue.run(work, report, upload.quick)
            except MediaError as error:
                await self._remember(order, Failure(error.code, error.message), error)
                raise
            await self._remember(order, seen, result)
        shown = result if caller.may(Role.SIGN) else without_original(result)
        return replace(shown, file=options.name)

    async def verify(
        self, caller: Caller, receive: Receive, report: Report
    ) -> results.VerifyResult:
        async with self._receiving(caller, receive) as (upload, options):
            if options.explain:
                caller.require(Role.SIGN, "see signed originals")
            asked = {"explain": options.explain, "receipt": options.receipt}
            task = Task(Service.verify, upload.media, upload.sha256, asked)
            result: results.VerifyResult = await self._queue.run(
                partial(self._workers.run, task), report, upload.quick
            )
        return replace(result, file=options.name)

    @asynccontextmanager
    async def signing(
        self, caller: Caller, receive: Receive, report: Report
    ) -> AsyncIterator[tuple[results.SignResult, Path | None]]:
        """Gives the credentialed copy too, if one was asked for, and deletes it afterwards."""
        copy = self._spool.arriving / uuid.uuid4().hex

        def work(pulse: Pulse) -> results.SignResult:
            order = Order(caller, JobKind.SIGN, upload.sha256, options.name, options.said)
            result = self._deeds.sign(
                caller.key.name, upload.media, order.sha256, pulse, options.said, withdrawn, made
            )
            self._record(order, result)  # here, since it is signed even if the caller has gone
            return replace(result, file=options.name)

        try:
            async with self._receiving(caller, receive) as (upload, options):
                made = copy if options.c2pa else None
                withdrawn = await asyncio.to_thread(self.service.withdrawn_record, upload.sha256)
                result = await self._queue.run(work, report, upload.quick)
            yield result, made
        finally:
            copy.unlink(missing_ok=True)

    def revoke(self, caller: Caller, sha256: str, reason: str) -> results.RevokeResult:
        with self.auditor.recording(caller.actor, "revoke", checked_hash(sha256)):
            return self.service.revoke(sha256, reason)

    def audit_ledger(self, caller: Caller) -> results.AuditResult:
        with self.auditor.recording(caller.actor, "ledger audit"):
            return self.service.audit()

    async def submit(self, caller: Caller, receive: Receive) -> Job:
        async with self._receiving(caller, receive) as (upload, options):
            kind = options.kind or JobKind.CHECK
            if kind == JobKind.SIGN:
                caller.require(Role.SIGN, "sign")
                require_text(**vars(options.said))
            elif options.said != Signing(options.caption):
                raise RefusedError(
                    "A credit, parent or override needs the kind sign.", "bad_request"
                )
            require_text(idempotency_key=options.idempotency_key)
            said = options.said if kind == JobKind.SIGN else options.asking
            if options.parent is not None:
                checked_hash(options.parent)
            order = Order(caller, kind, upload.sha256, options.name, said, options.idempotency_key)
            return await asyncio.to_thread(self.jobs.submit, order, upload)

    async def watch(
        self, caller: Caller, id: str, seconds: float = float("inf")
    ) -> AsyncIterator[Progress | Job]:
        """Each change in progress, and then the job, once it has finished or the time is up."""
        deadline, pause, shown = time.monotonic() + seconds, _WATCH_PAUSES[0], None
        while True:
            job = await asyncio.to_thread(self.jobs.job, caller, id)
            if job.state.finished or time.monotonic() >= deadline:
                yield job
                return
            stage = Stage.QUEUED if job.state == JobState.QUEUED else Stage.ANALYSING
            if (progress := Progress(stage, job.fraction)) != shown:
                yield (shown := progress)
            if self.stopping:
                raise UnavailableError("The server is shutting down. The job will go on.")
            await asyncio.sleep(pause := min(pause * 1.2, _WATCH_PAUSES[1]))
            await self.door.readmit(caller)

    async def wait(self, caller: Caller, id: str, seconds: float) -> Job:
        [job] = [event async for event in self.watch(caller, id, seconds) if isinstance(event, Job)]
        return job

    async def cancel(self, caller: Caller, id: str) -> Job:
        await asyncio.to_thread(self.jobs.cancel, caller, id)
        return await self.wait(caller, id, _CANCEL_SECONDS)

    @asynccontextmanager
    async def _receiving(
        self, caller: Caller, receive: Receive
    ) -> AsyncIterator[tuple[Upload, Options]]:
        folder, admit_size = self._spool.arriving, self.service.admit_size
        with self._queue.place() as move, closing(Upload(folder, admit_size, move)) as upload:
            options = await receive(upload)
            name = options.name and options.name.replace("\0", "\ufffd")[:_LONGEST_NAME]
            yield upload, replace(options, name=name or None)

    async def _remember(
        self, order: Order, outcome: Outcome, answer: results.CheckResult | MediaError
    ) -> None:
        """In one thread, so that no worker waits for the disk, and a caller only briefly."""
        too_late = time.monotonic() + _HISTORY_BACKLOG_SECONDS

        def write() -> None:
            if time.monotonic() < too_late:
                self._record(order, outcome, answer)
            else:
                log.error("A result is missing from the history. Its database is stuck.")

        writing = asyncio.wrap_future(self._recording.submit(copy_context().run, write))
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(writing), _HISTORY_WAIT_SECONDS)

    def _record(
        self, order: Order, outcome: Outcome, answer: results.CheckResult | MediaError | None = None
    ) -> None:
        """The caller still gets the answer when the history cannot take it."""
        key_name = order.caller.key.name
        notices = flags(self.settings, key_name, order.sha256, answer) if answer else []
        try:
            self._book.record(order, outcome, notices)
        except UnavailableError as error:
            log.error("A result is missing from the history. %s", error)

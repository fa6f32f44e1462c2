"""Open files in processes of their own, so that a decoder's crash or hang costs one file."""

import ctypes
import io
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from vouchdesk.errors import MediaError, ServerError, UnavailableError, VouchdeskError
from vouchdesk_models.checks.base import Check
from vouchdesk_models.errors import ModelsError
from vouchdesk_models.media.source import Pulse
from vouchdesk_server import metrics
from vouchdesk_server.logs import request_id, start_logging
from vouchdesk_server.service import Service
from vouchdesk_server.settings import Settings
from vouchdesk_server.work import REPORT_EVERY_SECONDS, Abandoned

_CRASHED = "decoder_crashed"
_PATIENCE_SECONDS = 5  # for a worker that was told to stop
_IDLE_SECONDS = 300
_HEAVY_SECONDS = 0.5
_BACKGROUND_NICENESS = 10
PRELOADED_PACK = "_VOUCHDESK_PRELOADED_PACK"
preloaded: dict[str, list[Check]] = {}
"""By the pack's hash, in a worker that was forked with them."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    method: Callable[..., Any]
    """Of Service, or any function that takes one first."""
    media: bytes | Path
    sha256: str
    options: dict[str, Any] = field(default_factory=dict)
    c2pa_to: Path | None = None
    request_id: str | None = field(default_factory=request_id.get)


class Workers:
    """Each calling thread borrows a process, which is started if none is idle."""

    def __init__(self, settings: Settings, background: bool) -> None:
        self._start = partial(
            _Worker, _starter(settings), settings, _BACKGROUND_NICENESS * background
        )
        self._stall_seconds = settings.stall_seconds
        self._idle: list[_Worker] = []
        self._lock, self._closed = threading.Lock(), False
        self._can_start, self._probing = True, threading.Lock()

    def warm_up(self) -> None:
        self._idle.append(self._start())

    def require_working(self) -> None:
        """If the last worker did not start, it tries another, for one caller at a time."""
        if self._can_start:
            return
        if not self._probing.acquire(blocking=False):
            raise UnavailableError("No worker has started yet.")
        try:
            self.run(Task(_nothing, b"", ""), lambda _: None)
        finally:
            self._probing.release()

    def run(self, task: Task, pulse: Pulse) -> Any:
        """If `pulse` raises Abandoned the work is stopped, unless it finishes first."""
        try:
            return self._run_once(task, pulse)
        except MediaError as error:
            if error.code != _CRASHED:
                raise
        return self._run_once(task, pulse)  # the worker may have been killed from outside

    def _run_once(self, task: Task, pulse: Pulse) -> Any:
        with self._lock:
            self._idle = [worker for worker in self._idle if worker.process.is_alive()]
            worker = self._idle.pop() if self._idle else None
        try:
            worker = worker or self._start()
            outcome = worker.run(task, pulse, self._stall_seconds)
        except BaseException as error:
            self._can_start = not isinstance(error, UnavailableError)
            if worker:
                worker.kill()
            raise
        with self._lock:
            self._can_start = True
            self._idle.append(worker)
        if self._closed:  # a worker that was left alive would keep this process from ending
            self.close()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def close(self) -> None:
        """One that has work in hand ends with it."""
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().kill()

    def retire_idle(self) -> None:
        """Each holds the models. The last one used stays."""
        with self._lock:
            while self._idle[1:] and time.monotonic() - self._idle[0].heard > _IDLE_SECONDS:
                self._idle.pop(0).kill()


def _nothing(*_: object) -> bool:
    return True


def _starter(settings: Settings) -> Any:
    """Never a fork of this process, which would copy gRPC's threads."""
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    multiprocessing.set_forkserver_preload([f"{__package__}.preload"])
    # Without the second, modules would be imported from the current folder.
    os.environ |= {PRELOADED_PACK: str(settings.open_pack().folder), "PYTHONSAFEPATH": "1"}
    return multiprocessing.get_context("forkserver")


class _Worker:
    def __init__(self, starter: Any, settings: Settings, niceness: int) -> None:
        try:
            self._pipe, theirs = starter.Pipe()
            with theirs:
                self.process = starter.Process(target=_work, args=(theirs, settings, niceness))
                self.process.start()
        except (OSError, EOFError) as error:
            raise UnavailableError(f"No worker starts: {error}.") from error
        self.heard = time.monotonic()

    def run(self, task: Task, pulse: Pulse, stall_seconds: float) -> object:
        """Raises only when this process is of no more use."""
        fraction, stopping, self.heard = None, False, time.monotonic()
        try:
            self._pipe.send(task)
            while time.monotonic() - self.heard < (
                _PATIENCE_SECONDS if stopping else stall_seconds
            ):
                if self._pipe.poll(REPORT_EVERY_SECONDS):
                    message, self.heard = self._pipe.recv(), time.monotonic()
                    if not isinstance(message, float):
                        return message
                    fraction = message
                try:
                    if not stopping:
                        pulse(fraction or 0)
                except Abandoned:
                    self._pipe.send(None)
                    stopping, self.heard = True, time.monotonic()
        except (EOFError, OSError) as error:
            if fraction is None:  # it had not yet opened the file
                raise UnavailableError("No worker starts. The server's log says why.") from error
            raise self._failure("crashed on this file", _CRASHED) from error
        if stopping:
            raise Abandoned
        raise self._failure(f"made no progress on this file in {stall_seconds:g} s", "decoder_hung")

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()

    def _failure(self, how: str, code: str) -> MediaError:
        metrics.WORKER_FAILURES.labels(code).inc()
        log.warning("A worker %s.", how)
        return MediaError(f"The decoder {how}.", code)


def _work(pipe: Connection, settings: Settings, niceness: int) -> None:
    # A terminal or systemd signals the whole group, and work in hand must outlast that.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_die_with_the_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(niceness)
    start_logging()
    service = Service(settings)
    try:
        service.models.load(preloaded)
    except ModelsError as error:
        log.error("A worker cannot start. %s", error)
        return
    try:
        while True:
            if task := pipe.recv():  # None is a call to stop that came too late
                pipe.send(0.0)
                started = time.process_time()
                pipe.send(_attempt(service, task, pipe))
                if time.process_time() - started > _HEAVY_SECONDS:
                    _give_back_memory()
    except EOFError, OSError:
        return


def _give_back_memory() -> None:
    """Or glibc would keep that of the largest picture seen. Taking it again costs time."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _attempt(service: Service, task: Task, pipe: Connection) -> object:
    request_id.set(task.request_id)
    reported = time.monotonic()

    def pulse(fraction: float) -> None:
        nonlocal reported
        due = time.monotonic() - reported > REPORT_EVERY_SECONDS
        if (due or fraction >= 1) and pipe.poll():  # a signing's last pulse must see a stop
            raise Abandoned
        if due:
            reported = time.monotonic()
            pipe.send(float(fraction))

    try:
        with ExitStack() as files:
            media, options = task.media, dict(task.options)
            file = files.enter_context(
                media.open("rb") if isinstance(media, Path) else io.BytesIO(media)
            )
            if task.c2pa_to:
                options["c2pa_to"] = files.enter_context(task.c2pa_to.open("w+b"))
            return task.method(service, file, task.sha256, pulse, **options)
    except Abandoned as error:
        return error
    except Exception as error:
        return as_known(error)


def as_known(error: Exception) -> VouchdeskError:
    """What a caller may be told. The rest goes to the log."""
    if isinstance(error, VouchdeskError):
        return error
    log.error("A call failed.", exc_info=error)
    return ServerError("The server failed on this call. Its log has the cause.")


def _die_with_the_server() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)

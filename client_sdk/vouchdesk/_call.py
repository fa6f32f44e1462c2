"""One call over all its attempts: upload, progress, result, and retries with backoff."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import grpc

from vouchdesk import wire
from vouchdesk._connection import Connection
from vouchdesk.errors import OverloadedError, ServerError, UnavailableError
from vouchdesk.payload import Media, Payload
from vouchdesk.results import CheckResult, Progress
from vouchdesk.v1 import check_pb2, check_pb2_grpc

R = TypeVar("R")
OnProgress = Callable[[Progress], object]

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 8.0


@dataclass(frozen=True)
class Method(Generic[R]):
    """A call that uploads a file, and answers with progress events and then a result."""

    rpc: Callable[[grpc.Channel], Any]
    request: Callable[..., Any]
    result: type[R]


CHECK = Method(
    lambda channel: check_pb2_grpc.CheckServiceStub(channel).Check,
    check_pb2.CheckRequest,
    CheckResult,
)


class Call(Generic[R]):
    def __init__(self, connection: Connection, method: Method[R], timeout: float | None) -> None:
        timeout = connection.timeout if timeout is None else timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._connection, self._method = connection, method
        self._cancelled = threading.Event()
        self._responses: Any = None

    def run(self, media: Media, on_progress: OnProgress | None) -> R:
        with Payload(media) as payload:
            failures = 0
            while True:
                try:
                    result = self._attempt(payload, on_progress)
                    return replace(result, file=payload.name)  # type: ignore[type-var]
                except grpc.RpcError as failure:
                    error = wire.error_from(failure, self._connection.address)
                if payload.failure:
                    raise payload.failure
                passing = isinstance(error, OverloadedError | UnavailableError)
                if not (passing and failures < self._connection.retries and self._pause(failures)):
                    raise error
                failures += 1

    def cancel(self) -> None:
        """From any thread. The server stops its work."""
        self._cancelled.set()
        if self._responses is not None:
            self._responses.cancel()

    def _attempt(self, payload: Payload, on_progress: OnProgress | None) -> R:
        requests = (self._method.request(upload=part) for part in payload.parts())
        self._responses = self._connection._start(self._method.rpc, requests, self._time_left())
        result = None
        try:
            if self._cancelled.is_set():
                self._responses.cancel()
            for response in self._responses:
                if response.HasField("result"):
                    result = wire.from_message(response.result, self._method.result)
                elif response.HasField("progress") and on_progress:
                    on_progress(wire.from_message(response.progress, Progress))
        finally:
            self._responses.cancel()  # stops the server's work if the caller was interrupted
        if result is None:
            raise ServerError("The server ended the call without a result.")
        return result

    def _pause(self, failures: int) -> bool:
        """Wait before the next attempt. False if there is to be none."""
        pause = min(_FIRST_PAUSE * 2 ** min(failures, 16), _LONGEST_PAUSE) * random.uniform(0.5, 1)
        left = self._time_left()
        return (left is None or left > pause) and not self._cancelled.wait(pause)

    def _time_left(self) -> float | None:
        return None if self._deadline is None else max(0.0, self._deadline - time.monotonic())

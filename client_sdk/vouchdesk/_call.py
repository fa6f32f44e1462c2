"""What the sync and async clients share: settings, retries and the reading of replies."""

import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import grpc

from vouchdesk import wire
from vouchdesk.errors import OverloadedError, ServerError, UnavailableError
from vouchdesk.payload import Payload
from vouchdesk.results import Progress

R = TypeVar("R")
OnProgress = Callable[[Progress], object]

DEFAULT_ADDRESS = "127.0.0.1:50051"
CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # media goes to the address given, and through nothing else
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.keepalive_time_ms", 60_000),  # notices a server that vanishes in mid-call
]
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 8.0


class BaseClient:
    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        api_key: str | None = None,
        *,
        timeout: float | None = None,
        retries: int = 4,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        """Nothing connects until the first call.

        `api_key` defaults to VOUCHDESK_API_KEY. `timeout` is in seconds for a whole call,
        retries included. `credentials` turns on TLS.
        """
        if address.startswith(("http://", "https://", "grpc://")) or not address.strip():
            raise ValueError(f'The address must be HOST:PORT, not "{address}".')
        key = (api_key or os.environ.get("VOUCHDESK_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The API key holds characters that no key has.")
        self.address, self.timeout, self.retries = address, timeout, retries
        self._credentials = credentials
        self._metadata = (("authorization", f"Bearer {key}"),) if key else ()
        self._channels: dict[Any, Any] = {}


@dataclass(frozen=True)
class Method(Generic[R]):
    """A call that uploads a file, and answers with progress events and then a result."""

    stub: Callable[[Any], Any]
    request: Callable[..., Any]
    result: type[R]


class Call(Generic[R]):
    """One call, over all its attempts."""

    def __init__(
        self,
        client: BaseClient,
        method: Method[R],
        payload: Payload,
        timeout: float | None,
        on_progress: OnProgress | None,
    ) -> None:
        timeout = client.timeout if timeout is None else timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._client, self._method, self._payload = client, method, payload
        self._on_progress = on_progress
        self._failures = 0
        self._result: R | None = None

    def start(self, channel: object, requests: object) -> Any:
        rpc = self._method.stub(channel)
        return rpc(requests, timeout=self._time_left(), metadata=self._client._metadata)

    def receive(self, response: Any) -> None:
        if response.HasField("result"):
            self._result = wire.from_message(response.result, self._method.result)
        elif response.HasField("progress") and self._on_progress:
            self._on_progress(wire.from_message(response.progress, Progress))

    def result(self) -> R:
        if self._result is None:
            raise ServerError("The server ended the call without a result.")
        return replace(self._result, file=self._payload.name)  # type: ignore[type-var]

    def pause_after(self, failure: grpc.RpcError) -> float:
        """Seconds to wait before the next attempt. Raises if there is to be none."""
        if self._payload.failure:
            raise self._payload.failure from None
        error = wire.error_from(failure, self._client.address)
        pause = min(_FIRST_PAUSE * 2.0**self._failures, _LONGEST_PAUSE) * random.uniform(0.5, 1)
        self._failures += 1
        left = self._time_left()
        passing = isinstance(error, OverloadedError | UnavailableError)
        if (
            not passing
            or self._failures > self._client.retries
            or (left is not None and left < pause)
        ):
            raise error from None
        return pause

    def _time_left(self) -> float | None:
        return None if self._deadline is None else max(0.0, self._deadline - time.monotonic())

"""The blocking client."""

import os
import time
from typing import Self

import grpc

from vouchdesk import _methods
from vouchdesk._call import CHANNEL_OPTIONS, BaseClient, Call, Method, OnProgress, R
from vouchdesk.payload import Media, Payload
from vouchdesk.results import CheckResult


class Client(BaseClient):
    """Safe to share between threads, and to create before a fork."""

    def check(
        self, media: Media, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> CheckResult:
        """Judge a path, bytes or binary file, or raise a VouchdeskError."""
        return self._upload(_methods.CHECK, media, timeout, on_progress)

    def close(self) -> None:
        if channel := self._channels.pop(os.getpid(), None):
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _upload(
        self, method: Method[R], media: Media, timeout: float | None, on_progress: OnProgress | None
    ) -> R:
        with Payload(media) as payload:
            call = Call(self, method, payload, timeout, on_progress)
            while True:
                requests = (method.request(upload=part) for part in payload.parts())
                responses = call.start(self._channel(), requests)
                try:
                    for response in responses:
                        call.receive(response)
                    return call.result()
                except grpc.RpcError as failure:
                    time.sleep(call.pause_after(failure))
                finally:
                    responses.cancel()  # stops the server's work if the caller is interrupted

    def _channel(self) -> object:
        """A connection must not be shared with a forked process."""
        if os.getpid() not in self._channels:
            self._channels.setdefault(
                os.getpid(),
                grpc.secure_channel(self.address, self._credentials, CHANNEL_OPTIONS)
                if self._credentials
                else grpc.insecure_channel(self.address, CHANNEL_OPTIONS),
            )
        return self._channels[os.getpid()]

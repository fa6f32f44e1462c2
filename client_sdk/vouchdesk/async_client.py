"""The asyncio client."""

import asyncio
import os
from collections.abc import AsyncIterator
from typing import Self

import grpc

from vouchdesk import _methods
from vouchdesk._call import CHANNEL_OPTIONS, BaseClient, Call, Method, OnProgress, R
from vouchdesk.payload import Media, Payload
from vouchdesk.results import CheckResult


class AsyncClient(BaseClient):
    """Takes Client's arguments. Files are read off the event loop."""

    async def check(
        self, media: Media, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> CheckResult:
        """As Client.check. Cancelling the task stops the server's work."""
        return await self._upload(_methods.CHECK, media, timeout, on_progress)

    async def close(self) -> None:
        if channel := self._channels.pop(_owner(), None):
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _upload(
        self, method: Method[R], media: Media, timeout: float | None, on_progress: OnProgress | None
    ) -> R:
        with await asyncio.to_thread(Payload, media) as payload:
            call = Call(self, method, payload, timeout, on_progress)
            while True:
                responses = call.start(self._channel(), _requests(method, payload))
                try:
                    async for response in responses:
                        call.receive(response)
                    return call.result()
                except grpc.RpcError as failure:
                    await asyncio.sleep(call.pause_after(failure))
                finally:
                    responses.cancel()

    def _channel(self) -> object:
        """A channel belongs to one process and one event loop."""
        if _owner() not in self._channels:
            self._channels = {k: v for k, v in self._channels.items() if not k[1].is_closed()}
            self._channels[_owner()] = (
                grpc.aio.secure_channel(self.address, self._credentials, CHANNEL_OPTIONS)
                if self._credentials
                else grpc.aio.insecure_channel(self.address, CHANNEL_OPTIONS)
            )
        return self._channels[_owner()]


def _owner() -> tuple[int, asyncio.AbstractEventLoop]:
    return os.getpid(), asyncio.get_running_loop()


async def _requests(method: Method[R], payload: Payload) -> AsyncIterator[object]:
    parts = payload.parts()
    while (part := await asyncio.to_thread(next, parts, None)) is not None:
        yield method.request(upload=part)

"""The asyncio client."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from vouchdesk._call import CHECK, Call, OnProgress, R
from vouchdesk._connection import Connection
from vouchdesk.payload import Media
from vouchdesk.results import CheckResult, Progress


class AsyncClient(Connection):
    """Takes Client's arguments. Cancelling a task stops the server's work."""

    async def check(
        self, media: Media, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> CheckResult:
        """As Client.check. `on_progress` is called in the event loop."""
        return await _run(Call(self, CHECK, timeout), media, on_progress)

    async def close(self) -> None:
        await asyncio.to_thread(self._disconnect)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def _run(call: Call[R], media: Media, on_progress: OnProgress | None) -> R:
    """A thread for each call, because grpc.aio hangs in a process forked after its first use."""
    loop = asyncio.get_running_loop()

    def relay(progress: Progress) -> None:
        if on_progress:
            loop.call_soon_threadsafe(on_progress, progress)

    thread = ThreadPoolExecutor(1, "vouchdesk")
    try:
        return await loop.run_in_executor(thread, call.run, media, relay)
    finally:
        call.cancel()
        thread.shutdown(wait=False)

"""What every call that uploads a file does: admit, receive, queue, and report failures."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from typing import Any, BinaryIO

import grpc

from vouchdesk import wire
from vouchdesk.errors import ServerError, UploadError, VouchdeskError
from vouchdesk.home import home, private_folder
from vouchdesk.payload import CHUNK_BYTES
from vouchdesk.results import Progress, Stage
from vouchdesk_models.media.source import Pulse
from vouchdesk_server.service import Service
from vouchdesk_server.settings import Settings
from vouchdesk_server.uploads import Upload
from vouchdesk_server.work import REPORT_EVERY_SECONDS, Report, WorkQueue

Context = grpc.aio.ServicerContext[Any, Any]
Action = Callable[[BinaryIO, str, Pulse], object]
"""Given the uploaded file, its hash and a pulse, returns the call's result."""

log = logging.getLogger(__name__)


@asynccontextmanager
async def typed_failures(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except Exception as error:
        if context.done():
            return
        if not isinstance(error, VouchdeskError):
            log.exception("A call failed")
        known = error if isinstance(error, VouchdeskError) else None
        known = known or ServerError("The server failed on this file. Its log has the cause.")
        status = wire.STATUS_OF.get(type(known), grpc.StatusCode.INTERNAL)
        await context.abort(status, known.message, ((wire.ERROR_CODE_TRAILER, known.code),))


class Uploads:
    def __init__(self, service: Service, queue: WorkQueue, settings: Settings) -> None:
        self._service, self._queue = service, queue
        self._idle_seconds = settings.upload_idle_seconds
        self.folder = private_folder(home() / "uploads")

    async def handle(
        self,
        context: Context,
        response: Callable[..., object],
        action: Callable[[Any], Action],
        made: BinaryIO | None = None,
    ) -> None:
        """`action` is given the first request, which carries the call's options.

        Whatever the action writes to `made` is sent back in chunks, before the result.
        """

        async def report(progress: Progress) -> None:
            await context.write(response(progress=wire.to_fields(progress)))

        async with typed_failures(context):
            with self._queue.place():
                first = await self._next(context, "size")
                self._service.admit_size(first.upload.size)
                act = action(first)
                with closing(Upload(first.upload.size, self.folder)) as upload:
                    sha256 = await self._receive(context, upload, report)
                    result = await self._queue.run(lambda p: act(upload.file, sha256, p), report)
            if made:
                made.seek(0)
                while chunk := made.read(CHUNK_BYTES):
                    await context.write(response(chunk=chunk))
            await context.write(response(result=wire.to_fields(result)))

    async def _receive(self, context: Context, upload: Upload, report: Report) -> str:
        reported = time.monotonic()
        while (part := (await self._next(context, "chunk", "sha256")).upload).HasField("chunk"):
            upload.add(part.chunk)
            if time.monotonic() - reported > REPORT_EVERY_SECONDS:
                reported = time.monotonic()
                await report(Progress(Stage.UPLOADING, upload.fraction))
        sha256 = upload.finish(part.sha256)
        await report(Progress(Stage.UPLOADING, 1))
        return sha256

    async def _next(self, context: Context, *expected: str) -> Any:
        try:
            async with asyncio.timeout(self._idle_seconds):
                request = await context.read()
        except TimeoutError:
            raise UploadError(f"The upload stalled for {self._idle_seconds:g} seconds.") from None
        if request is grpc.aio.EOF:
            raise UploadError("The upload ended before its SHA-256 arrived.")
        if request.upload.WhichOneof("part") not in expected:
            raise UploadError("An upload is its size, then its chunks, then its SHA-256.")
        return request

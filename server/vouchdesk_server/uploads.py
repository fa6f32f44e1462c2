"""Receive a file in bounded memory, and release it only if it is what was declared."""

import asyncio
import hashlib
import os
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from vouchdesk.errors import UnavailableError, UploadError
from vouchdesk.home import sync_folder
from vouchdesk_server.lanes import START_BYTES, is_quick

_IN_MEMORY_BYTES = 4 * 1024**2  # so that photos can be checked even with a full disk


class Upload:
    def __init__(
        self, folder: Path, admit_size: Callable[[int], None], admit_kind: Callable[[bool], None]
    ) -> None:
        self._path = folder / uuid.uuid4().hex
        self._admit_size, self._admit_kind = admit_size, admit_kind
        self.quick = True
        self._held = bytearray()
        self._file: BinaryIO | None = None
        self._declared: int | None = None
        self._received = 0
        self._digest = hashlib.sha256()

    @property
    def fraction(self) -> float:
        return self._received / self._declared if self._declared else 1.0

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    @property
    def media(self) -> bytes | Path:
        return self._path if self._file else bytes(self._held)

    def declare(self, size: int) -> None:
        self._admit_size(size)
        self._declared = size

    def add(self, chunk: bytes) -> None:
        self._received += len(chunk)
        if self._declared is not None and self._received > self._declared:
            raise UploadError(f"More than the declared {self._declared:,} bytes arrived.")
        self._admit_size(self._received)
        self._digest.update(chunk)
        self._held += chunk
        if self._received - len(chunk) < START_BYTES <= self._received:
            self.quick = is_quick(bytes(self._held[:START_BYTES]))
            self._admit_kind(self.quick)
        if self._received > _IN_MEMORY_BYTES:
            self._spill()

    def finish(self, sha256: str | None) -> None:
        if self._declared not in (None, self._received):
            raise UploadError(
                f"Only {self._received:,} of the declared {self._declared:,} bytes arrived."
            )
        if sha256 is not None and sha256.lower() != self.sha256:
            raise UploadError("The upload does not match its declared SHA-256.")
        if self._received < START_BYTES:
            self._admit_kind(self.quick)

    def keep(self, path: Path) -> None:
        """It is on disk once this returns."""
        with _storing():
            with self._spill() as file:
                os.fsync(file.fileno())
            self._path.replace(path)
            sync_folder(path.parent)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk fails again as the buffer is dropped
                self._file.close()
            self._path.unlink(missing_ok=True)

    def _spill(self) -> BinaryIO:
        with _storing():
            self._file = self._file or self._path.open("xb")
            self._file.write(self._held)
            self._file.flush()
        self._held.clear()
        return self._file


async def unless_stalled[T](part: Awaitable[T], seconds: float) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await part
    except TimeoutError:
        raise UploadError(f"The upload stalled for {seconds:g} seconds.") from None


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"The server cannot store the upload: {error.strerror}."
        raise UnavailableError(message, "storage_failed") from error

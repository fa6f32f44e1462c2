"""Receive a file in bounded memory, and release it only if it is what was declared."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from vouchdesk.errors import UnavailableError, UploadError

_IN_MEMORY_BYTES = 4 * 1024**2


class Upload:
    """Its file has no name, so nothing is left behind even by a crash."""

    def __init__(self, size: int, folder: Path) -> None:
        spool = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
        self.file = cast(BinaryIO, spool)
        self._size = size
        self._received = 0
        self._digest = hashlib.sha256()

    @property
    def fraction(self) -> float:
        return self._received / self._size if self._size else 1.0

    def add(self, chunk: bytes) -> None:
        self._received += len(chunk)
        if self._received > self._size:
            raise UploadError(f"More than the declared {self._size:,} bytes arrived.")
        self._digest.update(chunk)
        try:
            self.file.write(chunk)
            self.file.flush()
        except OSError as error:
            message = f"The server cannot store the upload: {error.strerror}."
            raise UnavailableError(message, "storage_failed") from error

    def finish(self, sha256: str) -> str:
        """The hash of what arrived."""
        if self._received != self._size:
            raise UploadError(
                f"Only {self._received:,} of the declared {self._size:,} bytes arrived."
            )
        if sha256.lower() != self._digest.hexdigest():
            raise UploadError("The upload does not match its declared SHA-256.")
        return self._digest.hexdigest()

    def close(self) -> None:
        with suppress(OSError):  # a full disk fails again as the buffer is dropped
            self.file.close()

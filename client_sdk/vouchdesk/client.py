"""The blocking client."""

from typing import Self

from vouchdesk._call import CHECK, Call, OnProgress
from vouchdesk._connection import Connection
from vouchdesk.payload import Media
from vouchdesk.results import CheckResult


class Client(Connection):
    """Safe to share between threads, and to create before a fork."""

    def check(
        self, media: Media, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> CheckResult:
        """Judge a path, bytes or binary file, or raise a VouchdeskError."""
        return Call(self, CHECK, timeout).run(media, on_progress)

    def close(self) -> None:
        self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

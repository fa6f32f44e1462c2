"""Where a command's work is done: in this process, or by a server."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar, cast

import typer

from vouchdesk import Client, DeadlineError
from vouchdesk.payload import Payload
from vouchdesk.results import CheckResult, Progress, Stage

if TYPE_CHECKING:
    from vouchdesk_models.media.source import Pulse

R = TypeVar("R")
OnProgress = Callable[[Progress], object]


class Local:
    """The core service behind the calls of a Client."""

    def __init__(self, timeout: float | None, pack: Path | None) -> None:
        from vouchdesk_server.service import Service
        from vouchdesk_server.settings import load_settings

        self._service = Service(load_settings(pack=pack))
        self._timeout = timeout

    def check(self, media: str, *, on_progress: OnProgress) -> CheckResult:
        return self._run(self._service.check, media, on_progress)

    def _run(
        self, action: "Callable[[BinaryIO, None, Pulse], R]", path: str, on_progress: OnProgress
    ) -> R:
        started = time.monotonic()

        def pulse(fraction: float) -> None:
            if self._timeout is not None and time.monotonic() - started > self._timeout:
                raise DeadlineError("There was no result before the timeout.")
            on_progress(Progress(Stage.ANALYSING, fraction))

        with Payload(path) as payload:
            result = action(cast(BinaryIO, payload.file), None, pulse)
        return replace(result, file=path)  # type: ignore[type-var]


def open_backend(server: str | None, timeout: float | None, pack: Path | None) -> Client | Local:
    if server is None:
        return Local(timeout, pack)
    if pack is not None:
        raise typer.BadParameter("A server uses its own pack.", param_hint="--pack")
    try:
        return Client(server, timeout=timeout)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--server") from error

"""Turn one file of an archive into one row. Local processes and Ray's actors both use this."""

import os
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from vouchdesk.errors import DeadlineError, MediaError, RefusedError, ServerError, SettingsError
from vouchdesk.payload import is_text_file
from vouchdesk.results import CheckResult
from vouchdesk_models.media.source import Pulse
from vouchdesk_models.pack import SHIPPED, Pack
from vouchdesk_server.scan.archive import Archive, Entry, unreadable
from vouchdesk_server.service import Asking, Service
from vouchdesk_server.settings import Settings
from vouchdesk_server.timecode import timestamp
from vouchdesk_server.work import Abandoned
from vouchdesk_server.workers import Task, Workers

Row = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    archive: Archive
    settings: Settings
    pack_folder: Path | None
    """None for the shipped pack, which each machine keeps in a place of its own."""
    pack_sha256: str
    signer: str | None
    """Who has asked for signing, as the audit log names them."""
    timeout: float | None


class Scanner:
    """Safe to share between threads. A file's own failure is a row, and any other raises."""

    def __init__(self, plan: Plan) -> None:
        pack = Pack(plan.pack_folder or SHIPPED)
        if pack.sha256 != plan.pack_sha256:
            raise SettingsError("The model pack is not the one that the scan began with.")
        settings = plan.settings.model_copy(update={"pack": pack.folder})
        self._plan, self._service = plan, Service(settings)
        self._workers = Workers(settings, background=True)
        if plan.signer:
            from vouchdesk_server.access.audit import Auditor
            from vouchdesk_server.store import open_store

            self._recording = Auditor(open_store(settings.places)).recording
        self.stopping = False

    def __call__(self, entry: Entry) -> Row:
        row: Row = {"file": self._plan.archive.shown(entry), "bytes": entry.size, "signed": False}
        try:
            self._service.admit_size(entry.size)
            with self._plan.archive.fetched(entry) as path:
                self._fill(row, path, is_text_file(entry.name))
        except (MediaError, RefusedError, DeadlineError, ServerError) as error:
            if error.code == "unreadable":
                self._plan.archive.require_reachable()  # it may have been lost under the file
            row |= {"error_code": error.code, "error": error.message}
        return row | {"scanned_at": timestamp(time.time())}

    def close(self) -> None:
        self._workers.close()

    def _fill(self, row: Row, path: Path, as_text: bool) -> None:
        try:
            with path.open("rb") as file:
                sha256 = row["sha256"] = self._service.hash(file)
                row["bytes"] = file.seek(0, os.SEEK_END)
        except OSError as error:
            raise unreadable(error.strerror) from error
        signer = None if as_text else self._plan.signer
        task = Task(_examine, path, sha256, {"as_text": as_text, "sign": bool(signer)})
        with self._recording(signer, "sign", sha256) if signer else nullcontext():
            cells, refusal = self._run(task)
            row |= cells
            if refusal:
                raise refusal

    def _run(self, task: Task) -> Any:
        allowed = self._plan.timeout
        deadline = time.monotonic() + (float("inf") if allowed is None else allowed)

        def pulse(_: float) -> None:
            if self.stopping or time.monotonic() > deadline:
                raise Abandoned

        try:
            return self._workers.run(task, pulse)
        except Abandoned:
            if self.stopping:
                raise
            raise DeadlineError("There was no result before the timeout.") from None


def _examine(
    service: Service, file: BinaryIO, sha256: str, pulse: Pulse, as_text: bool, sign: bool
) -> tuple[Row, RefusedError | None]:
    cells: Row = {}

    def note(checked: CheckResult) -> None:
        if service.hash(file) != sha256:  # or one file's verdict would go under another's hash
            raise unreadable("it changed while it was being checked")
        cells.update(_cells(checked))

    if not sign:
        note(service.check(file, sha256, pulse, asking=Asking(as_text=as_text)))
        return cells, None
    try:
        signed = service.sign(file, sha256, pulse, on_checked=note)
    except RefusedError as refusal:
        return cells, refusal
    return cells | {"signed": True, "status": signed.provenance.status}, None


def _cells(checked: CheckResult) -> Row:
    plain = ("media_type", "verdict", "score", "manipulation", "summary")
    cells = {name: getattr(checked, name) for name in plain}
    return cells | {"status": checked.provenance.status, "model": checked.model.version}

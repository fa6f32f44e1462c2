"""Keep each upload's record up to date with the server."""

import logging
import time
import uuid
from typing import Any

from django.contrib.contenttypes.models import ContentType
from wagtail.models import TaskState

from vouchdesk.errors import DeadlineError, MediaError, NotFoundError, VouchdeskError
from vouchdesk.integrations.wagtail import conf
from vouchdesk.integrations.wagtail.media import media_in
from vouchdesk.integrations.wagtail.models import MediaCheck, VouchdeskTask
from vouchdesk.results import Job

ASK_SECONDS = 3
_PATIENCE_SECONDS = 10
_SLOWEST_BYTES_A_SECOND = 1024**2

log = logging.getLogger("vouchdesk")


def checks_of(media: Any) -> Any:
    kind = ContentType.objects.get_for_model(media)
    return MediaCheck.objects.filter(content_type=kind, object_id=str(media.pk))


def check_of(media: Any) -> MediaCheck:
    """Its record, which starts afresh if the file was replaced."""
    file = f"{media.file.name} {getattr(media, 'file_hash', '')}"
    check: MediaCheck = MediaCheck.objects.get_or_create(
        content_type=ContentType.objects.get_for_model(media),
        object_id=str(media.pk),
        defaults={"file": file, "summary": "It has not been sent yet."},
    )[0]
    check.media = media
    if check.file != file:
        forgotten = dict.fromkeys(["job", "verdict", "status", "sha256", "summary", "signing"], "")
        check.change(file=file, ticket=uuid.uuid4(), checking=False, failed=False, **forgotten)
    return check


class Visit:
    """Several calls to the server. After one failure it makes no more, so that nobody waits."""

    def __init__(self, patience: float = 0) -> None:
        self._client, self._deadline = conf.load().client, time.monotonic() + patience
        self._trouble: VouchdeskError | None = None
        self._unsigned: str | None = None

    @property
    def problem(self) -> str | None:
        """What went wrong, other than a damaged file."""
        return self._trouble.message if self._trouble else self._unsigned

    def greet(self) -> None:
        """Finds out whether the server is up and takes the key."""
        try:
            self._client.key(timeout=ASK_SECONDS)
        except VouchdeskError as error:
            self._trouble = error

    def refresh(self, check: MediaCheck, resend: bool = False) -> None:
        """A verdict stands until a new one comes. `resend` gets one if its job has expired."""
        try:
            if self._trouble:
                raise self._trouble
            if not check.job:
                check.change(job=self._submit(check, "check", check.ticket.hex).id)
            job = self._ask(check.job)
        except NotFoundError:
            if resend or not check.verdict:
                check.change(job="", ticket=uuid.uuid4())
                self.refresh(check)
        except VouchdeskError as error:
            self._failed(check, error)
        except OSError as error:
            self._failed(check, MediaError(f"Its file cannot be read: {error.strerror or error}."))
        else:
            if job.verdict or not check.verdict:
                found = {"verdict": job.verdict or "", "status": job.status or ""}
                summary = job.summary or (job.error.message if job.error else "")
                state = {
                    "checking": not job.state.finished,
                    "failed": job.state.finished and not job.verdict,
                }
                check.change(sha256=job.sha256, summary=summary, **state, **found)

    def sign(self, check: MediaCheck) -> None:
        try:
            if not self._trouble:
                self._submit(check, "sign", f"{check.ticket.hex} sign")
                check.change(signing="sent")
        except (VouchdeskError, OSError) as error:
            self._unsigned = f"Media {check.object_id} is not signed yet: {error}"
            log.warning("%s", self._unsigned)

    def _failed(self, check: MediaCheck, error: VouchdeskError) -> None:
        if not isinstance(error, MediaError):
            self._trouble = error
        if not check.verdict:
            check.change(
                checking=False, failed=isinstance(error, MediaError), summary=error.message
            )

    def _submit(self, check: MediaCheck, kind: str, ticket: str) -> Job:
        stored = check.media.file
        seconds = ASK_SECONDS + stored.size / _SLOWEST_BYTES_A_SECOND
        with stored.storage.open(stored.name, "rb") as file:
            return self._client.submit(
                file, kind=kind, name=stored.name, idempotency_key=ticket, timeout=seconds
            )

    def _ask(self, id: str) -> Job:
        if (left := self._deadline - time.monotonic()) > 0:
            try:
                return self._client.wait(id, timeout=left)
            except DeadlineError:
                pass
        return self._client.job(id, timeout=ASK_SECONDS)


def holds(obj: Any, refresh: bool = True, patient: bool = False) -> list[MediaCheck]:
    """The media that stop this page or snippet from being published."""
    checks, visit = [check_of(media) for media in media_in(obj)], Visit(_PATIENCE_SECONDS * patient)
    # A correction to a live page does not wait on files that are out already.
    if live := type(obj)._base_manager.filter(pk=obj.pk, live=True).first():
        out = media_in(live)
        checks = [check for check in checks if check.verdict or check.media not in out]
    for check in checks if refresh else []:
        visit.refresh(check, resend=True)
    return [check for check in checks if check.holds]


def judged_in(obj: Any) -> list[MediaCheck]:
    """Its media that have a verdict. Older media get no record, which would have them sent."""
    checks = [check_of(media) for media in media_in(obj) if checks_of(media).exists()]
    return [check for check in checks if check.verdict]


def check_again(check: MediaCheck) -> None:
    check.change(job="", ticket=uuid.uuid4())
    Visit(_PATIENCE_SECONDS).refresh(check)


def resume_workflows() -> None:
    for task in VouchdeskTask.objects.all():
        for state in task.task_states.filter(status=TaskState.STATUS_IN_PROGRESS):
            try:
                task.resume(state.specific)
            except Exception:
                log.exception("Workflow %s cannot go on.", state.workflow_state_id)

"""Ask a Vouchdesk server whether a picture or clip can be published."""

from vouchdesk.async_client import AsyncClient
from vouchdesk.client import Client
from vouchdesk.errors import (
    AuthenticationError,
    DeadlineError,
    MediaError,
    OverloadedError,
    ServerError,
    UnavailableError,
    UploadError,
    VouchdeskError,
)
from vouchdesk.results import CheckResult, MediaType, Progress, Stage, Verdict

__all__ = [
    "AsyncClient",
    "AuthenticationError",
    "CheckResult",
    "Client",
    "DeadlineError",
    "MediaError",
    "MediaType",
    "OverloadedError",
    "Progress",
    "ServerError",
    "Stage",
    "UnavailableError",
    "UploadError",
    "Verdict",
    "VouchdeskError",
]

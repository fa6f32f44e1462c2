"""Every way in which a call can fail. A failure is never a score."""


class VouchdeskError(Exception):
    """`message` is for a person, and `code` for a program."""

    code = "error"

    def __init__(self, message: str, code: str | None = None) -> None:
        self.message = message
        self.code = code or self.code
        self.args = (message, self.code)  # task queues rebuild an error from these alone

    def __str__(self) -> str:
        return self.message


class MediaError(VouchdeskError):
    """The file itself is the problem, so trying again will not help."""

    code = "unsupported_media"


class UploadError(VouchdeskError):
    """What arrived is not what was declared, as when a file changes while it is sent."""

    code = "bad_upload"


class AuthenticationError(VouchdeskError):
    """The API key is missing, wrong or revoked."""

    code = "unauthenticated"


class ForbiddenError(AuthenticationError):
    """The API key is good, but its role does not allow this."""

    code = "forbidden"


class NotFoundError(VouchdeskError):
    """There is no such job, or it is another key's."""

    code = "not_found"


class OverloadedError(VouchdeskError):
    """The server's queue is full, or the key is over its rate limit."""

    code = "overloaded"


class UnavailableError(VouchdeskError):
    """The server cannot be reached, or is shutting down."""

    code = "unavailable"


class DeadlineError(VouchdeskError, TimeoutError):
    """The timeout passed, and the server has stopped the work."""

    code = "timeout"


class ServerError(VouchdeskError):
    """The server failed in a way that its log explains."""

    code = "internal"


class RefusedError(VouchdeskError):
    """The call was understood, and turned down for the reason given."""

    code = "refused"


class ProofError(VouchdeskError):
    """A ledger or receipt fails its own proofs, so nothing that it says can be believed."""

    code = "bad_proof"


class SettingsError(VouchdeskError):
    """A setting, key or folder is missing or wrong."""

    code = "bad_settings"

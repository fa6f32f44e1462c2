"""Every way in which a call can fail. A failure is never a score."""


class VouchdeskError(Exception):
    """`message` is for a person, and `code` for a program."""

    code = "error"

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code


class MediaError(VouchdeskError):
    """The file itself is the problem, so trying again will not help."""

    code = "unsupported_media"


class UploadError(VouchdeskError):
    """What arrived is not what was declared, as when a file changes while it is sent."""

    code = "bad_upload"


class AuthenticationError(VouchdeskError):
    """The API key was refused."""

    code = "unauthenticated"


class OverloadedError(VouchdeskError):
    """The server's queue is full."""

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
    """The file was not signed or withdrawn, for the reason given."""

    code = "refused"


class ProofError(VouchdeskError):
    """A ledger or receipt fails its own proofs, so nothing that it says can be believed."""

    code = "bad_proof"


class SettingsError(VouchdeskError):
    """A setting, key or folder is missing or wrong."""

    code = "bad_settings"

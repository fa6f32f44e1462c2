"""Who may use the desk's keys, or see its private references."""

from dataclasses import dataclass

from vouchdesk.errors import RefusedError


@dataclass(frozen=True)
class Access:
    """Callers are not identified, so only a server that strangers cannot reach trusts them."""

    loopback_only: bool

    def require_insider(self, deed: str) -> None:
        if not self.loopback_only:
            raise RefusedError(
                f"A server that listens beyond loopback does not {deed}, since anyone could ask. "
                "Run the command on the server's machine without --server.",
                "not_allowed",
            )

    def may_explain(self, asked: bool) -> bool:
        """A side-by-side picture shows the original, with any face that the copy hides."""
        if asked:
            self.require_insider("show originals")
        return asked

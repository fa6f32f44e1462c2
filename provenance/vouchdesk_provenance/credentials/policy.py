"""The operator's choices for writing credentials. This module loads no library."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class CredentialPolicy:
    certificate: Path | None = None
    """The signer's certificate and its intermediates, as PEM. By default the desk makes its own."""
    key: Path | None = None
    timestamp_url: str | None = None

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("certificate and key must be set together")
        if self.timestamp_url and not self.timestamp_url.startswith(("http://", "https://")):
            raise ValueError("timestamp_url must start with http:// or https://")

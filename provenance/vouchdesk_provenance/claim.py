"""What a publisher says of a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    """All that a record says of a file. Nothing else about it enters the ledger."""

    sha256: str
    size: int
    media_type: str
    verdict: str
    model_version: str
    caption: str | None = None
    credit: str | None = None
    parent: str | None = None
    override: str | None = None

"""The operator's choices for anchoring. This module loads no chain library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AnchorPolicy:
    rpc_url: str | None = None
    """Anchoring is off until this is set."""
    interval_seconds: float = 3600
    """The least time between anchors."""
    confirmations: int | None = None
    """Blocks after which an anchor is final. By default the chain's own `finalized` decides."""
    stuck_seconds: float = 180
    max_fee_gwei: float = 100
    poll_seconds: float = 15

    def __post_init__(self) -> None:
        if self.rpc_url and not self.rpc_url.startswith(("http://", "https://")):
            raise ValueError("rpc_url must start with http:// or https://")
        if self.confirmations is not None and self.confirmations < 1:
            raise ValueError("confirmations must be at least 1")
        if not (self.poll_seconds > 0 and 0 < self.max_fee_gwei < 1e9):
            raise ValueError("poll_seconds and max_fee_gwei must be above 0")

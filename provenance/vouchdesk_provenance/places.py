"""Where a desk keeps its provenance. This module loads no database library."""

from dataclasses import dataclass
from pathlib import Path

from vouchdesk.proofs.witness import Witness


@dataclass(frozen=True)
class Places:
    home: Path
    ledger_url: str | None = None

    @property
    def ledger(self) -> Path | str:
        return self.ledger_url or self.home / "ledger.sqlite"

    @property
    def keys(self) -> Path:
        return self.home / "keys"

    @property
    def trust(self) -> Path:
        return self.home / "trust"

    @property
    def references(self) -> Path:
        return self.home / "references.sqlite"

    def witness(self) -> Witness:
        """Named without the password, or the home's own path, so that either can change."""
        place = self.ledger_url.rpartition("@")[2] if self.ledger_url else "ledger.sqlite"
        return Witness(place, self.home / "checkpoints")

    def has_ledger(self) -> bool:
        """Or had one: a ledger that has vanished is for its witness to report."""
        ledger = self.ledger
        return isinstance(ledger, str) or ledger.exists() or self.witness().recall() is not None

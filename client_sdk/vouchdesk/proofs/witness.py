"""Remember a ledger's last checkpoint, and refuse any history that does not extend it."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from vouchdesk.errors import ProofError, SettingsError
from vouchdesk.home import home, write_private
from vouchdesk.proofs.checkpoint import Checkpoint
from vouchdesk.proofs.merkle import proves_consistency

Prover = Callable[[int, int], Sequence[bytes]]
"""Gives a consistency proof between two sizes, or nothing if the ledger is too short."""

_log = logging.getLogger("vouchdesk")


class Witness:
    """One for each place, a server's address or a database's URL, where a ledger is found."""

    def __init__(self, place: str, folder: Path | None = None) -> None:
        name = hashlib.sha256(place.encode(errors="replace")).hexdigest()[:32]
        self._path = (folder or home() / "checkpoints") / f"{name}.json"

    def recall(self) -> Checkpoint | None:
        """Call before asking the ledger, so that a race is never taken for a rollback."""
        try:
            fields = json.loads(self._path.read_bytes())
            return Checkpoint.verify(fields["key"], fields["checkpoint"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError, ProofError) as error:
            raise ProofError(f"The remembered checkpoint {self._path} is damaged.") from error

    def observe(self, known: Checkpoint | None, seen: Checkpoint | None, prove: Prover) -> None:
        if known and (change := _departure(known, seen, prove)):
            raise ProofError(
                f"The ledger has been rewritten: {change}. If that was meant, as after restoring "
                "an old backup, run `vouchdesk ledger forget` (with --server for a server), "
                "or call the client's forget_ledger().",
                "ledger_rewritten",
            )
        if seen and (known is None or seen.size > known.size):
            latest = self.recall()  # another thread or process may be further on
            if latest is None or seen.size > latest.size:
                fields = {"key": seen.key, "checkpoint": seen.note}
                try:
                    write_private(self._path, json.dumps(fields).encode())
                except (OSError, SettingsError) as error:
                    # The answer itself is sound, and a full disk must not stop verification.
                    _log.warning("The ledger's checkpoint cannot be remembered: %s", error)

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)


def _departure(known: Checkpoint, seen: Checkpoint | None, prove: Prover) -> str | None:
    if seen is None or seen.size < known.size:
        return f"it had {known.size:,} entries and now has {seen.size if seen else 0:,}"
    if seen.key != known.key:
        return "it is now signed by another key"
    proof = prove(known.size, seen.size) if seen.size > known.size else []
    if not proves_consistency(known.size, known.root, seen.size, seen.root, proof):
        return f"its first {known.size:,} entries are not those seen before"
    return None

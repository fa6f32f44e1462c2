"""The files that commands read and write beside the media."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from vouchdesk.payload import Payload, is_sha256, sha256_of
from vouchdesk.proofs.receipt import MAX_BYTES
from vouchdesk.results import CheckResult, VerifyResult

R = TypeVar("R", CheckResult, VerifyResult)

RECEIPT = ".receipt"


def hash_of(path_or_hash: str) -> str:
    """A hash stands in for a file that is gone."""
    if is_sha256(path_or_hash) and not os.path.exists(path_or_hash):
        return path_or_hash.lower()
    with Payload(path_or_hash) as payload:
        return sha256_of(payload.file)


def read_receipt(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def save_explanation(result: R, folder: Path | None) -> R:
    """Move the side-by-side picture out of the result and into the folder."""
    match = result.provenance.match
    if folder is None or match is None or match.side_by_side is None:
        return result
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{Path(result.file or '').stem[:40]}-{result.sha256[:8]}-side-by-side.jpg"
    path.write_bytes(match.side_by_side)
    provenance = replace(result.provenance, match=replace(match, side_by_side=None))
    reasons = [*result.reasons, f"The original and this file are side by side in {path}."]
    return replace(result, provenance=provenance, reasons=reasons)

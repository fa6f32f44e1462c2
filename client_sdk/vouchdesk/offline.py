"""Verify a file against its receipt, with no server and no ledger."""

from vouchdesk.payload import Media, Payload, sha256_of
from vouchdesk.proofs.entry import key_id
from vouchdesk.proofs.public_keys import from_pem
from vouchdesk.proofs.receipt import Receipt
from vouchdesk.results import LedgerHead, Provenance, Status, VerifyResult

CANNOT_KNOW = "A receipt cannot show whether its record or key has been revoked since."
OTHER_BYTES = "The receipt is for other bytes than these."


def verify_receipt(media: Media, receipt: str | bytes, public_keys: str | bytes) -> VerifyResult:
    """`receipt` and `public_keys` are the contents of those files.

    A receipt that was changed raises ProofError.
    """
    keys = from_pem(public_keys.encode() if isinstance(public_keys, str) else public_keys)
    proved = Receipt.verify(receipt)
    record, head = proved.entry.as_record(proved.index, None), proved.checkpoint
    with Payload(media) as payload:
        sha256 = sha256_of(payload.file)
    same = sha256 == record.sha256
    if not same:
        status, summary = Status.UNKNOWN, OTHER_BYTES
    elif record.key in map(key_id, keys):
        status = Status.VERIFIED
        summary = f"The given key signed these exact bytes on {record.signed_at[:10]}."
    else:
        status = Status.UNTRUSTED
        summary = f"These bytes are signed, but by key {record.key}, not by the given key."
    return VerifyResult(
        file=payload.name,
        sha256=sha256,
        media_type=record.media_type,
        summary=summary,
        reasons=[*(describe_override(record.override) if same else ()), CANNOT_KNOW],
        provenance=Provenance(
            status, record if same else None, ledger=LedgerHead(head.key, head.note)
        ),
        credentials=None,
        receipt=proved.to_json() if same else None,
    )


def describe_override(note: str | None) -> list[str]:
    return [f'The signer overrode a refusal, noting: "{note}"'] if note else []

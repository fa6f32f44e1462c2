"""A ledger entry: a publisher's statement and its Ed25519 signature, in RFC 8785 form."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Self

import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from vouchdesk.errors import ProofError
from vouchdesk.proofs.encoding import decode, encode, signature_holds
from vouchdesk.proofs.merkle import leaf_hash
from vouchdesk.results import MediaType, Record, Verdict

VERSION = 1
_CONTEXT = b"vouchdesk-entry-v1\n"  # no signature made for another purpose can pass as an entry


def key_id(public_key: bytes) -> str:
    """A key's fingerprint."""
    return hashlib.sha256(public_key).hexdigest()[:32]


@dataclass(frozen=True)
class Entry:
    body: bytes
    """The bytes of the Merkle leaf."""
    statement: dict[str, Any]

    @property
    def id(self) -> str:
        return leaf_hash(self.body).hex()

    @property
    def signer(self) -> str:
        return key_id(decode(self.statement["key"]))

    @classmethod
    def sign(cls, key: Ed25519PrivateKey, fields: dict[str, Any]) -> Self:
        """A field that is None is left out."""
        statement = {name: value for name, value in fields.items() if value is not None}
        statement |= {"version": VERSION, "key": encode(key.public_key().public_bytes_raw())}
        canonical = rfc8785.dumps(statement)
        return cls(_envelope(key.sign(_CONTEXT + canonical), canonical), statement)

    @classmethod
    def verify(cls, body: bytes) -> Self:
        try:
            envelope = json.loads(body)
            statement, signature = envelope["statement"], decode(envelope["signature"])
            canonical, public_key = rfc8785.dumps(statement), decode(statement["key"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise ProofError("The entry is malformed.") from error
        signed = signature_holds(public_key, signature, _CONTEXT + canonical)
        if not signed or body != _envelope(signature, canonical):
            raise ProofError("The entry does not match its signature.")
        if statement.get("version") != VERSION:
            raise ProofError("The entry needs a newer Vouchdesk.", "newer_format")
        return cls(body, statement)

    def as_record(self, index: int, publisher: str | None) -> Record:
        """`publisher` comes from the reader's trust list, since a signer can claim any name."""
        said = self.statement
        return Record(
            id=self.id,
            index=index,
            sha256=said["sha256"],
            size=said["size"],
            media_type=MediaType(said["media_type"]),
            signed_at=said["time"],
            key=self.signer,
            publisher=publisher,
            verdict=Verdict(said["verdict"]),
            model_version=said["model_version"],
            caption=said.get("caption"),
            credit=said.get("credit"),
            parent=said.get("parent"),
            override=said.get("override"),
        )


def _envelope(signature: bytes, statement: bytes) -> bytes:
    return b'{"signature":"%s","statement":%s}' % (encode(signature).encode(), statement)

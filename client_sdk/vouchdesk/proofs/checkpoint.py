"""Checkpoints in the C2SP format: c2sp.org/tlog-checkpoint, signed as in c2sp.org/signed-note."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from vouchdesk.errors import ProofError
from vouchdesk.proofs.encoding import decode, encode, signature_holds

_ED25519 = b"\x01"
_NOTE = re.compile(r"((.+)\n(0|[1-9][0-9]{0,18})\n(.+)\n(?:.+\n)*)\n((?:— \S+ \S+\n)+)")


def verifier_key(origin: str, public_key: bytes) -> str:
    """The one string that names a ledger and lets anyone check its checkpoints."""
    return f"{origin}+{_key_id(origin, public_key).hex()}+{encode(_ED25519 + public_key)}"


def split_key(key: str) -> tuple[str, bytes]:
    """The origin and the public key."""
    try:
        origin, _, material = key.split("+", 2)
        public_key = decode(material)[1:]
    except ValueError as error:
        raise ProofError("The ledger's key is malformed.") from error
    if verifier_key(origin, public_key) != key:
        raise ProofError("The ledger's key is malformed.")
    return origin, public_key


def _key_id(origin: str, public_key: bytes) -> bytes:
    return hashlib.sha256(origin.encode() + b"\n" + _ED25519 + public_key).digest()[:4]


@dataclass(frozen=True)
class Checkpoint:
    """Exists only once its signature has been made or checked."""

    key: str
    size: int
    root: bytes
    note: str

    @classmethod
    def sign(cls, key: str, size: int, root: bytes, sign: Callable[[bytes], bytes]) -> Self:
        origin, public_key = split_key(key)
        text = f"{origin}\n{size}\n{encode(root)}\n"
        signature = encode(_key_id(origin, public_key) + sign(text.encode()))
        return cls(key, size, root, f"{text}\n— {origin} {signature}\n")

    @classmethod
    def verify(cls, key: str, note: str) -> Self:
        """Signatures by other keys, such as a witness's, are allowed and ignored."""
        origin, public_key = split_key(key)
        match = _NOTE.fullmatch(note)
        try:
            if match and match[2] == origin:
                for _, name, signed in (line.split(" ") for line in match[5].splitlines()):
                    raw = decode(signed)
                    ours = (name, raw[:4]) == (origin, _key_id(origin, public_key))
                    if ours and signature_holds(public_key, raw[4:], match[1].encode()):
                        return cls(key, int(match[3]), decode(match[4]), note)
        except ValueError:
            pass
        raise ProofError("The checkpoint is not signed by its ledger's key.")

"""Publishers' public keys as PEM, which is how they are exported and exchanged."""

import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key

from vouchdesk.errors import SettingsError

_BLOCK = re.compile(rb"-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----")


def to_pem(public_key: bytes) -> bytes:
    key = Ed25519PublicKey.from_public_bytes(public_key)
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def from_pem(pem: bytes) -> list[bytes]:
    """Every key in the text. A publisher that has rotated its key has several."""
    try:
        keys = [load_pem_public_key(block) for block in _BLOCK.findall(pem)]
    except (ValueError, UnsupportedAlgorithm):
        keys = []
    if not keys or not all(isinstance(key, Ed25519PublicKey) for key in keys):
        raise SettingsError(
            "That is not a publisher's public key, as `vouchdesk publisher export` prints it.",
            "bad_key",
        )
    return [key.public_bytes(Encoding.Raw, PublicFormat.Raw) for key in keys]

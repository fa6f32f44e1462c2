"""The publishers whose signatures count, one small file for each key or certificate list."""

import json
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from vouchdesk.errors import SettingsError
from vouchdesk.home import write_private
from vouchdesk.proofs.encoding import decode, encode
from vouchdesk.proofs.entry import key_id


@dataclass(frozen=True)
class TrustedKey:
    public_key: bytes
    name: str
    own: bool
    """This desk signs, or once signed, with it."""


class TrustList:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self) -> dict[str, TrustedKey]:
        """By fingerprint. Read afresh each time, so a running server follows changes."""
        keys = [_load(path) for path in sorted(self.folder.glob("[!.]*.json"))]
        return {key_id(key.public_key): key for key in keys}

    def add(self, key: TrustedKey) -> None:
        fields = {"key": encode(key.public_key), "name": key.name, "own": key.own}
        write_private(self.folder / f"{key_id(key.public_key)}.json", json.dumps(fields).encode())

    def remove(self, fingerprint: str) -> None:
        for suffix in (".json", ".pem"):
            (self.folder / (fingerprint + suffix)).unlink(missing_ok=True)

    def add_authorities(self, pem: bytes) -> str:
        """Certificates whose holders may vouch for Content Credentials. Returns their name."""
        clean = b"".join(each.public_bytes(Encoding.PEM) for each in _certificates(pem, "The file"))
        write_private(self.folder / f"{key_id(clean)}.pem", clean)
        return key_id(clean)

    def authorities(self) -> list[tuple[str, str]]:
        """The name and a description of each list."""
        listed = []
        for path in sorted(self.folder.glob("*.pem")):
            first, *rest = _certificates(path.read_bytes(), str(path))
            more = f", and {len(rest)} more" if rest else ""
            listed.append((path.stem, first.subject.rfc4514_string() + more))
        return listed


def _certificates(pem: bytes, source: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem)
    except ValueError as error:
        raise SettingsError(f"{source} holds a damaged certificate.", "bad_key") from error


def _load(path: Path) -> TrustedKey:
    try:
        fields = json.loads(path.read_bytes())
        return TrustedKey(decode(fields["key"]), str(fields["name"]), fields["own"] is True)
    except (ValueError, KeyError, TypeError) as error:
        raise SettingsError(f"{path} is damaged. Delete it and trust the key again.") from error

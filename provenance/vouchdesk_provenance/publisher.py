"""Look after a desk's own keys and its trust list."""

from dataclasses import dataclass, replace

from vouchdesk.errors import RefusedError
from vouchdesk.proofs.entry import key_id
from vouchdesk.proofs.public_keys import from_pem
from vouchdesk.proofs.text import require_text
from vouchdesk_provenance.registry import PUBLISHER, Registry
from vouchdesk_provenance.trust_list import TrustedKey


@dataclass(frozen=True)
class ListedKey:
    fingerprint: str
    name: str
    state: str
    """own, retired, partner or revoked; or c2pa for a list of certificates."""


@dataclass(frozen=True)
class Publisher:
    registry: Registry

    def keys(self) -> list[ListedKey]:
        with self.registry.reading() as lookup:
            notices, trusted = lookup.notices, lookup.trusted

        def state(fingerprint: str) -> str:
            if fingerprint in notices.revoked_keys:
                return "revoked"
            if fingerprint in notices.retired_keys:
                return "retired"
            return "own" if trusted[fingerprint].own else "partner"

        listed = [ListedKey(name, key.name, state(name)) for name, key in trusted.items()]
        return listed + [ListedKey(*each, "c2pa") for each in self.registry.trust.authorities()]

    def ensure_key(self) -> None:
        """An encrypted key need not be opened for this."""
        if not self.registry.keyring.path(PUBLISHER).exists():
            self.registry.publisher_key()

    def rename(self, name: str) -> None:
        require_text(name=name)
        self.ensure_key()
        for key in self.registry.trust.read().values():
            if key.own:
                self.registry.trust.add(replace(key, name=name))

    def trust(self, pem: bytes, name: str) -> list[str]:
        require_text(name=name)
        if b"BEGIN CERTIFICATE" in pem:
            return [self.registry.trust.add_authorities(pem)]
        known, keys = self.registry.trust.read(), from_pem(pem)
        for key in keys:
            if not (key_id(key) in known and known[key_id(key)].own):
                self.registry.trust.add(TrustedKey(key, name, own=False))
        return list(map(key_id, keys))

    def distrust(self, fingerprint: str) -> None:
        listed = self._find(fingerprint)
        key = self.registry.trust.read().get(listed.fingerprint)
        if key and key.own:
            raise RefusedError("That is this desk's own key. Use `vouchdesk publisher revoke`.")
        self.registry.trust.remove(listed.fingerprint)

    def revoke(self, fingerprint: str, from_index: int, reason: str) -> None:
        listed = self._find(fingerprint)
        if listed.state == "c2pa":
            raise RefusedError("Those are certificates. Use `vouchdesk publisher distrust`.")
        self.registry.revoke_key(listed.fingerprint, from_index, reason)

    def encrypt(self, passphrase: str) -> int:
        require_text(passphrase=passphrase)
        self.ensure_key()
        return self.registry.keyring.encrypt_all(passphrase)

    def _find(self, fingerprint: str) -> ListedKey:
        for key in self.keys():
            if key.fingerprint == fingerprint.lower():
                return key
        raise RefusedError("No such key is listed by `vouchdesk publisher show`.", "bad_key")

"""The certificate and key that sign credentials."""

from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from vouchdesk.errors import SettingsError
from vouchdesk_provenance.credentials.certificate import own_certificate
from vouchdesk_provenance.credentials.policy import CredentialPolicy
from vouchdesk_provenance.registry import Registry


@dataclass(frozen=True)
class Signer:
    certificates: bytes
    key: PrivateKeyTypes
    timestamp_url: str | None = None


def load_signer(policy: CredentialPolicy, registry: Registry) -> Signer:
    if policy.certificate is None or policy.key is None:
        own = own_certificate(registry.keyring, registry.trust, registry.name)
        return Signer(*own, policy.timestamp_url)
    try:
        certificates = policy.certificate.expanduser().read_bytes()
        key = registry.keyring.read(policy.key.expanduser())
    except OSError as error:
        raise SettingsError(f"{error.filename} cannot be read: {error.strerror}.") from error
    return Signer(certificates, key, policy.timestamp_url)

"""A certificate of the desk's own, for a desk that has none from a C2PA authority."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from vouchdesk.home import write_private
from vouchdesk_provenance.keys import ELLIPTIC, Keyring
from vouchdesk_provenance.trust_list import TrustList

# Without a timestamp, credentials count as expired once their certificate is.
_LIFETIME = timedelta(days=25 * 365)
_USAGES = (
    "digital_signature content_commitment key_encipherment data_encipherment key_agreement "
    "key_cert_sign crl_sign encipher_only decipher_only"
)


def own_certificate(
    keyring: Keyring, trust: TrustList, publisher: str
) -> tuple[bytes, ec.EllipticCurvePrivateKey]:
    """Made on first use. Its authority is trusted here, and signs nothing else, ever."""
    key = keyring.obtain("c2pa", ELLIPTIC, _new_key)
    path = keyring.folder / "c2pa.crt"
    with keyring.lock():
        if not path.exists():
            authority, leaf = issue(key, publisher, datetime.now(UTC) + _LIFETIME)
            trust.add_authorities(authority)
            write_private(path, leaf)
    return path.read_bytes(), key


def issue(key: ec.EllipticCurvePrivateKey, publisher: str, until: datetime) -> tuple[bytes, bytes]:
    """A new authority's certificate, and the one that it issues for this key, as PEM."""
    authority = _new_key()
    publisher = publisher.encode()[:50].decode(errors="ignore")  # X.509 limits a name's length

    def name(role: str) -> x509.Name:
        parts = {NameOID.ORGANIZATION_NAME: publisher, NameOID.COMMON_NAME: f"{publisher} {role}"}
        return x509.Name([x509.NameAttribute(*part) for part in parts.items()])

    def certify(subject: ec.EllipticCurvePrivateKey, role: str, usage: str) -> bytes:
        is_authority = subject is authority
        builder = (
            x509.CertificateBuilder()
            .subject_name(name(role))
            .issuer_name(name("authority"))
            .public_key(subject.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(datetime.now(UTC) - timedelta(days=1))
            .not_valid_after(until)
            .add_extension(x509.BasicConstraints(is_authority, None), True)
            .add_extension(x509.KeyUsage(**{use: use == usage for use in _USAGES.split()}), True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(subject.public_key()), False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), False
            )
        )
        if not is_authority:
            purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.EMAIL_PROTECTION])
            builder = builder.add_extension(purposes, False)
        return builder.sign(authority, hashes.SHA256()).public_bytes(Encoding.PEM)

    return certify(authority, "authority", "key_cert_sign"), certify(
        key, "signer", "digital_signature"
    )


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())

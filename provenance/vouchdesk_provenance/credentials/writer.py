"""Write a copy of a file that carries Content Credentials."""

from typing import BinaryIO
from urllib.parse import urlsplit

import c2pa
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from vouchdesk.errors import RefusedError, SettingsError
from vouchdesk_provenance.claim import Claim
from vouchdesk_provenance.credentials.context import offline_context
from vouchdesk_provenance.credentials.location import without_location
from vouchdesk_provenance.credentials.signer import Signer
from vouchdesk_provenance.keys import to_pem

_CURVES = {"secp256r1": "es256", "secp384r1": "es384", "secp521r1": "es512"}


def write_credentials(
    source: BinaryIO, mime: str, target: BinaryIO, claim: Claim, signer: Signer
) -> None:
    """The original is the copy's parent, so any credentials that it has stay in the chain."""
    if mime not in c2pa.Builder.get_supported_mime_types():
        raise RefusedError(f"Content Credentials cannot be written into {mime}.", "c2pa_failed")
    said = {"original_sha256": claim.sha256, "caption": claim.caption, "credit": claim.credit}
    manifest = {
        "claim_generator_info": [{"name": "Vouchdesk"}],
        "assertions": [
            {"label": "org.vouchdesk.record", "data": {k: v for k, v in said.items() if v}}
        ],
    }
    host = (
        urlsplit(signer.timestamp_url).netloc.rpartition("@")[2] if signer.timestamp_url else None
    )
    identity = c2pa.C2paSignerInfo(
        _algorithm(signer.key), signer.certificates, to_pem(signer.key), signer.timestamp_url
    )
    try:
        with (
            offline_context(timestamp_host=host) as context,
            c2pa.Signer.from_info(identity) as c2pa_signer,
            c2pa.Builder(manifest, context=context) as builder,
            without_location(source, mime) as public,
        ):
            builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
            if public is not source:  # whose own credentials would no longer match it
                source.seek(0)
                builder.add_ingredient({"relationship": "parentOf"}, mime, source)
            public.seek(0)
            builder.sign(c2pa_signer, mime, public, target)
    except c2pa.C2paError as error:
        raise RefusedError(
            f"Content Credentials cannot be written: {error}", "c2pa_failed"
        ) from error


def _algorithm(key: PrivateKeyTypes) -> str:
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _CURVES:
        return _CURVES[key.curve.name]
    if isinstance(key, rsa.RSAPrivateKey):
        return "ps256"
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return "ed25519"
    raise SettingsError("The C2PA key must be P-256, P-384, P-521, RSA or Ed25519.", "bad_key")

"""The routes that answer while the caller waits."""

import asyncio
import base64
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, BinaryIO

import prometheus_client
from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from vouchdesk import results
from vouchdesk.payload import CHUNK_BYTES
from vouchdesk_server.http import forms
from vouchdesk_server.http.forms import described
from vouchdesk_server.http.routing import Admitted, reply, router

routes = router()
Number = Annotated[int, Query(ge=0, lt=2**63)]
FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}


@dataclass(frozen=True)
class Consistency(results.Result):
    hashes: list[str]


def download(file: BinaryIO, headers: dict[str, str]) -> Response:
    """Never as anything that a browser would show. It closes the file."""

    def chunks() -> Iterator[bytes]:
        with file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    size = str(os.fstat(file.fileno()).st_size)
    headers = headers | {"content-disposition": "attachment", "content-length": size}
    return StreamingResponse(chunks(), 200, headers, "application/octet-stream")


@routes.post(
    "/v1/check",
    operation_id="Check",
    response_model=results.CheckResult,
    openapi_extra=described(forms.CheckForm),
)
async def check(call: Admitted) -> Response:
    """Weigh signatures, credentials and the detectors into one verdict."""
    return reply(
        await call.gateway.check(call.caller, call.receiving(forms.CheckForm), call.report)
    )


@routes.post(
    "/v1/verify",
    operation_id="Verify",
    response_model=results.VerifyResult,
    openapi_extra=described(forms.VerifyForm),
)
async def verify(call: Admitted) -> Response:
    """Say who signed these bytes, or what they are a copy of."""
    receive = call.receiving(forms.VerifyForm)
    return reply(await call.gateway.verify(call.caller, receive, call.report))


@routes.post(
    "/v1/sign",
    operation_id="Sign",
    response_model=results.SignResult,
    openapi_extra=described(forms.SignForm),
)
async def sign(call: Admitted) -> Response:
    """Check a file, and sign it to the ledger. Signing it again adds nothing."""
    receive = call.receiving(forms.SignForm)
    async with call.gateway.signing(call.caller, receive, call.report) as (result, _):
        return reply(result)


@routes.post(
    "/v1/sign/c2pa",
    operation_id="SignWithCredentials",
    response_class=Response,
    responses=FILE,
    openapi_extra=described(forms.SignForm),
)
async def sign_with_credentials(call: Admitted) -> Response:
    """Sign a file, and answer with a signed copy that carries Content Credentials."""
    receive = call.receiving(forms.SignForm, c2pa=True)
    async with call.gateway.signing(call.caller, receive, call.report) as (result, copy):
        assert copy and result.credentialed_copy, "one was asked for"
        return download(
            copy.open("rb"), {"vouchdesk-sha256": result.credentialed_copy.record.sha256}
        )


@routes.post(
    "/v1/revoke",
    operation_id="Revoke",
    response_model=results.RevokeResult,
    openapi_extra=described(forms.Revocation),
)
async def revoke(call: Admitted) -> Response:
    """Withdraw a signed file, given its hash."""
    asked = await forms.read_json(call.request, call.gateway, forms.Revocation)
    return reply(
        await asyncio.to_thread(call.gateway.revoke, call.caller, asked.sha256, asked.reason)
    )


@routes.get("/v1/ledger", operation_id="DescribeLedger", response_model=results.LedgerInfo)
def describe_ledger(call: Admitted) -> Response:
    """The newest checkpoint, and the publisher's public keys."""
    return reply(call.gateway.service.ledger())


@routes.get("/v1/ledger/consistency", operation_id="ProveConsistency", response_model=Consistency)
def prove_consistency(call: Admitted, old_size: Number, new_size: Number) -> Response:
    """An RFC 6962 proof, in base64. It is empty if the ledger has no such sizes."""
    hashes = call.gateway.service.prove_consistency(old_size, new_size)
    return reply(Consistency([base64.b64encode(each).decode() for each in hashes]))


@routes.get("/v1/ledger/audit", operation_id="AuditLedger", response_model=results.AuditResult)
def audit_ledger(call: Admitted) -> Response:
    """Replay every signature, hash and checkpoint."""
    return reply(call.gateway.audit_ledger(call.caller))


@routes.get("/v1/key", operation_id="DescribeKey", response_model=results.KeyInfo)
async def describe_key(call: Admitted) -> Response:
    """The caller's own key. It serves as a test of the connection."""
    return reply(call.caller.key)


@routes.get("/v1/audit-log", operation_id="ReadAuditLog", response_model=results.AuditLog)
def read_audit_log(call: Admitted, before: Number = 0) -> Response:
    """Signing and admin actions, newest first. `before` is the `next` of the page before."""
    return reply(call.gateway.auditor.page(before))


@routes.get(
    "/metrics",
    operation_id="ReadMetrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
def read_metrics(call: Admitted) -> Response:
    """For Prometheus."""
    call.gateway.count_jobs()
    return Response(prometheus_client.generate_latest(), media_type="text/plain; version=0.0.4")

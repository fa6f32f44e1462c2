"""The gRPC methods that sign, verify and prove."""

import asyncio
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO, cast

from vouchdesk import wire
from vouchdesk.v1 import provenance_pb2 as messages
from vouchdesk.v1 import provenance_pb2_grpc
from vouchdesk_server.grpc.access import Access
from vouchdesk_server.grpc.uploading import Action, Context, Uploads, typed_failures
from vouchdesk_server.service import Service, Signing


def _given(request: Any, name: str) -> Any:
    return getattr(request, name) if request.HasField(name) else None


class ProvenanceService(provenance_pb2_grpc.ProvenanceServiceServicer):
    def __init__(self, service: Service, uploads: Uploads, access: Access) -> None:
        self._service, self._uploads, self._access = service, uploads, access

    async def Sign(self, _: object, context: Context) -> None:  # type: ignore[override]
        def action(request: messages.SignRequest) -> Action:
            self._access.require_insider("sign")
            said = Signing(**{name: _given(request, name) for name in vars(Signing())})
            return partial(self._service.sign, said=said, c2pa_to=copy if request.c2pa else None)

        with tempfile.SpooledTemporaryFile(1, dir=str(self._uploads.folder)) as spool:
            copy = cast(BinaryIO, spool)
            await self._uploads.handle(context, messages.SignResponse, action, copy)

    async def Verify(self, _: object, context: Context) -> None:  # type: ignore[override]
        def action(request: messages.VerifyRequest) -> Action:
            explain = self._access.may_explain(request.explain)
            return partial(
                self._service.verify, explain=explain, receipt=_given(request, "receipt")
            )

        await self._uploads.handle(context, messages.VerifyResponse, action)

    async def Revoke(self, request: messages.RevokeRequest, context: Context) -> Any:
        def revoke() -> object:
            self._access.require_insider("revoke")
            return self._service.revoke(request.sha256, request.reason)

        return messages.RevokeResponse(result=await _answer(context, revoke))

    async def DescribeLedger(self, _: object, context: Context) -> Any:
        return messages.DescribeLedgerResponse(result=await _answer(context, self._service.ledger))

    async def AuditLedger(self, _: object, context: Context) -> Any:
        def audit() -> object:
            self._access.require_insider("audit")
            return self._service.audit()

        return messages.AuditLedgerResponse(result=await _answer(context, audit))

    async def ProveConsistency(
        self, request: messages.ProveConsistencyRequest, context: Context
    ) -> Any:
        prove = partial(self._service.prove_consistency, request.old_size, request.new_size)
        return messages.ProveConsistencyResponse(hashes=await _answer(context, prove))


async def _answer(context: Context, work: Callable[[], object]) -> Any:
    async with typed_failures(context):
        return wire.to_fields(await asyncio.to_thread(work))

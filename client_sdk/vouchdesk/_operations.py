"""What each method of the two clients does, and how it holds the server to its ledger."""

from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any, TypeVar

from vouchdesk import wire
from vouchdesk._call import Call, OnProgress, Rpc
from vouchdesk.errors import ProofError
from vouchdesk.payload import Media, Payload, Target, new_file, sha256_of
from vouchdesk.proofs.checkpoint import Checkpoint
from vouchdesk.proofs.receipt import Receipt, as_text
from vouchdesk.proofs.text import require_text
from vouchdesk.proofs.witness import Witness
from vouchdesk.results import (
    AuditResult,
    CheckResult,
    LedgerHead,
    LedgerInfo,
    RevokeResult,
    SignResult,
    VerifyResult,
)
from vouchdesk.v1 import provenance_pb2 as messages
from vouchdesk.v1.check_pb2 import CheckRequest
from vouchdesk.v1.check_pb2_grpc import CheckServiceStub
from vouchdesk.v1.provenance_pb2_grpc import ProvenanceServiceStub

R = TypeVar("R", CheckResult, VerifyResult, SignResult)


def _method(name: str) -> Rpc:
    return lambda channel: getattr(ProvenanceServiceStub(channel), name)


class Operation(Call):
    def check(self, media: Media, explain: bool, on_progress: OnProgress | None) -> CheckResult:
        request = CheckRequest(explain=explain)
        return self._send(
            lambda channel: CheckServiceStub(channel).Check,
            request,
            media,
            CheckResult,
            on_progress,
        )

    def verify(
        self,
        media: Media,
        receipt: str | bytes | None,
        explain: bool,
        on_progress: OnProgress | None,
    ) -> VerifyResult:
        text = None if receipt is None else as_text(receipt)
        request = messages.VerifyRequest(receipt=text, explain=explain)
        result = self._send(_method("Verify"), request, media, VerifyResult, on_progress)
        if result.provenance.status == "verified":
            _require_proof(result.receipt, result.sha256)
        return result

    def sign(
        self,
        media: Media,
        said: dict[str, Any],
        c2pa_to: Target | None,
        on_progress: OnProgress | None,
    ) -> SignResult:
        require_text(**said)
        request = messages.SignRequest(**said, c2pa=c2pa_to is not None)
        with new_file(c2pa_to) as copy:
            result = self._send(_method("Sign"), request, media, SignResult, on_progress, copy)
            _require_proof(result.receipt, result.sha256)
            if copy:
                made = result.credentialed_copy
                _require_proof(made.receipt if made else None, sha256_of(copy))
        return result

    def revoke(self, media: Media | None, sha256: str | None, reason: str) -> RevokeResult:
        if (media is None) == (sha256 is None):
            raise TypeError("Pass either the file or its sha256.")
        require_text(reason=reason)
        name = None
        if media is not None:
            with Payload(media) as payload:
                name, sha256 = payload.name, sha256_of(payload.file)
        observe = self._witness()
        request = messages.RevokeRequest(sha256=sha256 or "", reason=reason)
        result = wire.from_message(self.ask(_method("Revoke"), request).result, RevokeResult)
        observe(result.provenance.ledger)
        return replace(result, file=name)

    def ledger(self) -> LedgerInfo:
        observe = self._witness()
        answer = self.ask(_method("DescribeLedger"), messages.DescribeLedgerRequest())
        info = wire.from_message(answer.result, LedgerInfo)
        observe(info.ledger)
        return info

    def audit(self) -> AuditResult:
        answer = self.ask(_method("AuditLedger"), messages.AuditLedgerRequest())
        result = wire.from_message(answer.result, AuditResult)
        if not result.problems:
            self.ledger()
        return result

    def _send(
        self,
        rpc: Rpc,
        request: object,
        media: Media,
        kind: type[R],
        on_progress: OnProgress | None,
        download: IO[bytes] | None = None,
    ) -> R:
        observe = self._witness()
        with Payload(media) as payload:
            message = self.upload(rpc, request, payload, on_progress, download)
        result = wire.from_message(message, kind)
        if result.sha256 != payload.sha256:
            raise ProofError("The server answered about other bytes than those sent.")
        observe(result.provenance.ledger)
        return replace(result, file=payload.name)

    def _witness(self) -> Callable[[LedgerHead | None], None]:
        witness = Witness(self.connection.address)
        known = witness.recall()

        def prove(old_size: int, new_size: int) -> list[bytes]:
            request = messages.ProveConsistencyRequest(old_size=old_size, new_size=new_size)
            return list(self.ask(_method("ProveConsistency"), request).hashes)

        def observe(head: LedgerHead | None) -> None:
            seen = Checkpoint.verify(head.key, head.checkpoint) if head else None
            witness.observe(known, seen, prove)

        return observe


def _require_proof(receipt: str | None, sha256: str) -> None:
    if Receipt.verify(receipt or "").entry.statement["sha256"] != sha256:
        raise ProofError("The server's receipt is for other bytes.")

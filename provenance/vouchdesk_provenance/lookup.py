"""What the ledger and the trust list say of some bytes."""

from collections.abc import Mapping
from dataclasses import dataclass

from vouchdesk.proofs.receipt import Receipt
from vouchdesk.results import LedgerHead, Provenance, Revocation, Status
from vouchdesk_provenance.anchoring.outbox import anchor_of
from vouchdesk_provenance.ledger.database import damaged
from vouchdesk_provenance.ledger.log import Log
from vouchdesk_provenance.rules import Notices
from vouchdesk_provenance.trust_list import TrustedKey


@dataclass(frozen=True)
class Standing:
    receipt: Receipt
    revocation: Revocation | None
    signer: TrustedKey | None

    @property
    def status(self) -> Status:
        if self.revocation:
            return Status.REVOKED
        return Status.VERIFIED if self.signer else Status.UNTRUSTED


@dataclass(frozen=True)
class Lookup:
    log: Log
    notices: Notices
    trusted: Mapping[str, TrustedKey]

    def standing(self, sha256: str) -> Standing | None:
        """The newest record by a trusted key decides, or failing that the newest of all."""
        records = self.log.records([sha256])
        if not records:
            return None
        return self.judge(max(records, key=lambda r: (r.entry.signer in self.trusted, r.index)))

    def judge(self, receipt: Receipt) -> Standing:
        """The receipt may come from another ledger."""
        entry, head = receipt.entry, self.log.head
        ours = head is not None and head.checkpoint.key == receipt.checkpoint.key
        revocation = self.notices.against(entry, receipt.index if ours else None)
        if ours and not revocation:
            revocation = self._inherited(receipt)
        return Standing(receipt, revocation, self.trusted.get(entry.signer))

    def describe(self, standing: Standing | None) -> Provenance:
        head = self.log.checkpoint
        ledger = LedgerHead(head.key, head.note) if head else None
        if standing is None:
            return Provenance(Status.UNKNOWN, ledger=ledger)
        receipt = standing.receipt
        record = receipt.entry.as_record(
            receipt.index, standing.signer.name if standing.signer else None
        )
        ours = head is not None and head.key == receipt.checkpoint.key
        anchor = anchor_of(self.log.connection, receipt.index) if ours else None
        return Provenance(standing.status, record, standing.revocation, anchor, None, ledger)

    def _inherited(self, child: Receipt) -> Revocation | None:
        """Withdrawing a picture withdraws its crops and renditions."""
        while parent := child.entry.statement.get("parent"):
            wanted = child.entry.statement["parent_record"]
            found = [record for record in self.log.records([parent]) if record.entry.id == wanted]
            if not found:
                raise damaged(f"the parent of entry {child.index} is missing")
            child = found[0]
            if why := self.notices.withdrawals.get(child.entry.id):
                return Revocation(why.time, f"Its original was withdrawn: {why.reason}")
        return None

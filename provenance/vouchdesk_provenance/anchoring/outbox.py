"""The durable outbox. A transaction is stored here before it is ever sent."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, func, select

from vouchdesk.results import Anchor, AnchorState
from vouchdesk_provenance.ledger.database import Database
from vouchdesk_provenance.ledger.store import timestamp
from vouchdesk_provenance.ledger.tables import ANCHORS

_COVERING = (
    select(ANCHORS)
    .where(ANCHORS.c.size > bindparam("index"))
    .order_by(ANCHORS.c.size, ANCHORS.c.final.desc())
    .limit(1)
)


@dataclass(frozen=True)
class Job:
    """A row of the outbox."""

    chain_id: int
    size: int
    root: bytes
    contract: str
    nonce: int = 0
    fee: int = 0
    tip: int = 0
    sent_at: float = 0.0
    transactions: str = ""
    raw: bytes = b""
    block: int | None = None
    block_time: int | None = None
    final: bool = False

    def describe(self) -> Anchor:
        mined = self.block_time and timestamp(datetime.fromtimestamp(self.block_time, UTC))
        return Anchor(
            AnchorState.FINAL if self.final else AnchorState.PENDING,
            self.chain_id,
            self.contract,
            self.transactions.rpartition(" ")[2],
            self.block,
            mined or None,
        )


class Overtaken(Exception):
    """Another process changed the outbox first, and its work stands."""


def anchor_of(connection: Connection, index: int) -> Anchor | None:
    """The first anchor that covers this entry."""
    row = connection.execute(_COVERING, {"index": index}).mappings().first()
    return Job(**row).describe() if row else None


def jobs(connection: Connection, chain_id: int, everything: bool = False) -> list[Job]:
    """Oldest first. By default only those not yet final, and the newest."""
    mine = select(ANCHORS).where(ANCHORS.c.chain_id == chain_id).order_by(ANCHORS.c.size)
    newest = select(func.max(ANCHORS.c.size)).where(ANCHORS.c.chain_id == chain_id)
    if not everything:
        mine = mine.where(~ANCHORS.c.final | (ANCHORS.c.size == newest.scalar_subquery()))
    return [Job(**row) for row in connection.execute(mine).mappings()]


def save(database: Database, job: Job, expected: list[Job]) -> list[Job]:
    """Store a job if the outbox is still as expected, so that only one process ever sends it."""
    with database.writing() as connection:
        if jobs(connection, job.chain_id) != expected:
            raise Overtaken
        same = (ANCHORS.c.chain_id == job.chain_id) & (ANCHORS.c.size == job.size)
        connection.execute(ANCHORS.delete().where(same))
        connection.execute(ANCHORS.insert(), vars(job))
        return jobs(connection, job.chain_id)

"""The ledger's tables. Any change here needs a migration."""

from sqlalchemy import BigInteger, Table
from sqlmodel import Field, SQLModel

NOTICE = "notice"


def _position() -> int:
    return Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})  # type: ignore[no-any-return]


class EntryRow(SQLModel, table=True):
    __tablename__ = "entries"

    position: int = _position()
    subject: str = Field(index=True)
    """A record's file hash, or NOTICE for any other kind of entry."""
    body: bytes


class NodeRow(SQLModel, table=True):
    """The hash of every complete subtree, leaves included."""

    __tablename__ = "nodes"

    id: int = _position()
    hash: bytes


class HeadRow(SQLModel, table=True):
    """One for each commit."""

    __tablename__ = "heads"

    size: int = _position()
    key: str
    checkpoint: str
    notices: bytes
    """A running hash of the notices. A proof shows that an entry is there, never that none is."""
    seal: bytes


class AnchorRow(SQLModel, table=True):
    """The outbox of chain transactions. Size 0 is the deployment of the contract."""

    __tablename__ = "anchors"

    chain_id: int = _position()
    size: int = _position()
    root: bytes
    contract: str
    nonce: int = Field(sa_type=BigInteger)
    fee: int = Field(sa_type=BigInteger)
    tip: int = Field(sa_type=BigInteger)
    sent_at: float
    transactions: str
    """The hash of each version that was signed, separated by spaces. A mined one comes last."""
    raw: bytes
    block: int | None = Field(sa_type=BigInteger)
    block_time: int | None = Field(sa_type=BigInteger)
    final: bool


ENTRIES: Table = SQLModel.metadata.tables["entries"]
NODES: Table = SQLModel.metadata.tables["nodes"]
HEADS: Table = SQLModel.metadata.tables["heads"]
ANCHORS: Table = SQLModel.metadata.tables["anchors"]
ALL = (ENTRIES, NODES, HEADS, ANCHORS)

"""Create the ledger."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _key(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, primary_key=True, autoincrement=False)


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    text, blob, number = sa.String, sa.LargeBinary, sa.BigInteger
    op.create_table("entries", _key("position"), *_required(subject=text, body=blob))
    op.create_index("ix_entries_subject", "entries", ["subject"])
    op.create_table("nodes", _key("id"), *_required(hash=blob))
    op.create_table(
        "heads", _key("size"), *_required(key=text, checkpoint=text, notices=blob, seal=blob)
    )
    op.create_table(
        "anchors",
        _key("chain_id"),
        _key("size"),
        *_required(root=blob, contract=text, nonce=number, fee=number, tip=number),
        *_required(sent_at=sa.Float, transactions=text, raw=blob, final=sa.Boolean),
        sa.Column("block", number),
        sa.Column("block_time", number),
    )

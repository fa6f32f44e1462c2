import contextlib
import shutil
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from desks import claim, digest, status
from vouchdesk import ProofError, verify_receipt
from vouchdesk_provenance.places import Places
from vouchdesk_provenance.registry import Registry

WITHDRAWN = 3


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    registry = Registry(Places(tmp_path_factory.mktemp("signed")))
    for batch in ([0], [1, 2, 3], [4]):
        registry.sign([claim(number, caption="Flood é") for number in batch])
    registry.withdraw(digest(WITHDRAWN), "Staged")
    return registry.keyring.folder.parent


@pytest.fixture(scope="module")
def receipt_and_key(home):
    registry = Registry(Places(home))
    with registry.reading() as lookup:
        return lookup.standing(
            digest(2)
        ).receipt.to_json().encode(), registry.describe().public_keys


@contextlib.contextmanager
def edited(home, tmp_path_factory):
    copy = shutil.copytree(home, tmp_path_factory.mktemp("edited") / "home")
    with contextlib.closing(sqlite3.connect(copy / "ledger.sqlite", isolation_level=None)) as db:
        yield db, Registry(Places(copy))


def believed(registry, number):
    with contextlib.suppress(ProofError):
        return status(registry, number) == "verified"
    return False


def flipped(raw, at, bit=0):
    at %= len(raw)
    return raw[:at] + bytes([raw[at] ^ 1 << bit]) + raw[at + 1 :]


def test_no_bit_of_a_receipt_can_change(receipt_and_key):
    receipt, key = receipt_and_key
    assert verify_receipt(b"2", receipt, key).provenance.status == "verified"
    for at in range(len(receipt)):
        for bit in range(8):
            with pytest.raises(ProofError):
                verify_receipt(b"2", flipped(receipt, at, bit), key)


def test_a_receipt_survives_being_saved_by_an_editor(receipt_and_key):
    receipt, key = receipt_and_key
    saved = b"\xef\xbb\xbf" + receipt.replace(b',"', b',\r\n  "') + b"\r\n"
    assert verify_receipt(b"2", saved, key.replace("\n", "\r\n")).provenance.status == "verified"


@given(st.binary().filter(lambda content: content != b"2"))
def test_a_receipt_verifies_no_other_bytes(receipt_and_key, content):
    assert verify_receipt(content, *receipt_and_key).provenance.status == "unknown"


@settings(max_examples=150)
@given(
    st.integers(0, 5), st.sampled_from(["body", "subject"]), st.integers(0, 999), st.integers(0, 7)
)
def test_a_changed_entry_is_never_verified_and_is_named(
    home, tmp_path_factory, row, column, at, bit
):
    with edited(home, tmp_path_factory) as (db, registry):
        [raw] = db.execute(
            f"SELECT CAST({column} AS BLOB) FROM entries WHERE position = {row}"
        ).fetchone()
        kind = "BLOB" if column == "body" else "TEXT"
        db.execute(
            f"UPDATE entries SET {column} = CAST(? AS {kind}) WHERE position = {row}",
            [flipped(raw, at, bit)],
        )
        assert not believed(registry, row)
        assert not believed(registry, WITHDRAWN)
        assert registry.audit().problems[0].startswith(f"Entry {row}:")


@settings(max_examples=150)
@given(
    st.sampled_from(
        [
            "nodes.hash",
            "nodes.id",
            "entries.position",
            "heads.size",
            "heads.key",
            "heads.checkpoint",
            "heads.notices",
            "heads.seal",
        ]
    ),
    st.integers(0, 99),
    st.integers(0, 999),
)
def test_any_other_changed_value_fails_the_audit(home, tmp_path_factory, place, row, at):
    table, column = place.split(".")
    with edited(home, tmp_path_factory) as (db, registry):
        rows = db.execute(f"SELECT rowid, {column} FROM {table}").fetchall()
        rowid, value = rows[row % len(rows)]
        if isinstance(value, int):
            value ^= 16 << at % 40
        else:
            value = (
                flipped(value, at)
                if isinstance(value, bytes)
                else flipped(value.encode(), at).decode(errors="replace")
            )
        db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [value, rowid])
        assert not believed(registry, WITHDRAWN)
        assert "ntry " in registry.audit().problems[0]


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM entries WHERE position = 5",
        "DELETE FROM entries WHERE position = 5; DELETE FROM heads WHERE size = 6; "
        "DELETE FROM nodes WHERE id > 8",
        "DELETE FROM entries; DELETE FROM heads; DELETE FROM nodes",
    ],
)
def test_a_withdrawal_cannot_be_deleted(home, tmp_path_factory, script):
    with edited(home, tmp_path_factory) as (db, registry):
        db.executescript(script)
        with pytest.raises(ProofError):
            status(registry, WITHDRAWN)
        assert registry.audit().problems

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from desks import claim, digest, status
from vouchdesk import ProofError, RefusedError
from vouchdesk.proofs.entry import key_id
from vouchdesk_provenance.backup import back_up, restore
from vouchdesk_provenance.places import Places
from vouchdesk_provenance.registry import Registry
from vouchdesk_provenance.trust_list import TrustedKey

WRITERS = [sys.executable, Path(__file__).with_name("writers.py")]


def require_all_kept(places, printed):
    registry, acknowledged = Registry(places), printed.split()
    assert len(acknowledged) > 20
    assert registry.audit().problems == []
    with registry.reading() as lookup:
        entries = [entry for _, entry in lookup.log.entries(0)]
    hashes = [entry.statement["sha256"] for entry in entries]
    assert len(set(hashes)) == len(hashes)
    assert set(map(digest, acknowledged)) <= set(hashes)
    assert len({entry.signer for entry in entries}) == 1
    assert status(registry, acknowledged[-1]) == "verified"


def test_two_hundred_kills_among_three_writers(places):
    command = [*WRITERS, "kill", places.home, *filter(None, [places.ledger_url])]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert finished.stderr == ""
    require_all_kept(places, finished.stdout)


def test_a_full_volume(tmp_path):
    (tmp_path / "volume").mkdir()
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=400k small volume && "$@"',
        "-",
    ]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], cwd=tmp_path).returncode:
        pytest.skip("a size-capped volume cannot be mounted here")
    command = [*mounted, *WRITERS, "fill", "volume/home"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert (
        finished.stderr.count(
            "storage_failed The ledger's database failed: database or disk is full"
        )
        == 2
    )
    require_all_kept(Places(tmp_path / "rescued"), finished.stdout)


def test_a_backup_restores_into_either_database_and_back(places, tmp_path):
    first = Registry(Places(tmp_path / "first"))
    first.sign([claim(0), claim(1)])
    first.withdraw(digest(1), "Staged")
    assert (
        back_up(Places(tmp_path / "first"), tmp_path / "a.zip")
        == restore(places, tmp_path / "a.zip", False)
        == 3
    )
    with pytest.raises(RefusedError, match="has entries"):
        restore(places, tmp_path / "a.zip", False)
    Registry(places).sign([claim(2)])
    back_up(places, tmp_path / "b.zip")
    restore(Places(tmp_path / "last"), tmp_path / "b.zip", False)
    last = Registry(Places(tmp_path / "last"))
    assert [status(last, number) for number in range(3)] == ["verified", "revoked", "verified"]
    assert last.describe().public_keys == first.describe().public_keys


def test_an_old_backup_is_restored_only_on_purpose(tmp_path):
    places = Places(tmp_path / "home")
    Registry(places).sign([claim(0)])
    back_up(places, tmp_path / "old.zip")
    Registry(places).withdraw(digest(0), "Staged")
    places.ledger.unlink()
    with pytest.raises(ProofError, match="had 2 entries and now has 0"):
        Registry(places).sign([claim(1)])
    with pytest.raises(RefusedError, match="accept-loss"):
        restore(places, tmp_path / "old.zip", False)
    assert restore(places, tmp_path / "old.zip", True) == Registry(places).describe().entries == 1


def test_a_receipt_from_a_stolen_backup_is_a_fork(tmp_path):
    home, thief = Places(tmp_path / "home"), Places(tmp_path / "thief")
    Registry(home).sign([claim(0)])
    back_up(home, tmp_path / "stolen.zip")
    Registry(home).sign([claim(1), claim(2)])
    restore(thief, tmp_path / "stolen.zip", False)
    Registry(thief).sign([claim(9)])
    with Registry(thief).reading() as forked, Registry(home).reading() as lookup:
        assert lookup.judge_shown(forked.standing(digest(0)).receipt).status == "verified"
        with pytest.raises(ProofError, match="forked"):
            lookup.judge_shown(forked.standing(digest(9)).receipt)


def test_a_restore_brings_back_no_distrusted_partner_and_no_foreign_ledger(tmp_path):
    home, other = Places(tmp_path / "home"), Places(tmp_path / "other")
    desk, partner = Registry(home), TrustedKey(bytes(32), "Partner", own=False)
    desk.sign([claim(0)])
    desk.trust.add(partner)
    back_up(home, tmp_path / "a.zip")
    desk.trust.remove(key_id(partner.public_key))
    Registry(other).sign([claim(1)])
    for places in (home, other):
        places.ledger.unlink()
    restore(home, tmp_path / "a.zip", False)
    assert [key.own for key in desk.trust.read().values()] == [True]
    with pytest.raises(RefusedError, match="another ledger"):
        restore(other, tmp_path / "a.zip", True)

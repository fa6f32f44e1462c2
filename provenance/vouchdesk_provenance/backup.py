"""One ZIP file with everything that a desk would need to carry on elsewhere."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, select

from vouchdesk.errors import ProofError, RefusedError
from vouchdesk.home import private_folder, write_private
from vouchdesk_provenance.keys import Keyring
from vouchdesk_provenance.ledger import tables
from vouchdesk_provenance.ledger.audit import audit
from vouchdesk_provenance.ledger.database import Database
from vouchdesk_provenance.ledger.log import Log
from vouchdesk_provenance.places import Places
from vouchdesk_provenance.trust_list import TrustList

_PAGE = 5000
_FOLDERS = ("keys", "trust")


def back_up(places: Places, target: Path) -> int:
    """Writers wait while the ledger is copied. The copy is audited. Returns its entries."""
    if target.exists():
        raise RefusedError(f"{target} exists. Choose another name.")
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        staged = Places(Path(scratch) / "state")
        with closing(Database(staged.ledger)) as copy:
            with (
                closing(Database(places.ledger)) as live,
                live.writing() as source,
                copy.writing() as destination,
            ):
                known, log = places.witness().recall(), Log(source)
                places.witness().observe(known, log.checkpoint, log.consistency_proof)
                _copy_tables(source, destination)
                _copy_folders(places, staged)
            entries = _require_sound(copy, "The ledger")
        if places.references.exists():
            _copy_sqlite(places.references, staged.references)
        archive = Path(shutil.make_archive(f"{scratch}/backup", "zip", staged.home))
        archive.chmod(0o600)
        with archive.open("rb+") as file:
            os.fsync(file.fileno())
        archive.replace(target)
    return entries


def restore(places: Places, backup: Path, accept_loss: bool) -> int:
    """Into an empty ledger only, and never over a different key. Returns the entries."""
    with tempfile.TemporaryDirectory(dir=private_folder(places.home)) as scratch:
        staged = Places(Path(scratch))
        try:
            with zipfile.ZipFile(backup) as archive:
                archive.getinfo("ledger.sqlite")
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, KeyError) as error:
            raise RefusedError(f"{backup} is damaged, or is not a Vouchdesk backup.") from error
        with closing(Database(staged.ledger)) as copy, closing(Database(places.ledger)) as live:
            entries = _require_sound(copy, "The backup")
            with copy.reading() as source, live.writing() as destination:
                if Log(destination).size:
                    raise RefusedError("This ledger has entries. Move it aside before restoring.")
                _require_same_keys(places, staged, Log(source))
                _require_no_loss(places, Log(source), accept_loss)
                if TrustList(places.trust).read():
                    _drop_partners(TrustList(staged.trust))
                _copy_folders(staged, places)
                if staged.references.exists() and not places.references.exists():
                    staged.references.chmod(0o600)
                    staged.references.replace(places.references)
                _copy_tables(source, destination)
    return entries


def _require_sound(database: Database, name: str) -> int:
    with database.reading() as connection:
        report = audit(connection)
    if report.problems:
        raise ProofError(f"{name} fails its audit. {report.problems[0]}", "ledger_damaged")
    return report.entries


def _require_same_keys(places: Places, staged: Places, log: Log) -> None:
    """The key's file may have been encrypted since, so the remembered checkpoint counts too."""
    present, saved = (Keyring(each.keys).path("ledger") for each in (places, staged))
    known, head = places.witness().recall(), log.checkpoint
    if not (head and present.exists() and saved.exists()) or (known and known.key == head.key):
        return
    if present.read_bytes() != saved.read_bytes():
        raise RefusedError(
            f"{places.home} holds the keys of another ledger. "
            "Set VOUCHDESK_HOME to an empty folder, and restore there."
        )


def _drop_partners(saved: TrustList) -> None:
    """A trust list that is in use is newer, and may have dropped some on purpose."""
    partners = [name for name, key in saved.read().items() if not key.own]
    for name in [*partners, *(name for name, _ in saved.authorities())]:
        saved.remove(name)


def _require_no_loss(places: Places, log: Log, accept_loss: bool) -> None:
    witness = places.witness()
    if accept_loss:
        witness.forget()
    try:
        witness.observe(witness.recall(), log.checkpoint, log.consistency_proof)
    except ProofError as error:
        raise RefusedError(
            "This desk has seen entries that the backup lacks. Restoring it loses them, "
            "withdrawals included, and clients will report a rewritten ledger. "
            "To go on, add --accept-loss."
        ) from error


def _copy_tables(source: Connection, destination: Connection) -> None:
    for table in tables.ALL:
        rows = source.execute(select(table).execution_options(yield_per=_PAGE)).mappings()
        for page in rows.partitions():
            destination.execute(table.insert(), [dict(row) for row in page])


def _copy_folders(source: Places, destination: Places) -> None:
    """What is there already stays, since it may be newer, as a rotated key is."""
    for folder in _FOLDERS:
        for path in (source.home / folder).glob("[!.]*"):
            target = destination.home / folder / path.name
            if not target.exists():
                write_private(target, path.read_bytes())


def _copy_sqlite(source: Path, destination: Path) -> None:
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(destination)) as copy:
        live.backup(copy)

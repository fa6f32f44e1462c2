"""API keys. Each is 256 random bits, so a plain hash hides it as well as a slow one would."""

import hashlib
import re
import secrets
import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, insert, or_, select, update

from vouchdesk.errors import AuthenticationError, RefusedError
from vouchdesk.home import local_key_file, write_private
from vouchdesk.results import KeyInfo, Role
from vouchdesk_provenance.ledger.database import Database
from vouchdesk_server.access.roles import Caller
from vouchdesk_server.store.tables import AccountRow, KeyRow
from vouchdesk_server.timecode import timestamp

_NAME = re.compile(r"\w[\w.@' -]{0,63}(?<! )")


class Keys:
    def __init__(self, store: Database) -> None:
        self._store = store

    def create(self, name: str, role: Role, per_minute: int) -> str:
        require_name(name)
        with self._store.writing() as connection:
            if connection.execute(select(KeyRow).where(KeyRow.name == name, _live())).first():
                raise RefusedError(f'There is a key named "{name}". Rotate or revoke it.')
            return _issue(connection, secrets.token_hex(8), name, role, per_minute)

    def rotate(self, name: str, grace_seconds: float, role: Role | None = None) -> str:
        """The new key sees the same jobs. The old one works for a while yet."""
        with self._store.writing() as connection:
            old = _end(connection, name, time.time() + grace_seconds)
            token = _issue(connection, old.owner, name, role or old.role, old.per_minute)
        if _local_digest() == old.digest:
            write_private(local_key_file(), f"{token}\n".encode())
        return token

    def revoke(self, name: str) -> None:
        with self._store.writing() as connection:
            _end(connection, name, time.time())

    def all(self) -> list[KeyInfo]:
        with self._store.reading() as connection:
            return [_info(row) for row in connection.execute(select(KeyRow).order_by("created_at"))]

    def provide_local(self) -> None:
        """An admin's key for the user who runs the server. A revoked one stays revoked."""
        with self._store.writing() as connection:
            if not connection.execute(select(KeyRow).filter_by(digest=_local_digest())).first():
                token = _issue(connection, secrets.token_hex(8), "local", Role.ADMIN, 0)
                write_private(local_key_file(), f"{token}\n".encode())

    def identify(self, authorization: str | None) -> Caller:
        scheme, _, token = (authorization or "").strip().partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise AuthenticationError(
                "The call has no API key. Make one with `vouchdesk keys create`, and send it as "
                '"Authorization: Bearer KEY" or set VOUCHDESK_API_KEY.'
            )
        return self.holder(digest_of(token))

    def holder(self, digest: str) -> Caller:
        with self._store.reading() as connection:
            row = connection.execute(_WORKING, {"digest": digest}).first()
        if row is None:
            raise AuthenticationError("The API key is wrong, or was revoked.")
        return Caller(row.owner, digest, _info(row))

    def in_use(self, owner: str) -> bool:
        """Whether a working key, or an account, still has this owner."""
        keys = select(KeyRow.owner).where(KeyRow.owner == owner, _live())
        with self._store.reading() as connection:
            return bool(
                connection.scalar(keys.union(select(AccountRow.owner).filter_by(owner=owner)))
            )


def require_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise RefusedError(
            "A name has up to 64 letters, digits, spaces and the signs . _ @ ' -, "
            "and starts with a letter or digit.",
            "bad_name",
        )


def _issue(connection: Connection, owner: str, name: str, role: str, per_minute: int) -> str:
    token = f"vd_{secrets.token_hex(32)}"
    facts = {"owner": owner, "name": name, "role": str(role), "per_minute": per_minute}
    connection.execute(
        insert(KeyRow).values(digest=digest_of(token), created_at=time.time(), **facts)
    )
    return token


def _end(connection: Connection, name: str, when: float) -> Any:
    """Returns the newest key of this name."""
    newest = select(KeyRow).where(KeyRow.name == name, _live()).order_by(KeyRow.created_at.desc())
    if (row := connection.execute(newest).first()) is None:
        raise RefusedError(f'No working key is named "{name}". See `vouchdesk keys list`.')
    connection.execute(update(KeyRow).where(KeyRow.name == name, _live(when)).values(ends_at=when))
    return row


def _live(at: float | None = None) -> ColumnElement[bool]:
    moment: Any = at or bindparam("now", callable_=time.time)
    return or_(KeyRow.ends_at.is_(None), KeyRow.ends_at > moment)


# Every call runs it, and building a statement costs more than running it.
_WORKING = select(KeyRow).where(KeyRow.digest == bindparam("digest"), _live())


def digest_of(token: str) -> str:
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


def _local_digest() -> str:
    return (
        digest_of(local_key_file().read_text(errors="replace")) if local_key_file().exists() else ""
    )


def _info(row: Any) -> KeyInfo:
    ends_at = row.ends_at and timestamp(row.ends_at)
    return KeyInfo(row.name, Role(row.role), row.per_minute, timestamp(row.created_at), ends_at)

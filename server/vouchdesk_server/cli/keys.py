"""vouchdesk keys"""

from collections.abc import Callable
from json import dumps
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from vouchdesk_server.cli import options
from vouchdesk_server.cli.auditing import audited, store

if TYPE_CHECKING:
    from vouchdesk_server.access.keys import Keys


RoleName = Literal["check", "sign", "admin"]


def _keys() -> Keys:
    from vouchdesk_server.access.keys import Keys

    return Keys(store())


def create(
    name: str,
    role: Annotated[RoleName, Option()] = "check",
    per_minute: Annotated[
        int, Option(min=0, max=10**9, help="Calls a minute; 0 is no limit.")
    ] = 600,
) -> None:
    """Print a new API key. It cannot be shown again."""
    from vouchdesk.results import Role

    with audited(f"keys create {role}", name):
        print(_keys().create(name, Role(role), per_minute))


def list_(json: options.Json = False) -> None:
    """Print each key's name, role and limit."""
    for key in _keys().all():
        limit = f"{key.per_minute:,} a minute" if key.per_minute else "no limit"
        line = f"{key.name}: {key.role}, {limit}, from {key.created_at}"
        print(dumps(key.to_dict()) if json else line + f" until {key.ends_at}" * bool(key.ends_at))


def rotate(
    name: str,
    grace_hours: Annotated[
        float, Option(min=0, max=8760, help="How long the old key goes on working.")
    ] = 24,
    role: Annotated[RoleName | None, Option(help="By default, the old key's.")] = None,
) -> None:
    """Print a new key that has the same name and jobs."""
    from vouchdesk.results import Role

    with audited(f"keys rotate {role or ''}".strip(), name):
        print(_keys().rotate(name, grace_hours * 3600, Role(role) if role else None))


def revoke(name: str) -> None:
    """Stop a key at once, with the jobs that it has waiting."""
    with audited("keys revoke", name):
        _keys().revoke(name)


COMMANDS: list[Callable[..., None]] = [create, list_, rotate, revoke]

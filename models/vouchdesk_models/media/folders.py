"""List the files that a user means by a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from vouchdesk.proofs.receipt import RECEIPT

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def _raise(error: OSError) -> None:
    raise error


def files_under(folder: Path, on_error: Callable[[OSError], None] = _raise) -> Iterator[Path]:
    """At any depth and in name order, without receipts or what operating systems leave behind."""
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)}  # a link may lead back up
        folders[:] = sorted(f for f in folders if is_meant(f) and (here / f).resolve() not in above)
        for name in sorted(filter(is_meant, names)):
            path = Path(parent, name)
            if path.is_file() or not path.exists():  # a broken link is reported; a pipe would hang
                yield path


def is_meant(name: str) -> bool:
    return not (name.startswith(".") or name.endswith(RECEIPT) or name.lower() in _SYSTEM_FILES)

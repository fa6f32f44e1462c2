"""The files of a folder, or of a bucket that speaks S3."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vouchdesk.errors import MediaError, NotFoundError, UnavailableError
from vouchdesk_models.media.folders import files_under, is_meant

_S3 = "s3://"
_OF_ONE_OBJECT = ("NoSuchKey", "404", "403", "AccessDenied", "InvalidObjectState")


class Entry(NamedTuple):
    name: str
    """Within the folder or the bucket."""
    size: int = 0
    stamp: str = ""
    """It changes when the file does."""


def unreadable(cause: object) -> MediaError:
    return MediaError(f"The file cannot be read: {cause}.", "unreadable")


@dataclass(frozen=True)
class Folder:
    given: str
    root: Path

    def __str__(self) -> str:
        return str(self.root)

    def require_reachable(self) -> None:
        if not self.root.is_dir():
            raise NotFoundError(f"{self.root} is not a folder.")
        with os.scandir(self.root) as names:  # a mount that is lost leaves an empty folder
            if next(names, None) is None:
                raise NotFoundError(f"{self.root} holds no files.")

    def entries(self) -> Iterator[Entry]:
        """One that cannot be read is listed too, so that it gets its row."""
        closed: list[OSError] = []
        yield from map(self._entry, files_under(self.root, closed.append))
        yield from (self._entry(Path(error.filename)) for error in closed)

    def shown(self, entry: Entry) -> str:
        return os.path.join(self.given, entry.name)

    @contextmanager
    def fetched(self, entry: Entry) -> Iterator[Path]:
        self.require_reachable()  # a lost mount stops the scan, and does not fail every file
        yield self.root / entry.name

    def _entry(self, path: Path) -> Entry:
        name = str(path.relative_to(self.root))
        try:
            status = path.stat()
        except OSError:
            return Entry(name)
        return Entry(name, status.st_size, str(status.st_mtime_ns))


@dataclass(frozen=True)
class Bucket:
    name: str
    prefix: str

    def __str__(self) -> str:
        return f"{_S3}{self.name}/{self.prefix}"

    def require_reachable(self) -> None:
        with self._asking() as s3:
            s3.list_objects_v2(Bucket=self.name, Prefix=self.prefix, MaxKeys=1)

    def entries(self) -> Iterator[Entry]:
        with self._asking() as s3:
            pages = s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.name, Prefix=self.prefix):
                for each in page.get("Contents", []):
                    key = each["Key"]
                    meant = all(map(is_meant, key.removeprefix(self.prefix).split("/")))
                    if meant and not key.endswith("/"):
                        yield Entry(key, each["Size"], each["ETag"])

    def shown(self, entry: Entry) -> str:
        return f"{_S3}{self.name}/{entry.name}"

    @contextmanager
    def fetched(self, entry: Entry) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile(prefix="vouchdesk-") as copy:
            with self._asking() as s3:
                try:
                    s3.download_fileobj(self.name, entry.name, copy)
                    copy.flush()
                except s3.exceptions.ClientError as error:
                    if (said := error.response["Error"])["Code"] not in _OF_ONE_OBJECT:
                        raise
                    self.require_reachable()  # credentials that have expired look the same
                    raise unreadable(said["Message"].rstrip(".")) from error
            yield Path(copy.name)

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield _s3()
        except (BotoCoreError, ClientError, OSError, ValueError) as error:
            raise UnavailableError(f"{self} cannot be read: {error}") from error


@cache
def _s3() -> Any:
    import boto3

    # With no credentials, boto3 would ask a cloud's metadata address for some.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    return boto3.Session().client("s3")


Archive = Folder | Bucket


def archive_at(source: str) -> Archive:
    if not source.lower().startswith(_S3):
        return Folder(source, Path(source).resolve())
    name, _, folder = source[len(_S3) :].partition("/")
    return Bucket(name, folder and folder.removesuffix("/") + "/")

"""Scan on a Ray cluster, with one of Ray Data's actors to each CPU."""

import json
import logging
import os
import socket
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

from vouchdesk.errors import SettingsError, UnavailableError, VouchdeskError
from vouchdesk.home import home, private_folder
from vouchdesk_models.errors import ModelsError
from vouchdesk_server.scan.archive import Entry
from vouchdesk_server.scan.scanner import Plan, Row, Scanner

# Ray reads this when it is imported, and otherwise sends usage reports.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray.data

_FILES_A_BLOCK = 4
_BLOCKS_A_ROUND = 5000  # bounds what the driver holds
_CONNECT_SECONDS = 5


def on_a_cluster(
    address: str, plan: Plan, entries: Iterable[Entry]
) -> Generator[tuple[Entry, Row]]:
    """Ray gives the files of a worker that dies to another."""
    if not plan.signer:
        plan = replace(plan, settings=plan.settings.model_copy(update={"key_passphrase": None}))
    with _connected(address), _mark_in_home(plan) as mark:
        for round_ in batched(entries, _FILES_A_BLOCK * _BLOCKS_A_ROUND, strict=False):
            items = [{"entry": json.dumps(entry)} for entry in round_]
            blocks = -(-len(items) // _FILES_A_BLOCK)
            actors = min(blocks, max(1, int(ray.cluster_resources().get("CPU", 1))))
            scanned = ray.data.from_items(items, override_num_blocks=blocks).map(
                _Actor,
                fn_constructor_args=(plan, mark),
                compute=ray.data.ActorPoolStrategy(
                    min_size=1,
                    initial_size=actors,
                    max_size=blocks,
                    max_tasks_in_flight_per_actor=2,
                ),
                num_cpus=1,
            )
            for batch in scanned.iter_batches(batch_size=None, prefetch_batches=0):
                for entry, outcome in zip(batch["entry"], batch["outcome"], strict=True):
                    if isinstance(said := json.loads(outcome), str):
                        raise UnavailableError(said)
                    yield Entry(*json.loads(entry)), said


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """To a cluster that is running. One that Ray started itself would probe cloud addresses."""
    if address != "auto":
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal()) or "/" in host:
            raise SettingsError("--ray takes the head node's HOST:PORT, or auto.")
        try:  # Ray itself would go on trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        except (OSError, OverflowError) as error:
            raise UnavailableError(f"No Ray cluster answers at {address}: {error}.") from error
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise UnavailableError(f"Ray cannot be joined. Scan from a node of it. {error}") from error
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _mark_in_home(plan: Plan) -> Iterator[Path | None]:
    """A node that cannot see it would judge without the desk's signatures and trust list."""
    places = plan.settings.places
    if not (plan.signer or places.has_ledger() or any(places.trust.glob("*"))):
        yield None
        return
    with tempfile.NamedTemporaryFile(dir=private_folder(home().resolve()), prefix=".scan-") as mark:
        yield Path(mark.name)


class _Actor:
    def __init__(self, plan: Plan, mark: Path | None) -> None:
        self._plan, self._mark = plan, mark
        self._scanner: Scanner | None = None

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        """The outcome is a row, or else why the scan must stop."""
        outcome: Row | str
        try:
            self._scanner = self._scanner or self._start()
            outcome = self._scanner(Entry(*json.loads(item["entry"])))
        except (VouchdeskError, ModelsError) as error:
            outcome = f"On {socket.gethostname()}: {error}"
        return item | {"outcome": json.dumps(outcome)}

    def _start(self) -> Scanner:
        if self._mark is None:
            self._empty = tempfile.TemporaryDirectory()
        elif not self._mark.exists():
            raise SettingsError(f"The desk's home, {self._mark.parent}, is not shared with it.")
        os.environ["VOUCHDESK_HOME"] = str(self._mark.parent) if self._mark else self._empty.name
        return Scanner(self._plan)

"""The running server's eye on staleness: metrics, an alert, and the Insights page's answers."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from vouchdesk_provenance.ledger.database import Database
from vouchdesk_server import metrics
from vouchdesk_server.monitor import reports
from vouchdesk_server.monitor.cases import FEWEST_FAKES
from vouchdesk_server.monitor.history import count_results
from vouchdesk_server.settings import Settings
from vouchdesk_server.work import Report, WorkQueue
from vouchdesk_server.workers import Task, Workers

_EVERY_SECONDS = 3600

log = logging.getLogger(__name__)


@dataclass
class Watchman:
    settings: Settings
    store: Database
    queue: WorkQueue
    workers: Workers
    alert: str | None = None
    _last: tuple[float, str] = (-math.inf, "")

    def look(self) -> None:
        """Hourly, and when the pack has changed. It blocks."""
        pack = self.settings.open_pack().sha256
        if time.monotonic() - self._last[0] < _EVERY_SECONDS and pack == self._last[1]:
            return
        self._last = time.monotonic(), pack
        found = reports.Staleness("", False, None, None, False)
        if count_results(self.store) >= FEWEST_FAKES:
            found = self.workers.run(self._task(reports.staleness), lambda _: None)
        self.alert = found.summary if found.alert else None
        for gauge, value in (
            (metrics.HALF_LIFE, found.half_life_days),
            (metrics.RECALL, found.latest_recall),
            (metrics.RETRAIN, found.alert),
            (metrics.DRIFTED, found.drifted),
        ):
            gauge.set(math.nan if value is None else value)
        if found.alert or found.drifted:
            log.warning("The detector may be going stale. %s", found.summary)

    async def panels(self, owner: str, report: Report) -> dict[str, reports.Panel]:
        work = partial(self.workers.run, self._task(reports.panels, owner=owner))
        with self.queue.place(True):
            found: dict[str, reports.Panel] = await self.queue.run(work, report, True)
        return found

    def _task(self, make: Callable[..., Any], **more: str) -> Task:
        return Task(make, b"", "", {"settings": self.settings, **more})

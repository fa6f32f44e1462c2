"""The answers from the desk's own history. A worker makes them, which keeps the server small."""

import time
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from typing import Any

from vouchdesk_server.monitor import history
from vouchdesk_server.monitor.cases import Answer, Case
from vouchdesk_server.settings import Settings
from vouchdesk_server.store import open_store


@dataclass(frozen=True)
class Panel:
    summary: list[str]
    png: bytes | None


@dataclass(frozen=True)
class Staleness:
    summary: str
    alert: bool
    half_life_days: float | None
    latest_recall: float | None
    drifted: bool


def today() -> date:
    return datetime.now(UTC).date()


def judged(settings: Settings) -> list[Case]:
    with closing(open_store(settings.places)) as store:
        since = time.time() - settings.history_retention_days * 86_400
        return history.judged_cases(store, settings.open_pack().sha256, since)


def flagged(settings: Settings, owner: str | None = None) -> list[Case]:
    with closing(open_store(settings.places)) as store:
        return history.flagged_cases(store, owner)


def staleness(*_: Any, settings: Settings) -> Staleness:
    from vouchdesk_server.monitor.decay import decay_of

    found = decay_of(judged(settings), settings.recall_floor, today())
    figures = found.half_life_days, found.latest_recall
    drifted = any(each.drifted for each in found.drift)
    return Staleness(" ".join(found.summary), found.alert, *figures, drifted)


def panels(*_: Any, settings: Settings, owner: str) -> dict[str, Panel]:
    """Captions and notes are private, so the topics are the owner's alone."""
    from vouchdesk_server.monitor.decay import decay_of
    from vouchdesk_server.monitor.susceptibility import susceptibility_of
    from vouchdesk_server.monitor.topics import topics_of

    cases = judged(settings)
    decay = decay_of(cases, settings.recall_floor, today())
    return {
        "decay": _panel(decay),
        "susceptibility": _panel(susceptibility_of(cases)),
        "spread": _spread(decay.latest_recall and round(decay.latest_recall, 2)),
        "topics": _panel(topics_of(flagged(settings, owner))),
    }


@cache
def _spread(own_recall: float | None) -> Panel:
    from vouchdesk_server.monitor.spread import Scenario, spread_of

    return _panel(spread_of(Scenario(recalls=(own_recall, 0.9)) if own_recall else Scenario()))


def _panel(answer: Answer) -> Panel:
    from vouchdesk_server.monitor.plots import as_picture

    return Panel(answer.summary, as_picture(answer) if answer.enough_data else None)

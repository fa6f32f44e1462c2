"""When must we retrain? Fit P(t) = P0 exp(-rate t) to whether confirmed fakes were detected."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import xlog1py
from scipy.stats import chi2

from vouchdesk_server.monitor.cases import FEWEST_FAKES, Answer, Case
from vouchdesk_server.monitor.drift import FEWEST_SCORES, RECENT_DAYS, Drift, drift_in

_FEWEST_DETECTED, _FEWEST_DAYS = 5, 14
_WARNING_DAYS, _FURTHEST_DAYS = 30, 3650
_STEEPEST = 200  # e-folds over the whole record
ADVICE = "Retrain on recent fakes, for example with a federated run: `vouchdesk federate run`."


@dataclass(frozen=True)
class Day:
    date: date
    fakes: int
    detected: int


@dataclass(frozen=True)
class Decay(Answer):
    fakes: int
    floor: float
    days: list[Day] = field(default_factory=list)
    initial_recall: float | None = None
    latest_recall: float | None = None
    rate_per_day: float | None = None
    rate_interval: tuple[float, float] | None = None
    half_life_days: float | None = None
    """None unless the fit falls."""
    half_life_interval: tuple[float, float | None] | None = None
    """With no upper end if recall may not be falling at all."""
    floor_date: date | None = None
    alert: bool = False
    drift: list[Drift] = field(default_factory=list)

    def recall_on(self, day: date) -> float:
        assert self.initial_recall is not None and self.rate_per_day is not None
        fallen = self.rate_per_day * (day - self.days[0].date).days
        return math.exp(min(math.log(self.initial_recall) - fallen, 0))


def decay_of(cases: Sequence[Case], floor: float, today: date) -> Decay:
    counts = Counter((c.day, c.detected) for c in cases if c.day and c.detected is not None)
    dates = sorted({day for day, _ in counts if day})
    days = [Day(d, counts[d, True] + counts[d, False], counts[d, True]) for d in dates]
    fakes, detected = counts.total(), sum(day.detected for day in days)
    span = (dates[-1] - dates[0]).days if dates else 0
    if fakes < FEWEST_FAKES or detected < _FEWEST_DETECTED or span < _FEWEST_DAYS:
        needed = (
            f"A half-life needs {FEWEST_FAKES} confirmed fakes over {_FEWEST_DAYS} days or more, "
            f"{_FEWEST_DETECTED} of them detected. There are {fakes:,} over {span:,} days, "
            f"and {detected:,} were detected."
        )
        # A detector that catches nothing has no half-life, and is the stalest of all.
        blind = (
            fakes >= FEWEST_FAKES and detected < _FEWEST_DETECTED and detected < floor * fakes / 2
        )
        found = Decay([needed, *[ADVICE] * blind], False, fakes, floor, alert=blind)
    else:
        found = _read_out(_fitted(days, floor), today)
    drift = drift_in(cases)
    needed = (
        f"Drift needs {FEWEST_SCORES} scores from the last {RECENT_DAYS} days, and as many before."
    )
    return replace(found, summary=found.summary + (list(map(str, drift)) or [needed]), drift=drift)


def _fitted(days: list[Day], floor: float) -> Decay:
    """By maximum likelihood, with the 95% interval of the profile likelihood."""
    span = (days[-1].date - days[0].date).days
    times = np.array([(day.date - days[0].date).days / span for day in days])
    hits, misses = np.array([(day.detected, day.fakes - day.detected) for day in days]).T

    def best_start(fall: float) -> tuple[float, float]:
        def cost(start: float) -> float:
            logs = start - fall * times
            return -float((hits * logs + xlog1py(misses, -np.exp(logs))).sum())

        most = min(fall, 0) - 1e-12  # recall cannot pass 1
        found = minimize_scalar(cost, bounds=(most - 30, most), options={"xatol": 1e-9})
        return found.x, found.fun

    best = minimize_scalar(lambda fall: best_start(fall)[1], bounds=(-_STEEPEST, _STEEPEST))

    def beyond(fall: float) -> float:
        return float(2 * (best_start(fall)[1] - best.fun) - chi2.ppf(0.95, 1))

    low, high = (
        (brentq(beyond, best.x, end) if beyond(end) > 0 else end) / span
        for end in (-_STEEPEST, _STEEPEST)
    )
    fall, start = round(float(best.x), 4), best_start(best.x)[0]
    initial, latest = math.exp(start), math.exp(min(start - fall, 0))
    fakes = sum(day.fakes for day in days)
    return Decay([], True, fakes, floor, days, initial, latest, fall / span, (low, high))


def _read_out(fit: Decay, today: date) -> Decay:
    assert fit.rate_per_day is not None and fit.rate_interval and fit.initial_recall
    rate, (low, high), first, last = (
        fit.rate_per_day,
        fit.rate_interval,
        *(fit.days[at].date for at in (0, -1)),
    )
    said = [
        f"Of {fit.fakes:,} confirmed fakes, the fit has {fit.initial_recall:.0%} detected on "
        f"{first} and {fit.latest_recall:.0%} on {last}."
    ]
    below = fit.recall_on(last) < fit.floor
    if rate > 0:
        half, shortest = math.log(2) / rate, math.log(2) / high
        longest = math.log(2) / low if low > 0 else None
        until = max(0, math.log(fit.initial_recall / fit.floor) / rate)
        due = (
            first + timedelta(until)
            if first.toordinal() + until < last.toordinal() + _FURTHEST_DAYS
            else None
        )
        fit = replace(
            fit, half_life_days=half, half_life_interval=(shortest, longest), floor_date=due
        )
        reach = f"to {longest:,.0f}" if longest else "or more, and it may not be falling at all"
        said.append(f"Recall halves in {half:,.0f} days (95%: {shortest:,.0f} {reach}).")
    else:
        said.append("Recall is not falling.")
    if fit.floor_date and fit.floor_date > first:
        tense = "fell" if fit.floor_date <= today else "falls"
        said.append(
            f"By the fit, it {tense} below the floor of {fit.floor:.0%} on {fit.floor_date}."
        )
    elif below:
        said.append(f"It has been below the floor of {fit.floor:.0%} all along.")
    soon = low > 0 and bool(fit.floor_date and (fit.floor_date - today).days <= _WARNING_DAYS)
    return replace(fit, summary=said + [ADVICE] * (below or soon), alert=below or soon)

"""What a candidate must show before it replaces the current pack. No I/O."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vouchdesk_federated.coordinator.aggregate import ROBUST_FROM, shares_of
from vouchdesk_federated.letters import Report
from vouchdesk_federated.promotion.regression import Regression, flagged
from vouchdesk_models.calibration import Level
from vouchdesk_models.runtime import Floats
from vouchdesk_models.training.thresholds import (
    ENOUGH_GENUINE,
    ENOUGH_TO_MEASURE,
    FALSE_ALARM_RATE,
)

SITES_FALSE_ALARMS = "sites_false_alarms"
_MOST_FORGOTTEN = 0.01
_LEAST_STILL_CAUGHT = 0.75  # scores of known fakes bunch at the threshold, so this swings
_SURE = 3  # standard errors, since dozens of kinds are tested at once
_LEAST_GAIN, _MOST_USUAL_LOSS = 0.002, 0.005
_MOST_SAY = 0.05  # of AUC, up or down, for any one site
_FEWEST_AT_A_SITE, _FEWEST_IN_ALL = 3, 10
_NOUNS = {"image": "faces", "video": "runs"}


@dataclass(frozen=True)
class Criterion:
    name: str
    passed: bool | None
    """None if it could not be measured, which blocks promotion too."""
    detail: str


def unmeasurable(regressions: list[Regression], levels: dict[str, Level]) -> str | None:
    """Why the pack's regression set cannot calibrate or judge a candidate, if it cannot."""
    stills = regressions[0]
    real, fake = int((~stills.fake).sum()), int(stills.fake.sum())
    if real < ENOUGH_GENUINE or fake < ENOUGH_TO_MEASURE:
        return (
            f"The pack's regression set has {real} genuine and {fake} fake faces, "
            f"and needs {ENOUGH_GENUINE} and {ENOUGH_TO_MEASURE}."
        )
    if not all(each.curves(levels) for each in regressions):
        return "The current pack is not calibrated."
    return None


def older_kinds(regressions: list[Regression]) -> Criterion:
    """Each source of fakes is ranked against all the genuine faces."""
    details, passed = [], True
    for each in regressions:
        drops = _placements(each, each.before) - _placements(each, each.after)
        kinds = {name: drops[each.sets[each.fake] == name] for name in set(each.sets[each.fake])}
        mean = np.average(
            [own.mean() for own in kinds.values()], weights=[len(o) ** 0.5 for o in kinds.values()]
        )
        lost = [
            f" It forgets {name}, by {own.mean():.3f}."
            for name, own in sorted(kinds.items())
            if len(own) > 2
            and own.mean() - _SURE * own.std(ddof=1) / math.sqrt(len(own)) > _MOST_FORGOTTEN
        ]
        passed &= mean <= _MOST_FORGOTTEN and not lost
        subject = f"On {_NOUNS[each.media]} of {len(kinds)} older kinds"
        details.append(f"{subject}, AUC moves by {-mean:+.3f}.{''.join(lost)}")
    return Criterion("older_kinds", bool(passed), " ".join(details))


def _placements(each: Regression, logits: Floats) -> NDArray[np.float64]:
    """The share of genuine faces below each fake. Their mean is the AUC."""
    genuine = np.sort(logits[~each.fake])
    return np.searchsorted(genuine, logits[each.fake]) / len(genuine)


def false_alarms(
    regressions: list[Regression], before: dict[str, Level], after: dict[str, Level]
) -> Criterion:
    details, passed = [], True
    for each in regressions:
        was = flagged(each.before[~each.fake], each.limits(before))
        now = flagged(each.after[~each.fake], each.limits(after))
        passed &= now <= was
        genuine = (~each.fake).sum()
        details.append(
            f"Of {genuine:,} genuine {_NOUNS[each.media]}, "
            f"it flags {now / genuine:.2%} against {was / genuine:.2%} before."
        )
    return Criterion("false_alarms", passed, " ".join(details))


def older_fakes_caught(
    regressions: list[Regression], before: dict[str, Level], after: dict[str, Level]
) -> Criterion:
    """AUC cannot show a threshold that had to be raised past them."""
    details, passed = [], True
    for each in regressions:
        was = flagged(each.before[each.fake], each.limits(before)) / each.fake.sum()
        now = flagged(each.after[each.fake], each.limits(after)) / each.fake.sum()
        passed &= bool(now >= was * _LEAST_STILL_CAUGHT)
        subject = f"Of {each.fake.sum():,} fake {_NOUNS[each.media]}"
        details.append(f"{subject}, it flags {now:.0%} against {was:.0%} before.")
    return Criterion("older_fakes_caught", passed, " ".join(details))


def at_sites(reports: Mapping[str, Report], silent: Collection[str]) -> list[Criterion]:
    """`silent` sites trained to the end and then gave no report, so their objection is unknown."""
    swapped = [site for site, each in reports.items() if _is_contradicted(each)]
    outvoted = swapped if len(swapped) == 1 and len(reports) >= ROBUST_FROM else []
    heard = {site: each for site, each in reports.items() if site not in outvoted}
    gain = _gain(heard)
    notes = [f"{site} is outvoted, as both packs contradict its labels." for site in outvoted]
    notes += [f"{site} gave no report. Run this again, or remove it." for site in silent]
    gain = Criterion(gain.name, None if silent else gain.passed, " ".join([gain.detail, *notes]))
    return [gain, *_sites_false_alarms(heard)]


def _is_contradicted(report: Report) -> bool:
    """Under chance before and further under now, as when labels are swapped."""
    before, after = report.auc_before, report.auc_after
    return before is not None and after is not None and after < before < 0.5


class _Measured(NamedTuple):
    site: str
    report: Report
    before: float
    after: float

    @property
    def gain(self) -> float:
        """Less what privacy's noise could account for."""
        change = self.after - self.before
        return math.copysign(max(0, abs(change) - 2 * self.report.noise), change)

    @property
    def is_harmed(self) -> bool:
        chance = self.before * (1 - self.before) / min(self.report.real, self.report.fake)
        return -self.gain > max(_MOST_SAY, 2 * math.sqrt(chance))


def _gain(reports: Mapping[str, Report]) -> Criterion:
    measured = [
        _Measured(site, each, each.auc_before, each.auc_after)
        for site, each in reports.items()
        if each.auc_before is not None and each.auc_after is not None
        if min(each.real, each.fake) >= _FEWEST_AT_A_SITE
    ]
    real, fake = (sum(getattr(m.report, side) for m in measured) for side in ("real", "fake"))
    if min(real, fake) < _FEWEST_IN_ALL:
        return Criterion(
            "sites_gain",
            None,
            f"It needs {_FEWEST_IN_ALL} validation files of each label, from sites that have "
            f"{_FEWEST_AT_A_SITE} of each, or far more under privacy. "
            f"Such sites have {real} real and {fake} fake.",
        )
    gains = [each.gain for each in measured]
    shares = shares_of([min(each.report.real, each.report.fake) for each in measured])
    mean = float(np.average(np.clip(gains, -_MOST_SAY, _MOST_SAY), weights=shares))
    unheard = sorted(set(reports) - {each.site for each in measured})
    faults = [f" It harms {each.site}." for each in measured if each.is_harmed]
    faults += [f" It must gain {_LEAST_GAIN} on average."] * (mean < _LEAST_GAIN)
    faults += [" The median site loses."] * (median(gains) < -_MOST_USUAL_LOSS)
    detail = "; ".join(f"{m.site} {m.before:.3f} to {m.after:.3f}" for m in measured)
    detail += f"; too few of a label at {', '.join(unheard)}" * bool(unheard)
    return Criterion("sites_gain", not faults, f"Validation AUC: {detail}.{''.join(faults)}")


def _sites_false_alarms(reports: Mapping[str, Report]) -> list[Criterion]:
    """A second opinion on the calibration, from each site by itself. Private sites give none."""
    counts = {
        site: (each.false_alarms_before, each.false_alarms_after, each.real)
        for site, each in reports.items()
        if each.false_alarms_before is not None and each.false_alarms_after is not None
    }
    if not counts:
        return []
    risen = [
        f" At {site} it flags {after} of {real}, against {before}."
        for site, (before, after, real) in counts.items()
        if after > before + max(1, FALSE_ALARM_RATE * real)
    ]
    before, after, real = map(sum, zip(*counts.values(), strict=True))
    detail = f"Of {real:,} genuine validation files, it flags {after} against {before} before."
    # Or many small sites could each have their one more.
    passed = not risen and after <= before + max(1, FALSE_ALARM_RATE / 2 * real)
    return [Criterion(SITES_FALSE_ALARMS, passed, detail + "".join(risen))]

"""Measure a pack on labelled files, through the pipeline that serves it."""

import csv
import json
import re
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn import metrics

from vouchdesk_models.analyser import Analysis
from vouchdesk_models.calibration import COMPRESSION
from vouchdesk_models.errors import DatasetError
from vouchdesk_models.training.dataset import Item, only_sets, read_dataset
from vouchdesk_models.training.scoring import Scored, Unreadable
from vouchdesk_models.training.thresholds import FALSE_ALARM_RATE

_RESAMPLES = 2000
_ANSWER = ("correct", "resolution", "face_size", "compression", "media_type", "generator")
Labels = NDArray[np.bool_]
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class SetReport:
    """A file with no score ranks as 0.5 and is not flagged. None means undefined for this set."""

    set: str
    real: int
    fake: int
    unscored: int
    accuracy: float
    false_alarms: float | None
    recall: float | None
    genuine_inconclusive: float | None
    kind_named: float | None
    """Of the flagged fakes whose kind is known, the share given that kind."""
    auc: float | None = None
    auc_by_check: dict[str, float] | None = None
    calibration_error: float | None = None
    auc_interval: tuple[float, float] | None = None
    auc_frame_average: float | None = None
    precision: float | None = None
    f1: float | None = None
    recall_at_1pct_false_alarms: float | None = None


def select(data: Path, split: str | None, sets: Collection[str]) -> list[Item]:
    """By default the test split, or every file if none is marked as test."""
    items = read_dataset(data)
    split = split or ("test" if any(item.split == "test" for item in items) else "all")
    items = [item for item in items if split in ("all", item.split)]
    if not items:
        raise DatasetError(f'{data} has no file in the split "{split}".')
    return only_sets(items, sets) if sets else items


def report(results: list[Scored]) -> list[SetReport]:
    return [_report(name, members) for name, members in _by_set(results).items()]


def write_files(
    out: Path, results: list[Scored], unreadable: list[Unreadable], reports: list[SetReport]
) -> None:
    summary = json.dumps([asdict(entry) for entry in reports], indent=2)
    (out / "report.json").write_text(summary + "\n", encoding="utf-8")
    rows = [(result.item, _row(result.analysis)) for result in results]
    rows += [(failure.item, {"score": None, "note": failure.why}) for failure in unreadable]
    with (out / "scores.jsonl").open("w", encoding="utf-8") as file:
        for item, row in rows:
            label = "fake" if item.fake else "real"
            named = {"file": str(item.path), "set": item.set, "label": label}
            print(json.dumps(named | row), file=file)
    with (out / "answers.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([_ANSWER, *map(_answer, results)])
    _plot(results, reports).savefig(out / "roc.png", dpi=130)


def _answer(result: Scored) -> tuple[object, ...]:
    """For `vouchdesk monitor susceptibility`."""
    item, seen = result.item, result.analysis
    sides = [min(region.box[2:]) for finding in seen.findings for region in finding.regions]
    # Its name alone, so that a spreadsheet can take no part of it for a formula.
    generator = "_".join(re.findall(r"\w+", item.generator or item.kind or item.set))
    return (
        int(seen.flagged == item.fake),
        min(seen.coverage.width, seen.coverage.height) or None,
        max(sides, default=None),
        seen.quality and COMPRESSION[seen.quality],
        seen.media_type,
        generator if item.fake else "genuine",
    )


def _row(analysis: Analysis) -> dict[str, object]:
    return {
        "score": analysis.score,
        "note": next((f.skipped for f in analysis.only(analysis.needed).findings), None),
        "flagged": analysis.flagged,
        "inconclusive": analysis.inconclusive,
        "quality": analysis.quality,
        "manipulation": analysis.manipulation,
        "checks": {finding.name: finding.score for finding in analysis.findings},
    }


def _by_set(results: list[Scored]) -> dict[str, list[Scored]]:
    names = sorted({result.item.set for result in results})
    return {name: [result for result in results if result.item.set == name] for name in names}


def _arrays(
    results: list[Scored], score: Callable[[Analysis], float | None] = attrgetter("score")
) -> tuple[Labels, Scores]:
    scores = np.array([score(result.analysis) for result in results], float)
    return np.array([result.item.fake for result in results]), np.nan_to_num(scores, nan=0.5)


def _without_lstm(analysis: Analysis) -> float | None:
    findings = [replace(f, logit=f.frame_average or f.logit) for f in analysis.findings]
    return replace(analysis, findings=findings).score


def _of_check(name: str, analysis: Analysis) -> float | None:
    return next((finding.score for finding in analysis.findings if finding.name == name), None)


def _share(answers: list[bool]) -> float | None:
    return fmean(answers) if answers else None


def _report(name: str, results: list[Scored]) -> SetReport:
    fake, scores = _arrays(results)
    flagged = np.array([result.analysis.flagged for result in results])
    named = [r for r in results if r.item.kind and r.analysis.flagged]
    counts = SetReport(
        set=name,
        real=int((~fake).sum()),
        fake=int(fake.sum()),
        unscored=sum(result.analysis.score is None for result in results),
        accuracy=float((flagged == fake).mean()),
        false_alarms=_share(flagged[~fake].tolist()),
        recall=_share(flagged[fake].tolist()),
        genuine_inconclusive=_share([r.analysis.inconclusive for r in results if not r.item.fake]),
        kind_named=_share([r.analysis.manipulation == r.item.kind for r in named]),
    )
    if fake.all() or not fake.any():
        return counts
    false_alarms, recall, _ = metrics.roc_curve(fake, scores, drop_intermediate=False)
    has_clips = any(result.analysis.media_type == "video" for result in results)
    ran = (f.name for result in results for f in result.analysis.findings if f.logit is not None)
    return replace(
        counts,
        auc=_auc(fake, scores),
        auc_interval=_interval(fake, scores, [result.item.group for result in results]),
        auc_by_check={
            name: _auc(*_arrays(results, partial(_of_check, name))) for name in dict.fromkeys(ran)
        },
        calibration_error=calibration_error(fake, scores),
        auc_frame_average=_auc(*_arrays(results, _without_lstm)) if has_clips else None,
        precision=float(fake[flagged].mean()) if flagged.any() else None,
        f1=float(metrics.f1_score(fake, flagged)),
        recall_at_1pct_false_alarms=float(recall[false_alarms <= FALSE_ALARM_RATE].max()),
    )


def calibration_error(fake: Labels, scores: Scores) -> float:
    """Expected, over ten equal bands of score. Both labels weigh the same, as scores assume."""
    weights = np.where(fake, 0.5 / fake.sum(), 0.5 / (~fake).sum())
    bands = (scores * 10).astype(int).clip(max=9)
    return float(np.abs(np.bincount(bands, weights * (scores - fake))).sum())


def _auc(fake: Labels, scores: Scores) -> float:
    """By ranks, which is many times quicker than scikit-learn's over thousands of resamples."""
    fakes = int(fake.sum())
    return float((rankdata(scores)[fake].mean() - (fakes + 1) / 2) / (len(fake) - fakes))


def _interval(fake: Labels, scores: Scores, groups: list[str]) -> tuple[float, float] | None:
    """95%, resampling whole groups, since the files of a group are not independent."""
    members: dict[str, list[int]] = {}
    for index, group in enumerate(groups):
        members.setdefault(group, []).append(index)
    units = list(members.values())
    if len(units) < 2:
        return None
    rng = np.random.default_rng(0)
    draws = (
        [index for unit in rng.integers(len(units), size=len(units)) for index in units[unit]]
        for _ in range(_RESAMPLES)
    )
    aucs = [_auc(fake[d], scores[d]) for d in draws if 0 < fake[d].sum() < len(d)]
    low, high = np.percentile(aucs, [2.5, 97.5]).tolist()
    return low, high


def _plot(results: list[Scored], reports: list[SetReport]) -> Figure:
    figure = Figure(figsize=(6.4, 5.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    sets = _by_set(results)
    for entry in reports:
        if entry.auc is not None:
            false_alarms, recall, _ = metrics.roc_curve(*_arrays(sets[entry.set]))
            axes.plot(false_alarms, recall, label=f" {entry.set}: AUC {entry.auc:.3f}")
    axes.set(xlabel="Genuine files flagged", ylabel="Fakes flagged", title="ROC by set")
    for label in axes.legend(loc="lower right").get_texts():
        label.set_parse_math(False)  # a set's name is not a formula
    axes.grid(alpha=0.3)
    return figure

"""Measure a pack on labelled files, through the pipeline that serves it."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn import metrics

from vouchdesk_models.errors import DatasetError
from vouchdesk_models.pack import Calibration
from vouchdesk_models.training.calibrate import FALSE_ALARM_RATE
from vouchdesk_models.training.dataset import Item, only_sets, read_dataset
from vouchdesk_models.training.scoring import Scored

_RESAMPLES = 2000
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
    auc: float | None = None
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


def report(results: list[Scored], calibration: Calibration) -> list[SetReport]:
    return [_report(name, members, calibration) for name, members in _by_set(results).items()]


def write_files(
    out: Path, results: list[Scored], reports: list[SetReport], calibration: Calibration
) -> None:
    summary = json.dumps([asdict(entry) for entry in reports], indent=2)
    (out / "report.json").write_text(summary + "\n", encoding="utf-8")
    with (out / "scores.jsonl").open("w", encoding="utf-8") as file:
        for result in results:
            score = None if result.logit is None else calibration.probability(result.logit)
            label = "fake" if result.item.fake else "real"
            row = {"file": str(result.item.path), "set": result.item.set, "label": label}
            print(json.dumps(row | {"score": score, "note": result.note or None}), file=file)
    _plot(results, reports, calibration).savefig(out / "roc.png", dpi=130)


def _by_set(results: list[Scored]) -> dict[str, list[Scored]]:
    """A file that could not be read is no answer, right or wrong."""
    results = [result for result in results if result.media_type]
    names = sorted({result.item.set for result in results})
    return {name: [result for result in results if result.item.set == name] for name in names}


def _arrays(
    results: list[Scored], calibration: Calibration, baseline: str | None = None
) -> tuple[Labels, Scores]:
    logits = [r.baselines.get(baseline) if baseline else r.logit for r in results]
    scores = [0.5 if logit is None else calibration.probability(logit) for logit in logits]
    return np.array([result.item.fake for result in results]), np.array(scores)


def _report(name: str, results: list[Scored], calibration: Calibration) -> SetReport:
    fake, scores = _arrays(results, calibration)
    flagged = scores > calibration.threshold
    counts = SetReport(
        set=name,
        real=int((~fake).sum()),
        fake=int(fake.sum()),
        unscored=sum(result.logit is None for result in results),
        accuracy=float((flagged == fake).mean()),
        false_alarms=None if fake.all() else float(flagged[~fake].mean()),
        recall=float(flagged[fake].mean()) if fake.any() else None,
    )
    if fake.all() or not fake.any():
        return counts
    false_alarms, recall, _ = metrics.roc_curve(fake, scores, drop_intermediate=False)
    has_clips = any(result.media_type == "video" for result in results)
    averaged = _arrays(results, calibration, "frame_average")
    return replace(
        counts,
        auc=_auc(fake, scores),
        auc_interval=_interval(fake, scores, [result.item.group for result in results]),
        auc_frame_average=_auc(*averaged) if has_clips else None,
        precision=float(fake[flagged].mean()) if flagged.any() else None,
        f1=float(metrics.f1_score(fake, flagged)),
        recall_at_1pct_false_alarms=float(recall[false_alarms <= FALSE_ALARM_RATE].max()),
    )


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


def _plot(results: list[Scored], reports: list[SetReport], calibration: Calibration) -> Figure:
    figure = Figure(figsize=(6.4, 5.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    sets = _by_set(results)
    for entry in reports:
        if entry.auc is not None:
            false_alarms, recall, _ = metrics.roc_curve(*_arrays(sets[entry.set], calibration))
            axes.plot(false_alarms, recall, label=f" {entry.set}: AUC {entry.auc:.3f}")
    axes.set(xlabel="Genuine files flagged", ylabel="Fakes flagged", title="ROC by set")
    for label in axes.legend(loc="lower right").get_texts():
        label.set_parse_math(False)  # a set's name is not a formula
    axes.grid(alpha=0.3)
    return figure

"""What a site works out in answer to a round or a candidate."""

import time

import numpy as np
from sklearn.metrics import roc_auc_score

from vouchdesk_federated.letters import Declined, Evaluate, Letter, Report, Train, Update, Why
from vouchdesk_federated.site.holdings import Holdings
from vouchdesk_federated.site.privacy import Budget
from vouchdesk_federated.site.private import report_privately, tune_privately
from vouchdesk_models.training.scoring import Scored
from vouchdesk_models.training.tuning import served_logits, tune
from vouchdesk_models.training.weights import changed


def train(
    held: Holdings, order: Train, letter: Letter, budget: Budget | None, seconds: float
) -> Letter:
    files, model = held.training, held.model
    start, now = letter.weights, changed(letter.weights, letter.change)
    if budget:
        noise = budget.pay("training", order.rounds)
        update, change = tune_privately(model, files, start, now, noise)
        return Letter(update, change=change)
    if not files:
        return Letter(Declined(why=Why.NO_DATA))
    progress = min(1, (order.round - 0.5) / order.rounds)
    change = tune(model, files, start, now, progress, time.monotonic() + seconds)
    current, fake = model.tail(start), [file.fake for file in files]
    auc = _auc(fake, [float(served_logits(current, file.own[:1])[0]) for file in files])
    return Letter(Update(real=fake.count(False), fake=sum(fake), auc=auc), change=change)


def evaluate(held: Holdings, asked: Evaluate, letter: Letter, budget: Budget | None) -> Letter:
    noise = budget.pay("validation", 1) if budget else None
    trial, tail = held.validation, held.model.tail
    before = trial.under(tail(letter.weights), asked.before)
    after = trial.under(tail(changed(letter.weights, letter.change)), asked.after)
    if noise:
        return Letter(report_privately(before, after, noise))
    fake = sum(each.item.fake for each in before)
    report = Report(
        real=len(before) - fake,
        fake=fake,
        auc_before=auc_of(before),
        auc_after=auc_of(after),
        false_alarms_before=false_alarms(before),
        false_alarms_after=false_alarms(after),
    )
    return Letter(report)


def auc_of(results: list[Scored], check: str | None = None) -> float | None:
    """Of the file's score, or of one check's."""
    judged = [r.analysis.finding(check) if check else r.analysis for r in results]
    return _auc([r.item.fake for r in results], [each.score or 0 for each in judged])


def false_alarms(results: list[Scored]) -> int:
    return sum(each.analysis.flagged for each in results if not each.item.fake)


def _auc(fake: list[bool], scores: list[float]) -> float | None:
    if len(set(fake)) < 2:
        return None
    return round(float(roc_auc_score(fake, np.nan_to_num(scores))), 4)

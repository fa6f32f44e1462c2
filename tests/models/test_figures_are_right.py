from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from vouchdesk_models.training.calibrate import UNCALIBRATED, calibrate
from vouchdesk_models.training.dataset import Item
from vouchdesk_models.training.evaluate import report
from vouchdesk_models.training.scoring import Scored


def scored(logits, fake, name="set", media="image"):
    return [
        Scored(Item(Path(), fake, name, f"{fake}{index}"), media, logit, {"frame_average": 0.0})
        for index, logit in enumerate(logits)
    ]


def normal(mean, count, seed):
    return np.random.default_rng(seed).normal(mean, 1, count).tolist()


def test_calibration_recovers_the_true_odds_whatever_the_class_balance():
    found = calibrate(scored(normal(-1, 6000, 0), False) + scored(normal(1, 1500, 1), True), [])
    assert (found.slope, found.intercept) == pytest.approx((2, 0), abs=0.15)
    fresh = [found.probability(logit) > found.threshold for logit in normal(-1, 20_000, 2)]
    assert np.mean(fresh) == pytest.approx(0.01, abs=0.004)


def test_the_threshold_holds_for_a_harder_unseen_source():
    hard = normal(0, 400, 3)
    easy = scored(normal(-3, 4000, 0), False) + scored(normal(2, 500, 1), True)
    found = calibrate(easy + scored(hard, False, "portraits"), ["portraits"])
    assert np.mean([found.probability(logit) > found.threshold for logit in hard]) <= 0.01


def test_a_few_validation_files_cannot_lower_the_threshold():
    found = calibrate(scored(normal(-4, 11, 0), False) + scored(normal(4, 11, 1), True), [])
    assert found.threshold >= 0.99


def test_an_unreadable_file_is_no_right_answer():
    results = scored([3], False) + scored([None] * 8, False, media=None)
    [found] = report(results, UNCALIBRATED.model_copy(update={"threshold": 0.5}))
    assert (found.real, found.false_alarms) == (1, 1)


def test_a_weak_model_is_advisory():
    assert calibrate(
        scored(normal(0, 300, 0), False) + scored(normal(0.3, 300, 1), True), []
    ).advisory


def test_metrics_on_a_worked_example():
    results = scored([-3, -2, -1, 2], False, media="video") + scored([3, 1, None, -2.5], True)
    [found] = report(results, UNCALIBRATED.model_copy(update={"threshold": 0.6}))
    assert (found.real, found.fake, found.unscored) == (4, 4, 1)
    assert found.auc == roc_auc_score([0] * 4 + [1] * 4, [-3, -2, -1, 2, 3, 1, 0, -2.5])
    assert found.auc_interval[0] < found.auc < found.auc_interval[1]
    assert (found.accuracy, found.false_alarms, found.recall) == (5 / 8, 1 / 4, 2 / 4)
    assert (found.precision, found.f1) == pytest.approx((2 / 3, 4 / 7))
    assert (found.recall_at_1pct_false_alarms, found.auc_frame_average) == (1 / 4, 0.5)


def test_a_set_with_one_label_has_no_auc():
    [found] = report(scored([-1, 1], False), UNCALIBRATED.model_copy(update={"threshold": 0.5}))
    assert (found.auc, found.recall, found.false_alarms) == (None, None, 0.5)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save

from vouchdesk_federated.coordinator.aggregate import aggregate, contrary
from vouchdesk_federated.coordinator.rounds import ask
from vouchdesk_federated.letters import Declined, Letter, Received, Report, Train, Update, Why
from vouchdesk_federated.promotion.gate import at_sites

RNG = np.random.default_rng(0)
SHARED = RNG.normal(0, 0.02, 500)
USUAL = Update(real=100, fake=100, auc=0.8)


def honest():
    return USUAL, {"adapter.w": (SHARED + RNG.normal(0, 0.005, 500)).astype(np.float32)}


@given(st.integers(2, 5), st.floats(-1e30, 1e30), st.integers(0, 10**9), st.booleans())
def test_one_site_cannot_turn_the_others_around(others, scale, claimed, against):
    updates = [honest() for _ in range(others)]
    direction = SHARED if against else RNG.normal(0, 0.02, 500)
    hostile = (
        Update(real=claimed, fake=claimed),
        {"adapter.w": (scale * direction).astype(np.float32)},
    )
    result = aggregate([*updates, hostile])["adapter.w"]
    assert result @ SHARED / np.linalg.norm(result) / np.linalg.norm(SHARED) > 0.85
    assert 1 < np.linalg.norm(result) / np.linalg.norm(SHARED) < 2.5


def test_what_one_site_alone_teaches_survives():
    own = np.eye(3, dtype=np.float32) / 10
    assert aggregate([(USUAL, {"adapter.w": row}) for row in own])["adapter.w"].min() > 0.05


def test_a_tensor_that_one_site_alone_sends_is_clipped():
    lstm = {"lstm": np.full(9, 1, np.float32), "adapter.huge": np.full(9, 1e30, np.float32)}
    result = aggregate([honest(), honest(), (USUAL, honest()[1] | lstm)])
    assert result["lstm"] == pytest.approx(0.003) and result["adapter.huge"] == pytest.approx(0.15)


def test_a_few_sites_whose_labels_look_swapped_are_set_aside():
    swapped = USUAL.model_copy(update={"auc": 0.2})
    sites = {"a": USUAL, "b": Update(real=4, fake=4, auc=0.2), "c": swapped}
    assert contrary(sites, ()) == ["c"]
    assert contrary(sites, ["c"]) == contrary(sites | {"b": swapped}, ()) == []


def update(**change):
    return Letter(USUAL, change={f"adapter.{name}": t for name, t in change.items()}).to_bytes()


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (update(w=np.full(500, np.nan, np.float32)), "not finite"),
        (update(w=np.full(500, np.inf, np.float32)), "not finite"),
        (update(w=np.zeros(499, np.float32)), "name or shape"),
        (update(running_mean=np.zeros(500, np.float32)), "name or shape"),
        (update(w=np.zeros(500, np.int32)), "wrong type"),
        (update(w=np.zeros(500_000, np.float32)), "over 2,000,000 bytes"),
        (update().replace(b":100", b":-10"), "malformed"),
        (save({}), "malformed"),
        (b"", "malformed"),
        (Letter(Received()).to_bytes(), "another question"),
        (Letter(Declined(why=Why.BUDGET)).to_bytes(), "budget"),
        (None, "did not answer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_left_out_with_its_cause(reply, why):
    order = Letter(Train(family="", round=1, rounds=1), honest()[1])
    replies, left_out = ask(
        lambda _: {"good": update(w=np.zeros(500, np.float32)), "bad": reply}, order, Update
    )
    assert list(replies) == ["good"] and why in left_out["bad"]


def sites_gain(reports, silent=()):
    return at_sites(reports, silent)[0]


def reports(*figures, files=100):
    return {
        f"site-{at}": Report(real=files, fake=files, auc_before=before, auc_after=after)
        for at, (before, after) in enumerate(figures)
    }


@pytest.mark.parametrize(
    ("figures", "passed"),
    [
        ([(0.7, 0.8)], True),
        ([(0.7, 0.7)], False),
        ([(1, 1), (1, 1), (0.6, 0.9)], True),
        ([(0.8, 0.78), (0.8, 0.78), (0, 1)], False),
        ([(0.7, 0.9), (0.7, 0.9), (0.2, 0)], True),
        ([(0.7, 0.9), (0.7, 0.9), (0.9, 0.6)], False),
        ([(0.9, 0.891)] * 4 + [(0.5, 1)], False),
        ([(None, None)], None),
        ([], None),
    ],
)
def test_the_gain_is_judged_so_that_no_site_can_buy_it(figures, passed):
    assert sites_gain(reports(*figures)).passed is passed


def test_too_few_validation_files_block_promotion_and_say_so():
    criterion = sites_gain(reports((0.5, 1), files=4))
    assert criterion.passed is None and "Such sites have 4 real and 4 fake" in criterion.detail


@pytest.mark.parametrize(
    ("alarms", "passed"), [([9], False), ([0, 0, 1], True), ([1, 1, 1], False), ([0, 0, 2], False)]
)
def test_more_false_alarms_at_the_sites_block_promotion(alarms, passed):
    [base] = reports((0.48, 0.8)).values()
    counts = [{"false_alarms_before": 0, "false_alarms_after": each} for each in alarms]
    _, criterion = at_sites({str(n): base.model_copy(update=c) for n, c in enumerate(counts)}, ())
    assert criterion.passed is passed


def test_neither_a_silent_site_nor_privacys_noise_lets_a_candidate_through():
    [report] = reports((0.7, 0.73)).values()
    assert sites_gain({"a": report}).passed
    assert sites_gain({"a": report}, silent=["b"]).passed is None
    assert sites_gain({"a": report.model_copy(update={"noise": 0.02})}).passed is False

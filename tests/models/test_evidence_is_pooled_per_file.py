import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vouchdesk_models.checks.pooling import any_of, over_time


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=50))
def test_the_pool_lies_among_its_parts(logits):
    for pooled in (over_time(logits), any_of(logits, [1] * len(logits))):
        assert min(logits) - 1e-9 <= pooled <= max(logits) + 1e-9


@pytest.mark.parametrize("pool", [over_time, lambda logits: any_of(logits, [1] * len(logits))])
def test_false_alarms_do_not_grow_with_the_number_of_parts(pool):
    rng = np.random.default_rng(0)
    highs = [
        np.percentile([pool(rng.normal(-3, 1.5, parts)) for _ in range(400)], 99)
        for parts in (1, 40, 3600)
    ]
    assert max(highs) == highs[0]


def test_one_strong_part_stands_out():
    assert any_of([-4] * 5 + [6], [1] * 6) > 4
    assert over_time([-4] * 14 + [6, 6] + [-4] * 14) > 0

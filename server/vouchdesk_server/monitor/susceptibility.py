"""Where is it weak? A logistic regression of right answers on what is known of each file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from vouchdesk_server.monitor.cases import GENUINE, Answer, Case

FACTORS = ("resolution", "face_size", "compression", "media_type", "generator")
_EACH_FACTOR, _FEWEST, _SMALLEST_GROUP, _MOST_GROUPS = 5, 20, 10, 40
_PRIOR_SPREAD = 10  # keeps a group that is always right from having an endless coefficient
_REST, _UNKNOWN = "the rarer ones", "unknown"


@dataclass(frozen=True)
class Effect:
    factor: str
    level: str | None
    """None for a number."""
    term: str
    coefficient: float
    interval: tuple[float, float]
    odds_ratio: float
    reading: str


@dataclass(frozen=True)
class Susceptibility(Answer):
    right: int
    wrong: int
    effects: list[Effect] = field(default_factory=list)


class _Column(NamedTuple):
    factor: str
    level: str | None
    term: str
    values: NDArray[np.float64]


def susceptibility_of(cases: Sequence[Case]) -> Susceptibility:
    known = [case for case in cases if case.correct is not None]
    right = np.array([case.correct for case in known], bool)
    counts = int(right.sum()), int((~right).sum())
    columns, tied = _independent([c for factor in FACTORS for c in _columns(known, factor)])
    needed = max(_FEWEST, _EACH_FACTOR * len(columns))
    if min(counts) < needed:
        said = f"This needs {needed} right answers and {needed} wrong ones."
        return Susceptibility(
            [f"{said} There are {counts[0]:,} and {counts[1]:,}."], False, *counts
        )
    if not columns:
        return Susceptibility(
            [f"This needs files that differ in {', '.join(FACTORS)}."], False, *counts
        )
    effects = list(map(partial(_effect, right), columns, *_fit(columns, right), strict=True))
    said = f"{counts[0]:,} answers were right and {counts[1]:,} wrong. With all else equal:"
    notes = [f"{c.term}: this cannot be told apart from the factors above." for c in tied]
    return Susceptibility([said, *(e.reading for e in effects), *notes], True, *counts, effects)


def _columns(cases: list[Case], factor: str) -> Iterator[_Column]:
    values, name = [getattr(case, factor) for case in cases], factor.replace("_", " ")
    is_size = factor in ("resolution", "face_size")
    values = [value or None for value in values] if is_size else values
    if not (given := [value for value in values if value is not None]):
        return
    if any(isinstance(value, str) for value in given):
        yield from _groups([_UNKNOWN if v is None else f"{v}" for v in values], factor, name)
        return
    numbers = np.log2(np.array(values, float)) if is_size else np.array(values, float)
    term = f"Twice the {name}" if is_size else f"One unit more of {name}"
    yield _Column(factor, None, term, np.nan_to_num(numbers - np.nanmean(numbers)))
    yield _Column(factor, _UNKNOWN, f"No {name} known", np.isnan(numbers).astype(float))


def _groups(values: list[str], factor: str, name: str) -> Iterator[_Column]:
    """Each against genuine files, or else against the largest."""
    counts = Counter(sorted(values))
    large = [v for v, count in counts.most_common(_MOST_GROUPS) if count >= _SMALLEST_GROUP]
    usual, *others = sorted([*large, _REST], key=lambda value: value != GENUINE)
    pooled = np.array([value if value in large else _REST for value in values])
    for level in sorted(others):
        term = f"{name.capitalize()} {level}, against {usual}"
        yield _Column(factor, level, term, (pooled == level).astype(float))


def _independent(columns: list[_Column]) -> tuple[list[_Column], list[_Column]]:
    """Those that earlier ones do not determine, and those that they do."""
    kept: list[_Column] = []
    tied = []
    for column in (column for column in columns if np.ptp(column.values) > 0):
        matrix = np.cov([each.values for each in (*kept, column)])
        if not kept or np.linalg.matrix_rank(matrix, 1e-9, hermitian=True) > len(kept):
            kept.append(column)
        elif column.level not in (_UNKNOWN, _REST):
            tied.append(column)
    return kept, tied


def _fit(columns: list[_Column], right: NDArray[np.bool_]) -> tuple[list[float], list[float]]:
    """The coefficients, and their standard errors from the curvature of the likelihood."""
    matrix = np.column_stack([column.values for column in columns])
    model = LogisticRegression(alpha=_PRIOR_SPREAD**-2, solver="newton-cholesky").fit(matrix, right)
    weights = model.predict_proba(matrix).prod(axis=1)
    full = np.column_stack([matrix, np.ones(len(matrix))])
    curvature = full.T * weights @ full + np.eye(full.shape[1]) / _PRIOR_SPREAD**2
    return model.coef_[0].tolist(), np.sqrt(np.linalg.inv(curvature).diagonal()[:-1]).tolist()


def _effect(right: NDArray[np.bool_], column: _Column, coefficient: float, error: float) -> Effect:
    low, high = map(float, norm.interval(0.95, coefficient, error))
    odds, least, most = np.exp([coefficient, low, high]).tolist()
    trend = "more often right" if low > 0 else "more often wrong" if high < 0 else "no clear effect"
    reading = f"{column.term}: {trend} (odds times {_plain(odds)}; "
    reading += f"95%: {_plain(least)} to {_plain(most)})."
    if column.level:
        among = right[column.values > 0]
        reading += f" Right in {among.sum():,} of {len(among):,}."
    return Effect(*column[:3], coefficient, (low, high), odds, reading)


def _plain(ratio: float) -> str:
    """To two figures, and with no exponent."""
    if 0 < ratio < 0.01:
        return f"1/{_plain(1 / ratio)}"
    return f"{float(f'{ratio:.2g}'):,.12g}"

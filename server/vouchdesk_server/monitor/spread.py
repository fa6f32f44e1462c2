"""What does delay cost? A simulation of a fake's spread: susceptible, infected, recovered."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import networkx
import numpy as np
from scipy.integrate import solve_ivp
from scipy.sparse import csgraph, csr_array

from vouchdesk_models.errors import DatasetError
from vouchdesk_models.tables import read_rows, read_text
from vouchdesk_server.monitor.cases import Answer

_FIRST_SHARE = 0.002
_PEOPLE, _FRIENDS = 5000, 4
_RUNS = 30
_FEWEST_PEOPLE = 50


@dataclass(frozen=True)
class Scenario:
    r0: float = 2.5
    """How many people one sharer wins over, while the fake is new to all."""
    attention_hours: float = 6
    effect: float = 0.8
    """The share of further spread that detection stops."""
    delays_hours: Sequence[float] = (1, 6, 12, 24, 48)
    recalls: Sequence[float] = (0.3, 0.6, 0.9)
    seed: int = 0


@dataclass(frozen=True)
class Reach:
    """The share of all people who come to pass the fake on, on average."""

    delay_hours: float | None
    recall: float
    equations: float
    graph: float


@dataclass(frozen=True)
class Spread(Answer):
    scenario: Scenario
    people: int
    undetected: Reach | None
    reach: list[Reach]
    simulation: bool = True


def read_edges(path: Path) -> Any:
    """A .csv file with a header, or else two names a line."""
    if path.suffix.lower() == ".csv":
        rows = read_rows(path, ["source"], ["target"])
        pairs = [(line, [row.get("source"), row.get("target")]) for line, row in rows]
    else:
        lines = enumerate(read_text(path).splitlines(), 1)
        words = ((line, text.partition("#")[0].split()) for line, text in lines)
        pairs = [(line, [*names, None][:2]) for line, names in words if names]
    if wrong := next((line for line, pair in pairs if not all(pair)), None):
        raise DatasetError(f"{path}, line {wrong}: an edge needs two names.")
    return networkx.Graph(sorted(tuple(pair) for _, pair in pairs if pair[0] != pair[1]))


def spread_of(scenario: Scenario, graph: Any = None) -> Spread:
    if graph is None:
        graph = networkx.barabasi_albert_graph(_PEOPLE, _FRIENDS, scenario.seed)
    if len(graph) < _FEWEST_PEOPLE:
        needed = f"This needs a graph of {_FEWEST_PEOPLE} people. There are {len(graph)}."
        return Spread([needed], False, scenario, len(graph), None, [])
    delays = [*sorted(set(scenario.delays_hours)), np.inf]
    *caught, never = np.column_stack(
        [[_by_equations(scenario, delay) for delay in delays], _on_graph(scenario, delays, graph)]
    )
    reach = [
        Reach(delay, recall, *(recall * each + (1 - recall) * never).tolist())
        for recall in sorted(set(scenario.recalls))
        for delay, each in zip(delays, caught, strict=False)
    ]
    said = [
        "This is a simulation, and no measurement of a real fake.",
        f"Undetected, a fake reaches {never[0]:.0%} of people if anyone may meet anyone (the "
        f"equations), and {never[1]:.0%} in a network of {len(graph):,} contacts (the graph).",
    ]
    for recall, (soonest, *later) in groupby(reach, lambda each: each.recall):
        steps = (
            f"{r.equations:.0%} after {r.delay_hours:g} h (graph: {r.graph:.0%})"
            for r in (soonest, *later[-1:])
        )
        said.append(f"Detecting {recall:.0%} of fakes leaves a reach of {' or '.join(steps)}.")
    return Spread(said, True, scenario, len(graph), Reach(None, 0, *never.tolist()), reach)


def _by_equations(scenario: Scenario, delay: float) -> float:
    """Time is in spans of attention."""

    def change(_: float, state: list[float], r0: float) -> list[float]:
        susceptible, infected = state
        return [-r0 * susceptible * infected, (r0 * susceptible - 1) * infected]

    state, longest = [1 - _FIRST_SHARE, _FIRST_SHARE], 2000
    before = min(delay / scenario.attention_hours, longest)
    for r0, time in ((scenario.r0, before), (scenario.r0 * (1 - scenario.effect), longest)):
        state = solve_ivp(change, (0, time), state, "LSODA", args=[r0], rtol=1e-8, atol=1e-12).y[
            :, -1
        ]
    return float(1 - state[0])


def _on_graph(scenario: Scenario, delays: list[float], graph: Any) -> list[float]:
    """Each edge draws the exposure that it needs, which makes a run a search for shortest paths."""
    senders, readers = networkx.to_scipy_sparse_array(graph, format="coo").coords
    people, degrees = len(graph), np.bincount(senders)
    onward = (degrees**2).sum() / degrees.sum() - 1
    if scenario.r0 >= onward:
        raise DatasetError(f"This graph is too sparse for that: --r0 must be under {onward:.2f}.")
    rate = scenario.r0 / (onward - scenario.r0) / scenario.attention_hours
    rng, reached = np.random.default_rng(scenario.seed), np.zeros(len(delays))

    def arrivals(exposure: Any) -> Any:
        passed = needed < exposure[senders]
        edges = csr_array((needed[passed], (senders[passed], readers[passed])), (people, people))
        return csgraph.dijkstra(edges, indices=first, min_only=True)

    for _ in range(_RUNS):
        first = rng.choice(people, max(1, round(_FIRST_SHARE * people)), replace=False)
        needed = rng.exponential(1 / rate, len(senders))
        attention = rng.exponential(scenario.attention_hours, people)
        unchecked = arrivals(attention)
        for at, delay in enumerate(delays):
            before = attention if np.isinf(delay) else (delay - unchecked).clip(0, attention)
            exposure = before + (1 - scenario.effect) * (attention - before)
            reached[at] += np.isfinite(arrivals(exposure)).mean() / _RUNS
    return list(reached)

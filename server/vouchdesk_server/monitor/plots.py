"""Each answer as a picture."""

import io
import warnings
from datetime import date
from functools import singledispatch
from pathlib import Path
from typing import Any

import matplotlib
import networkx
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.ticker import PercentFormatter

from vouchdesk_server.monitor.cases import Answer
from vouchdesk_server.monitor.decay import Decay
from vouchdesk_server.monitor.spread import Spread
from vouchdesk_server.monitor.susceptibility import Susceptibility
from vouchdesk_server.monitor.topics import Topics

_INK, _BAD, _QUIET, _PALE = "#1f4468", "#b3261e", "#8a9099", "#c9dcf0"
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
_STYLE |= {"date.converter": "concise"}
_FONT = "DejaVu Sans"
_POINTS = 14


def as_picture(answer: Answer, format: str = "png") -> bytes:
    picture = io.BytesIO()
    style = _STYLE | {"font.family": fonts_for(repr(answer))}
    # It would warn of every letter that no installed font has.
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure = Figure((7.5, 4.4), layout="constrained")
        _draw(answer, figure.subplots())
        figure.savefig(picture, format=format, dpi=150)
    return picture.getvalue()


def fonts_for(text: str) -> list[str]:
    """The usual font, and installed ones for the scripts that it lacks."""
    fonts, missing = [], set(map(ord, text))
    upright = (
        f for f in fontManager.ttflist if f.style == "normal" and "Last Resort" not in f.name
    )
    for font in sorted(upright, key=lambda font: (font.name != _FONT, font.weight != 400)):
        if missing and Path(font.fname).exists():  # the list is a cache
            drawn = missing & get_font(font.fname).get_charmap().keys()
            fonts += [font.name] * bool(drawn)
            missing -= drawn
    return fonts


@singledispatch
def _draw(answer: Answer, axes: Any) -> None:
    raise TypeError(answer)


@_draw.register
def _decay(answer: Decay, axes: Any) -> None:
    days, fakes, detected = np.array(
        [(d.date.toordinal(), d.fakes, d.detected) for d in answer.days]
    ).T
    bins = np.linspace(days[0], days[-1], min(_POINTS, answer.fakes // 8) + 1)
    counts, hits, middles = (
        np.histogram(days, bins, weights=w)[0] for w in (fakes, detected, fakes * days)
    )
    seen = counts > 0
    dates = [date.fromordinal(round(day)) for day in middles[seen] / counts[seen]]
    sizes = 15 + 60 * counts[seen] / counts.max()
    axes.scatter(dates, hits[seen] / counts[seen], sizes, _QUIET, label="observed", clip_on=False)
    due = answer.floor_date.toordinal() + 7 if answer.floor_date else 0
    ahead = np.clip(due, days[-1], 2 * days[-1] - days[0])
    for start, end, style, label in (
        (days[0], days[-1], "-", "fit"),
        (days[-1], ahead, "--", None),
    ):
        dates = [date.fromordinal(day) for day in range(start, end + 1)]
        axes.plot(dates, list(map(answer.recall_on, dates)), style, color=_INK, label=label)
    axes.axhline(answer.floor, color=_BAD, linewidth=1, label="floor")
    axes.set(ylim=(0, 1.02), title="Confirmed fakes that were detected")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)


@_draw.register
def _susceptibility(answer: Susceptibility, axes: Any) -> None:
    axes.figure.set_figheight(1.4 + 0.27 * len(answer.effects))
    for row, effect in enumerate(answer.effects):
        low, high = effect.interval
        colour = _BAD if high < 0 else _INK if low > 0 else _QUIET
        axes.plot(effect.interval, [row, row], color=colour)
        axes.plot(effect.coefficient, row, "o", color=colour)
    axes.axvline(0, color=_QUIET, linewidth=1)
    axes.set_yticks(range(len(answer.effects)), [effect.term[:50] for effect in answer.effects])
    axes.set(ylim=(len(answer.effects) - 0.5, -0.5), xlabel="Log odds of a right answer (95%)")


@_draw.register
def _spread(answer: Spread, axes: Any) -> None:
    for index, recall in enumerate(sorted({reach.recall for reach in answer.reach})):
        own = [reach for reach in answer.reach if reach.recall == recall]
        delays, style = [reach.delay_hours for reach in own], {"color": f"C{index}", "marker": "."}
        axes.plot(delays, [r.equations for r in own], label=f"{recall:.0%} detected", **style)
        axes.plot(delays, [r.graph for r in own], linestyle="--", **style)
    axes.set(ylim=(0, 1), xlabel="Hours until detection", ylabel="People reached")
    axes.set_title("Simulation: by equations (solid) and on a graph (dashed)")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)


@_draw.register
def _topics(answer: Topics, axes: Any) -> None:
    axes.figure.set_figheight(6)
    graph = networkx.Graph([link[:2] for link in answer.links])
    # Unlinked subjects count as a few steps apart, or they would fly to the corners and shrink.
    steps = dict(networkx.shortest_path_length(graph))
    apart = {one: {other: steps[one].get(other, 3) for other in graph} for one in graph}
    places = networkx.kamada_kawai_layout(graph, apart)
    most = max(count for *_, count in answer.links)
    for first, second, count in answer.links:
        ends = zip(places[first], places[second], strict=True)
        axes.plot(*ends, color=_QUIET, alpha=0.35, linewidth=0.3 + 2.5 * count / most, zorder=0)
    for topic in answer.topics:
        axes.scatter(*places[topic.term], 80 + 900 * topic.degree, _PALE)
        axes.text(*places[topic.term], topic.term, ha="center", va="center", size=9)
    axes.set_title("Words that occur together in flagged items")
    axes.margins(0.08)
    axes.set_axis_off()

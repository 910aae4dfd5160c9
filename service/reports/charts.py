"""Every chart, as an address that holds its SVG. Series differ in shape as well as in colour."""

import functools
import io
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy import histogram

from config.checks import SHADE_CHECK
from service.records.queries import PartRecord
from service.reports.pages import data_url
from service.verdict import code_of, was_inspected

_COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#000000"  # told apart with any colour vision
_STYLES: list[dict[str, Any]] = [
    {"color": colour, "marker": marker} for colour, marker in zip(_COLOURS, "osD^vx", strict=True)
]
_HIGHEST_SHOWN = 3
_ONE_AT_A_TIME = threading.Lock()  # matplotlib's settings are global


def _chart(draw: Callable[..., Figure | None]) -> Callable[..., str]:
    """Nothing, where there is nothing to draw."""

    @functools.wraps(draw)
    def url(*values: Any) -> str:
        with _ONE_AT_A_TIME, rc_context({"svg.hashsalt": "tilegate", "svg.fonttype": "none", "lines.markersize": 4}):
            if (figure := draw(*values)) is None:
                return ""
            figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
        return data_url("svg+xml", file.getvalue())

    return url


def _against_the_limit(axes: Axes, places: Sequence[Any], scores: dict[str, list[float]]) -> None:
    for (name, values), style in zip(scores.items(), _STYLES, strict=False):
        axes.plot(places, [min(value, _HIGHEST_SHOWN) for value in values], linestyle="", label=name, **style)
    axes.axhline(1, color="black", linestyle="--", linewidth=1, label="limit")
    axes.set(ylabel="score", ylim=(0, max(axes.get_ylim()[1], 1.2)))
    _legend(axes)


def _legend(axes: Axes, columns: int = 5) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, borderaxespad=0)


@_chart
def teaching_chart(scores: dict[str, list[float]]) -> Figure:
    figure = Figure((9, 3))
    axes = figure.subplots(gridspec_kw={"left": 0.07, "right": 0.99, "bottom": 0.16, "top": 0.88})
    _against_the_limit(axes, range(1, len(next(iter(scores.values()))) + 1), scores)
    axes.set(xlabel="part")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


@_chart
def shade_chart(parts: list[PartRecord]) -> Figure | None:
    if not (parts := [part for part in parts if SHADE_CHECK in part["checks"] and was_inspected(code_of(part))]):
        return None
    times = [datetime.fromisoformat(part["time"]).astimezone().replace(tzinfo=None) for part in parts]
    figure, margins = Figure((9, 4.6)), {"left": 0.08, "right": 0.98, "bottom": 0.11, "top": 0.93, "hspace": 0.3}
    above, below = figure.subplots(2, sharex=True, gridspec_kw=margins)
    _against_the_limit(above, times, {SHADE_CHECK: [part["checks"][SHADE_CHECK]["score"] for part in parts]})
    for axis, name in enumerate(("lighter", "redder", "yellower")):
        shifts = [part["checks"][SHADE_CHECK]["shift"][axis] for part in parts]
        below.plot(times, shifts, linestyle="", markersize=3, label=name, **_STYLES[axis])
    below.axhline(0, color="black", linewidth=0.5)
    below.set(ylabel="CIELAB shift")
    below.xaxis.set(
        major_locator=(dates := AutoDateLocator(minticks=3, maxticks=8)), major_formatter=ConciseDateFormatter(dates)
    )
    _legend(below)
    return figure


@_chart
def defect_map(parts: list[PartRecord]) -> Figure | None:
    """A wrong size has no place."""
    places = defaultdict(list)
    for defect in (defect for part in parts for defect in part["defects"][:5]):
        if defect["kind"] != "size" and "place" in defect:
            places[defect["kind"]].append(defect["place"])
    if not places:
        return None
    figure, margins = Figure((5, 5.6)), {"left": 0.16, "right": 0.95, "bottom": 0.09, "top": 0.9, "hspace": 0.06}
    face, across = figure.subplots(2, sharex=True, height_ratios=(5, 1), gridspec_kw=margins)
    for (kind, own), style in zip(sorted(places.items()), _STYLES, strict=False):
        face.plot(*zip(*own, strict=True), linestyle="", alpha=0.6, markersize=7, label=kind, clip_on=False, **style)
    face.set(xlim=(0, 1), ylim=(1, 0), ylabel="from the leading edge")
    across.stairs(*histogram([x for own in places.values() for x, _ in own], 25, (0, 1)), fill=True, color="#555555")
    across.set(xlabel="across the belt, from the left", ylabel="count")
    across.yaxis.set_major_locator(MaxNLocator(2, integer=True))
    for axis in face.yaxis, across.xaxis:
        axis.set_major_formatter(PercentFormatter(1))
    _legend(face, 3)
    return figure

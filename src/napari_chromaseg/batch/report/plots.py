"""The main numbers by group, as SVG."""

import io
from collections import defaultdict
from statistics import fmean, stdev
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...measurement.region_maps import WHOLE_IMAGE
from ..results import Result
from ..tables import AREA, DENSITY, Measure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PLOTS = 4
_MOST_REGIONS_APART = 4  # more, such as pots, are taken as repeats
_MOST_GROUP_LABELS = 48
_LONGEST_LABEL = 24
_INK, _POINTS = "#222222", "#2f6fd0"

Series = dict[str, dict[int | None, list[float]]]  # by group, and then by time


class Plot(NamedTuple):
    title: str
    caption: str
    svg: bytes


def plots(measures: dict[Measure, list[tuple[Result, float]]]) -> list[Plot]:
    """One for each main measure that has more than one value."""
    regions = {measure.region for measure in measures}
    are_apart = len(regions) <= _MOST_REGIONS_APART
    families: dict[str, Series] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for measure, values in measures.items():
        if measure.what in (AREA, DENSITY) and measure.unit.endswith(("pixels", "voxels")):
            continue
        for result, value in values:
            region = measure.region if are_apart and measure.region != WHOLE_IMAGE else ""
            group = "(no group)" if result.group == "" else result.group
            label = ", ".join(filter(None, [group, region])) or "all images"
            families[f"{measure.name} ({measure.unit})"][label][measure.time].append(value)
    sizes = {t: sum(len(v) for g in s.values() for v in g.values()) for t, s in families.items()}
    titles = [title for title in families if sizes[title] > 1][:_MOST_PLOTS]
    return [_plot(title, families[title], "image" if are_apart else "region") for title in titles]


def _plot(title: str, series: Series, point: str) -> Plot:
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    is_timed = any(len(times) > 1 for times in series.values())
    width = 4.6 if is_timed else min(max(1.6 + 0.7 * len(series), 3.2), 10)
    figure = Figure((width, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_ylabel(_label(title, 2 * _LONGEST_LABEL))
    (_over_time if is_timed else _side_by_side)(axes, series)
    axes.set_ylim(bottom=0)
    svg = io.BytesIO()
    FigureCanvasSVG(figure).print_figure(svg, format="svg", metadata={"Date": None})
    spread = "the mean and the standard deviation"
    caption = f"Lines show {spread}." if is_timed else f"A point per {point}, with {spread}."
    return Plot(title, f"{title}. {caption}", svg.getvalue())


def _side_by_side(axes: "Axes", series: Series) -> None:
    groups = [[v for values in times.values() for v in values] for times in series.values()]
    places = np.repeat(np.arange(len(groups)), [len(values) for values in groups])
    jitter = np.random.default_rng(0).uniform(-0.16, 0.16, len(places))
    size = 22 if len(places) < 200 else 6
    axes.scatter(places + jitter, np.concatenate(groups), size, _POINTS, alpha=0.65, linewidths=0)
    means, spreads = [fmean(values) for values in groups], list(map(_spread, groups))
    axes.errorbar(range(len(groups)), means, spreads, fmt="_", color=_INK, ms=18, lw=1, capsize=3)
    step = -(-len(groups) // _MOST_GROUP_LABELS)
    labels = [_label(name) for name in series][::step]
    is_crowded = len(labels) * max(map(len, labels)) > 10 * len(labels) or len(labels) > 12
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(0, len(groups), step), labels, **slant)  # type: ignore[arg-type]
    axes.set_xlim(-0.6, len(groups) - 0.4)


def _over_time(axes: "Axes", series: Series) -> None:
    lines = []
    for times in series.values():
        moments, values = [time or 0 for time in times], list(times.values())
        means, spreads = np.array([[fmean(v), _spread(v)] for v in values]).T
        lines += axes.plot(moments, means, marker=".")
        colour = lines[-1].get_color()
        axes.fill_between(moments, means - spreads, means + spreads, color=colour, alpha=0.15, lw=0)
    axes.set_xlabel("Time (frame)")
    if len(series) <= _MOST_GROUP_LABELS // 4:
        axes.legend(lines, [_label(name) for name in series], frameon=False)


def _spread(values: list[float]) -> float:
    return stdev(values) if len(values) > 1 else 0.0


def _label(text: str, length: int = _LONGEST_LABEL) -> str:
    """Between dollar signs, matplotlib would read a name as a formula."""
    return (text if len(text) <= length else f"{text[: length - 1]}…").replace("$", r"\$")

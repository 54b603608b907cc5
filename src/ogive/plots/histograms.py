"""A fit with no numeric covariate: each group's histogram under its fitted distribution."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ogive.drawing import BLUE, GREY, ORANGE, Sheet
from ogive.families.base import Family
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.plots.curves import FEW_CENTILES, Curve, name_axes, padded, spaced
from ogive.plots.layout import ChartLayout
from ogive.plots.points import Cloud, Look, Points
from ogive.results.centiles import Curves
from ogive.results.draws import Predictions
from ogive.results.ranks import median_and_ends
from ogive.wording import ordinal, percentage, sentences

_DRAWS, _SIZES, _MOST_BARS = 199, 40, 60
_LABEL_GAP = 0.075  # of the panel's width


def histogram_sheet(
    posterior: Posterior,
    observations: Observations | None,
    layout: ChartLayout,
    percents: Sequence[float] | None,
    patient: Points | None,
    prob: float,
    xlabel: str | None,
) -> Sheet:
    support = posterior.model.distribution.support
    data = []
    if observations is not None:
        everyone = Points(observations.frame, observations.y, observations.side)
        data = [everyone.within(group) for group, _ in layout.panels]
    fitted = [
        _distribution(posterior, frame, observations, data[i] if data else np.empty(0, int))
        for i, (_, frame) in enumerate(layout.panels)
    ]
    ends = [np.nanmedian(each.ppf(np.array([0.002, 0.998])[:, None, None]), 2) for each in fitted]
    reach = [*map(np.ravel, ends), *([patient.y] if patient else [])]
    if observations is not None:
        reach.append(np.nanquantile(observations.y, [0.002, 0.998]))
    low, high = padded(np.concatenate(reach), 0.03)
    if support.domain.lower == 0:
        low, high = max(low, 0), min(high, support.domain.upper)
    bars = np.clip(2 * min(map(len, data), default=1e6) ** 0.4, 10, _MOST_BARS)
    edges = _edges(low, high, _MOST_BARS if support.discrete else int(bars), support.discrete)
    marks = None
    if percents is not None or not (support.discrete or layout.unit):
        marks = Curves.of(FEW_CENTILES if percents is None else percents, None)

    def panel(axes: Axes, position: int) -> None:
        group, distribution = layout.panels[position][0], fitted[position]
        if observations is not None and data[position].size:
            _draw_bars(axes, observations, data[position], edges)
        curve = _density(distribution, edges, prob)
        if support.discrete:
            curve.draw_apart(axes, label="fitted")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        else:
            curve.draw(axes, label="fitted")
            axes.yaxis.set_major_formatter("{x:.3g}")  # a common factor would hit the labels
        if patient is not None:
            rows = patient.within(group)
            Cloud(patient.y[rows], 0 * rows, 0 * rows, rows.size).draw_on_top(axes)
        axes.set(xlim=edges[[0, -1]], ylim=(0, 1.06 * axes.get_ylim()[1]))
        if marks is not None:
            _mark_centiles(axes, distribution, marks)
        name_axes(
            axes,
            group,
            xlabel or layout.response,
            "Share" if support.discrete else "Density",
            pad=16,
        )

    caption = sentences(
        f"The fitted distribution, with {percentage(prob)} credible limits.",
        layout.unit and ("For rows like those fitted." if data else f"For one {layout.unit}."),
        support.has_zero and not support.discrete and "Zeros are left out of the picture.",
        layout.conditions,
    )
    return Sheet([partial(panel, position=i) for i in range(len(fitted))], caption, (5.6, 3.8))


def _distribution(
    posterior: Posterior, frame: pl.DataFrame, data: Observations | None, rows: np.ndarray
) -> Family:
    """(sizes, draws): the group's distribution at a spread of its rows' exposures or trials."""
    model = posterior.model
    if data is not None and rows.size:
        for name, sizes in ((model.exposure, data.exposure), (model.trials, data.trials)):
            if isinstance(name, str) and sizes is not None:
                at = (np.arange(_SIZES) + 0.5) / _SIZES
                typical = np.quantile(
                    sizes[rows], at, weights=data.weights[rows], method="inverted_cdf"
                )
                frame = frame[[0] * _SIZES].with_columns(pl.Series(name, typical))
    return Predictions(posterior, frame, draws=_DRAWS).distribution(np.arange(frame.height))


def _edges(low: float, high: float, bars: int, discrete: bool) -> np.ndarray:
    if not discrete:
        return np.linspace(low, high, bars + 1)
    step = np.ceil((high - low + 1) / bars)
    return np.arange(np.floor(low), max(high, low + 1) + 1.5 * step, step) - 0.5


def _density(distribution: Family, edges: np.ndarray, prob: float) -> Curve:
    if distribution.support.discrete:
        x = (edges[1:] + edges[:-1]) / 2
        values = np.diff(distribution.cdf(edges[:, None, None] - 0.5), axis=0)
    else:
        x = np.linspace(edges[0], edges[-1], 402)[1:-1]
        values = distribution.pdf(x[:, None, None])
    values = values.mean(axis=1)
    # The mean over draws is the predictive density, which has unit area; the median has not.
    return Curve(x, np.nanmean(values, axis=1), median_and_ends(values, prob)[:, 1:].T)


def _draw_bars(axes: Axes, data: Observations, rows: np.ndarray, edges: np.ndarray) -> None:
    y, side, share = data.y[rows], data.side[rows], data.weights[rows] / data.weights[rows].sum()
    support = data.family.support
    shown = (side == 0) & (support.discrete or not support.has_zero or y > 0)
    heights = np.histogram(y[shown], edges, weights=share[shown])[0]
    widths = np.diff(edges)
    heights = heights if support.discrete else heights / widths
    look: Look = {"color": GREY, "alpha": 0.35, "edgecolor": "white", "linewidth": 0.5}
    axes.bar(edges[:-1], heights, widths, align="edge", label="observed", **look)
    for sign, marker, word in ((-1, "<", "below"), (1, ">", "above")):
        if (limits := np.unique(y[side == sign])[:1000]).size:
            label = f"{share[side == sign].sum():.1%} {word} a limit"
            limits = limits.clip(edges[0], edges[-1])
            axes.plot(limits, 0 * limits, marker, color=ORANGE, clip_on=False, label=label)


def _mark_centiles(axes: Axes, distribution: Family, marks: Curves) -> None:
    found = np.nanmedian(distribution.at_log_tails(*marks.log_tails[:, :, None, None]), axis=(1, 2))
    low, high = axes.get_xlim()
    places = (found - low) / (high - low)
    shown = np.flatnonzero((places >= 0) & (places <= 1))
    shown = shown[np.argsort(places[shown])]
    for i, place in zip(shown, spaced(places[shown], _LABEL_GAP), strict=True):
        axes.axvline(found[i], color=BLUE, linewidth=0.8, linestyle=":")
        name = ordinal(marks.columns["centile"][i])
        axes.text(place, 1.01, name, transform=axes.transAxes, ha="center", color=BLUE, size=8.5)

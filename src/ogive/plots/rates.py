"""A mean per unit of exposure or per trial, over the observed rates of bins of rows."""

from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ogive.drawing import INK, Sheet
from ogive.maths.design import joint_index
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.plots.curves import Curve, name_axes, padded
from ogive.plots.layout import ChartLayout
from ogive.plots.points import Group, Points
from ogive.results.prediction import predict
from ogive.tables import numbers
from ogive.wording import percentage, sentences

_MOST_BINS = 25


def rate_sheet(
    posterior: Posterior,
    data: Observations | None,
    layout: ChartLayout,
    prob: float,
    xlabel: str | None,
    ylabel: str | None,
) -> Sheet:
    assert layout.along is not None
    x = layout.along.name
    curves = [_mean_curve(posterior, frame, x, prob) for _, frame in layout.panels]
    bins = [_binned(data, group, x) if data else np.empty((2, 0)) for group, _ in layout.panels]
    shown = [c.band[1] for c in curves if c.band is not None] + [each[1] for each in bins]
    limits = padded(np.concatenate([[0], *shown]), 0.03)

    def panel(axes: Axes, position: int) -> None:
        curves[position].draw(axes)
        axes.plot(*bins[position], "o", color=INK, markersize=3.5)
        axes.set_ylim(limits)
        rate = f"{layout.response} per {layout.unit}"
        name_axes(axes, layout.panels[position][0], xlabel or x, ylabel or rate)

    caption = sentences(
        f"The mean, with a {percentage(prob)} credible band.",
        data and "Each point is the observed rate of a bin of rows.",
        layout.conditions,
    )
    return Sheet([partial(panel, position=i) for i in range(len(curves))], caption)


def _mean_curve(posterior: Posterior, frame: pl.DataFrame, x: str, prob: float) -> Curve:
    mean = predict(posterior, frame, "mean", prob)
    return Curve(frame[x].to_numpy(), mean["estimate"], np.array([mean["lower"], mean["upper"]]))


def _binned(data: Observations, group: Group, x: str) -> np.ndarray:
    """(2, bins): the mean x and the rate of bins that hold about as many rows each."""
    along = numbers(data.frame, x)
    size = data.weights * data.units
    rows = Points(data.frame, data.y, data.side).within(group)
    rows = rows[(size[rows] > 0) & ~np.isnan(along[rows])]
    if not rows.size:
        return np.empty((2, 0))
    along, size = along[rows], size[rows]
    edges = np.quantile(along, np.linspace(0, 1, _MOST_BINS + 1)[1:-1])
    place = joint_index(np.searchsorted(edges, along))
    totals = [np.bincount(place, v) for v in (size * along, (data.weights * data.y)[rows])]
    return np.array(totals) / np.bincount(place, size)

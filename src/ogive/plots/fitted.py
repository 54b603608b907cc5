"""The picture of a fit: centile curves, a rate, a histogram or each term's effect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive.drawing import Destination, Figure, Sheet
from ogive.errors import DataError, ModelError, name_rows
from ogive.model.observations import Observations, observe_new
from ogive.model.posterior import Posterior
from ogive.model.structure import Model
from ogive.plots.curves import FEW_CENTILES, centile_sheet
from ogive.plots.effects import effect_sheet
from ogive.plots.histograms import histogram_sheet
from ogive.plots.layout import ChartLayout
from ogive.plots.points import Points
from ogive.plots.rates import rate_sheet
from ogive.results import centiles as centile_results
from ogive.tables import as_polars, labels, numbers
from ogive.wording import percentage, sentences

_KINDS = ("auto", "centiles", "effects")


def plot_fit(
    posterior: Posterior,
    observations: Observations | None,
    path: Destination = None,
    *,
    title: str | None = None,
    **options: Any,
) -> Figure:
    return fit_sheet(posterior, observations, **options).draw(path, title)


def fit_sheet(
    posterior: Posterior,
    observations: Observations | None,
    *,
    kind: str = "auto",
    centiles: Sequence[float] | None = None,
    x: str | None = None,
    points: Any = None,
    prob: float = 0.9,
    xlabel: str | None = None,
    ylabel: str | None = None,
    **unknown: Any,
) -> Sheet:
    if unknown:
        raise ModelError(
            f"A plot has no option {next(iter(unknown))}=. It takes kind, centiles, x, points, "
            "prob, title, xlabel and ylabel."
        )
    if kind not in _KINDS:
        raise ModelError(f"kind must be 'auto', 'centiles' or 'effects', not {kind!r}.")
    wants_centiles = kind == "centiles" or centiles is not None or points is not None
    if kind == "effects" and (wants_centiles or x is not None):
        raise ModelError("centiles=, points= and x= are for a chart, not for kind='effects'.")
    patient = None if points is None else _read_patient(posterior.model, points)
    layout = ChartLayout.of(posterior.model, x, patient)
    if kind == "effects" or not (layout.is_complete or wants_centiles or x is not None):
        return effect_sheet(posterior, prob)
    if layout.held:  # rows with other values of those covariates are not comparable
        observations = None
    if layout.along is None:
        return histogram_sheet(posterior, observations, layout, centiles, patient, prob, xlabel)
    if layout.unit and not wants_centiles:
        return rate_sheet(posterior, observations, layout, prob, xlabel, ylabel)

    if centiles is None and posterior.model.distribution.support.discrete:
        centiles = FEW_CENTILES  # more would share their steps
    along, data = layout.along.name, None
    if observations is not None and not layout.unit:  # nor are those of other sizes
        data = Points(observations.frame, observations.y, observations.side)
    tables = [
        (group, centile_table(posterior, frame, along, centiles, prob))
        for group, frame in layout.panels
    ]
    caption = sentences(
        f"Centiles{f' for one {layout.unit}' if layout.unit else ''}, with {percentage(prob)} "
        "credible bands.",
        layout.conditions,
        data
        and posterior.record.survey
        and "The curves use the survey weights; the points do not.",
    )
    axis_labels = (xlabel or along, ylabel or layout.response)
    return centile_sheet(tables, along, axis_labels, data, patient, caption)


def centile_table(
    posterior: Posterior, frame: pl.DataFrame, x: str | None, percents: Any, prob: float
) -> pl.DataFrame:
    """x (if there is one), centile, estimate, lower and upper: each distinct centile, in order."""
    if percents is not None:
        percents = sorted(set(centile_results.Curves.of(percents, None).columns["centile"]))
    rows, columns = centile_results.centiles(posterior, frame, percents, prob)
    table = pl.DataFrame(
        {name: columns[name] for name in ("centile", "estimate", "lower", "upper")}
    )
    return table if x is None else table.with_columns(x=frame[x].gather(rows))


def _read_patient(model: Model, points: Any) -> Points:
    frame = as_polars(points)
    model.rows(frame)  # refuses an absent column or an unknown level
    measured = observe_new(model, frame)
    for each in model.inputs:
        if not each.grouping:
            values = labels(frame, each.name) if each.levels else numbers(frame, each.name)
            if (rows := pl.Series(values, nan_to_null=True).is_null().arg_true()).len():
                raise DataError(
                    f"Column {each.name!r} is missing in {name_rows(rows)} of the points, so they "
                    "have no place on the chart. Fill it in, or leave those rows out."
                )
            if each.binary and (between := np.flatnonzero(~np.isin(values, (0, 1)))).size:
                raise DataError(
                    f"Column {each.name!r} is neither 0 nor 1 in {name_rows(between)} of the "
                    "points, so no panel holds them. Correct it, or leave those rows out."
                )
    return Points(frame, measured.y, measured.side)

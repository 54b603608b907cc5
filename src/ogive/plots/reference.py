"""The chart of a published reference."""

from typing import Any

import polars as pl

from ogive.drawing import Destination, Figure
from ogive.plots.curves import centile_sheet
from ogive.plots.points import Points
from ogive.tables import as_polars, censored_numbers, labels
from ogive.tables.codes import refuse_unknown


def plot_reference(
    table: pl.DataFrame,
    path: Destination = None,
    *,
    x: str,
    y: str,
    points: Any = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """`table` has a row for each group, x and centile: the groups' columns come before x."""
    by = table.columns[: table.columns.index(x)]
    table = table.with_columns(labels(table, name) for name in by)
    tables = [
        ({name: part[name][0] for name in by}, part.select("centile", "estimate", x=pl.col(x)))
        for part in (table.partition_by(by) if by else [table])
    ]
    patient = None
    if points is not None:
        frame = as_polars(points)
        patient = Points(frame, *censored_numbers(frame, y))
        for name in by:
            known = table[name].unique(maintain_order=True).to_list()
            refuse_unknown(labels(frame, name), known, "the table")
    return centile_sheet(tables, x, (xlabel or x, ylabel or y), None, patient, "").draw(path, title)

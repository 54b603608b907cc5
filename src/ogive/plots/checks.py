"""Pictures of a check: worm plots, shares below each centile, and a rootogram."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ogive.drawing import BLUE, GREY, INK, RED, SKY, Destination, Figure, Panel, Sheet, plain
from ogive.wording import ordinal, sentences

if TYPE_CHECKING:
    from ogive.checks.outcome import Check

_SIZE = (3.2, 2.3)
_MARGINS = {"left": 0.22, "bottom": 0.18, "right": 0.98, "top": 0.84}  # of a worm drawn alone


def plot_check(check: Check, path: Destination = None) -> Figure:
    sheets = check_sheets(check)
    panels = [panel for sheet in sheets for panel in sheet.panels]
    caption = sentences(*(sheet.caption for sheet in sheets))
    return Sheet(panels, caption, _SIZE, columns=4).draw(path, check.headline)


def check_sheets(check: Check) -> list[Sheet]:
    """The check of all rows together, and then the worm of each part of the data."""
    whole, *parts = check.worm.partition_by("panel")
    if check.is_count:
        first = partial(_rootogram, table=check.rootogram, response=check.response)
        caption = "Each observed count hangs from the expected one, and should end in the grey bar."
    else:
        first = partial(_shares, table=check.coverage.filter(covariate=""))
        caption = "The share of rows below each centile should fall within the grey 95% range."
    reading = (
        "A worm should stay within its 95% band: a shift means a wrong location, a slope a wrong "
        "spread, a U wrong skewness and an S wrong tails."
    )
    sheets = [Sheet([first, *_worms([whole])], sentences(caption, reading), (4.6, 2.9))]
    if parts:
        sheets.append(Sheet(_worms(parts), size=_SIZE, margins=_MARGINS))
    return sheets


def _worms(tables: list[pl.DataFrame]) -> list[Panel]:
    """On one scale, which ignores their far ends: those are mostly noise."""
    sizes = [pl.col("deviation").abs().quantile(0.95), pl.col("upper").quantile(0.9)]
    reach = 1.3 * max(max(table.select(sizes).fill_null(1).row(0)) for table in tables)
    return [partial(_worm, table=table, reach=reach) for table in tables]


def _worm(axes: Axes, table: pl.DataFrame, reach: float) -> None:
    expected, deviation, lower, upper = (
        table[name].to_numpy() for name in ("expected", "deviation", "lower", "upper")
    )
    axes.fill_between(expected, lower, upper, color=GREY, alpha=0.2, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    beyond = np.abs(deviation) > reach
    axes.plot(expected[~beyond], deviation[~beyond], "o", color=BLUE, markersize=2.5)
    for sign, marker in ((1, "^"), (-1, "v")):
        off = expected[beyond & (np.sign(deviation) == sign)]
        axes.plot(off, np.full(off.size, sign * reach), marker, color=RED, markersize=3.5)
    axes.set_title(plain(table["label"][0], 29), size=9.5)
    axes.set(xlabel="Expected z", ylabel="Deviation in z", ylim=(-1.06 * reach, 1.06 * reach))


def _shares(axes: Axes, table: pl.DataFrame) -> None:
    centile, observed, lower, upper = (
        table[name].to_numpy() for name in ("centile", "observed", "lower", "upper")
    )
    place, flagged = np.arange(len(table)), table["flagged"].to_numpy()
    axes.vlines(place, lower - centile, upper - centile, color=GREY, alpha=0.3, linewidth=9)
    axes.axhline(0, color=GREY, linewidth=0.8)
    for rows, marker, colour in ((~flagged, "o", BLUE), (flagged, "X", RED)):
        axes.plot(place[rows], (observed - centile)[rows], marker, color=colour)
    axes.set_xticks(place, [ordinal(each) for each in centile], size=8)
    axes.set_title("Rows below each centile", size=9.5)
    axes.set(xlabel="Centile", ylabel="Observed \N{MINUS SIGN} expected, %")
    axes.margins(x=0.08)


def _rootogram(axes: Axes, table: pl.DataFrame, response: str) -> None:
    observed, expected, lower, upper = (
        np.sqrt(table[name].to_numpy()) for name in ("observed", "expected", "lower", "upper")
    )
    place = np.arange(len(table))
    axes.bar(place, observed, bottom=expected - observed, color=SKY, alpha=0.6, label="observed")
    axes.plot(place, expected, "o-", color=RED, markersize=3, linewidth=1, label="expected")
    axes.vlines(place, expected - upper, expected - lower, color=INK, alpha=0.45, linewidth=2.5)
    axes.axhline(0, color=GREY, linewidth=0.8)
    step = math.ceil(len(table) * (1 + max(map(len, table["label"]))) / 32)
    axes.set_xticks(place[::step], table["label"][::step].to_list(), size=8)
    axes.set_title("Rootogram", size=9.5)
    axes.set(xlabel=plain(response, 34), ylabel="Square root of rows")
    axes.use_sticky_edges = False
    axes.legend()

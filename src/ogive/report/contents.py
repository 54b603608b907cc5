"""The report's tables, as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive.maths.convergence import LEAST_ESS, MOST_R_HAT
from ogive.model.posterior import Posterior, Record
from ogive.plots.fitted import centile_table
from ogive.plots.layout import ChartLayout
from ogive.results.prediction import predict
from ogive.results.summary import main_names
from ogive.wording import ordinal, settings, to_precision

if TYPE_CHECKING:
    from ogive.checks.outcome import Check

MOST_TABLE_ROWS = 25
_MOST_ESTIMATES = 200


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # a smaller second line, such as an interval
    flagged: bool = False


@dataclass(frozen=True)
class Table:
    """The first `labels` columns are words, and the others are numbers."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]  # each a Cell or plain text
    note: str = ""
    labels: int = 1

    @property
    def is_flagged(self) -> bool:
        return any(isinstance(cell, Cell) and cell.flagged for row in self.rows for cell in row)


def _fixed(value: float | None, decimals: int) -> str:
    if value is None or math.isnan(value):
        return "\N{EN DASH}"
    if decimals > 7 or abs(value) >= 1e10:
        return f"{value:.4g}"
    return f"{value:z,.{max(decimals, 0)}f}"


def _range(lower: float | None, upper: float | None, decimals: int) -> str:
    known = lower is not None and not math.isnan(lower)
    return f"{_fixed(lower, decimals)} to {_fixed(upper, decimals)}" if known else ""


def _decimals(table: pl.DataFrame) -> int:
    """Enough that rounding is small beside the narrower intervals."""
    widths = (table["upper"] - table["lower"]).to_numpy()
    widths = widths[np.isfinite(widths) & (widths > 0)]
    return math.ceil(-math.log10(np.quantile(widths, 0.1) / 3)) if widths.size else 3


def _estimate_cells(table: pl.DataFrame, decimals: int) -> list[Cell]:
    return [
        Cell(_fixed(estimate, decimals), _range(lower, upper, decimals))
        for estimate, lower, upper in table["estimate", "lower", "upper"].rows()
    ]


def _by_group(
    layout: ChartLayout, headings: list[str], found: list[pl.DataFrame], decimals: int
) -> list[Table]:
    """A table for each group with a row for each x, or with no x, one with a row for each group."""
    width, tables, rows = len(headings), [], []
    for (group, frame), table in zip(layout.panels, found, strict=True):
        cells = _estimate_cells(table, decimals)
        if layout.along is None:
            rows.append([settings(group) or "all rows", *cells])
            continue
        x = layout.along.name
        own = [[f"{at:.10g}", *cells[i * width :][:width]] for i, at in enumerate(frame[x])]
        tables.append(Table(settings(group), [x, *headings], own))
    return tables or [Table("", ["Group", *headings], rows)]


def centile_tables(
    posterior: Posterior, layout: ChartLayout, percents: Any, prob: float
) -> list[Table]:
    found = [centile_table(posterior, frame, None, percents, prob) for _, frame in layout.panels]
    headings = [ordinal(each) for each in found[0]["centile"].unique(maintain_order=True)]
    is_count = posterior.model.distribution.support.discrete
    return _by_group(layout, headings, found, 0 if is_count else _decimals(pl.concat(found)))


def mean_tables(posterior: Posterior, layout: ChartLayout, _: Any, prob: float) -> list[Table]:
    means = (predict(posterior, frame, "mean", prob) for _, frame in layout.panels)
    found = [pl.DataFrame(each)["estimate", "lower", "upper"] for each in means]
    return _by_group(layout, [f"Mean per {layout.unit}"], found, _decimals(pl.concat(found)))


def _against_range(row: dict[str, Any], name: str, decimals: int) -> Cell:
    ends = _range(row["lower"], row["upper"], decimals)
    return Cell(_fixed(row[name], decimals), ends, row["flagged"])


def check_tables(check: Check) -> list[Table]:
    beneath = "Beneath each is its 95% range under a correct model."
    tables = _count_tables(check, beneath) if check.is_count else _centile_checks(check, beneath)
    moments = ("mean", "sd", "skewness", "kurtosis")
    rows = [
        [
            Cell(row["label"], flagged=row["flagged"]),
            _fixed(row["rows"], 0),
            *(Cell(_fixed(row[m], 2), f"Q {_fixed(row[f'z_{m}'], 1)}") for m in moments),
        ]
        for row in check.q_statistics.rows(named=True)
    ]
    note = (
        "The z-scores of a correct model have mean 0, sd 1, and no skewness or excess kurtosis. "
        "Q is the departure from that, in standard errors."
    )
    tables.append(Table("Q-statistics", ["Part", "Rows", *moments], rows, note))
    if len(check.suspicious):
        far = [
            [str(row), f"{value:.6g}", _fixed(z, 1)] for row, value, z in check.suspicious.rows()
        ]
        note = "These lie so far out that they may be errors. The first row of data is row 1."
        tables.append(Table("Suspicious rows", ["Row", check.response, "z"], far, note))
    return tables


def _centile_checks(check: Check, beneath: str) -> list[Table]:
    centiles = check.coverage["centile"].unique(maintain_order=True)
    rows = [
        [
            part["label"][0],
            _fixed(part["rows"][0], 0),
            *(_against_range(row, "observed", 1) for row in part.rows(named=True)),
        ]
        for part in check.coverage.partition_by("covariate", "label")
    ]
    headings = ["Part", "Rows", *map(ordinal, centiles)]
    coverage = Table("Percentage of rows below each centile", headings, rows, beneath)
    margins = [
        [ordinal(part["centile"][0]), *(_fixed(part["margin"].quantile(p), 2) for p in (0.5, 1))]
        for part in check.precision.partition_by("centile")
    ]
    note = "Half the width of each centile's 90% interval, on the z scale, over the chart."
    return [coverage, Table("Precision", ["Centile", "Typical", "Widest"], margins, note)]


def _count_tables(check: Check, beneath: str) -> list[Table]:
    statistics = [
        [row["statistic"], _against_range(row, "observed", digits), _fixed(row["expected"], digits)]
        for row in check.statistics.rows(named=True)
        for digits in [0 if row["statistic"] == "zeros" else 2]
    ]
    totals = [
        [
            row["label"],
            *(_fixed(row[name], 0) for name in ("rows", "observed", "expected")),
            _against_range(row, "ratio", 2),
        ]
        for row in check.totals.rows(named=True)
    ]
    return [
        Table("Dispersion and zeros", ["Statistic", "Observed", "Expected"], statistics, beneath),
        Table("Totals", ["Part", "Rows", "Observed", "Expected", "Ratio"], totals, beneath),
    ]


def choice_table(record: Record) -> Table | None:
    rows = [
        [
            each.candidate,
            each.outcome,
            _fixed(each.elpd, 1),
            _fixed(each.se, 1),
        ]
        for each in record.choices
    ]
    note = "ELPD estimates the log density of new rows, so higher is better."
    return Table("", ["Candidate", "Outcome", "ELPD", "SE"], rows, note, labels=2) if rows else None


def convergence_table(posterior: Posterior, summary: pl.DataFrame) -> Table | None:
    if posterior.exact is not None:
        return None
    rows = []
    for column, name, sign, bound, decimals in (
        ("r_hat", "Largest R-hat", 1, MOST_R_HAT, 3),
        ("ess_bulk", "Least bulk effective sample size", -1, LEAST_ESS, 0),
        ("ess_tail", "Least tail effective sample size", -1, LEAST_ESS, 0),
    ):
        worst = summary.row(int(np.argmax(sign * summary[column].to_numpy())), named=True)
        value = Cell(
            _fixed(worst[column], decimals), flagged=not sign * worst[column] <= sign * bound
        )
        rows.append([name, worst["name"], value, f"{'≤' if sign > 0 else '≥'} {bound}"])
    return Table("", ["Measure", "Quantity", "Value", "Needed"], rows, labels=2)


def estimate_table(posterior: Posterior, summary: pl.DataFrame) -> Table:
    shown = summary.filter(pl.col("name").is_in(main_names(posterior.model)[:_MOST_ESTIMATES]))
    rows = [
        [row["name"], *(to_precision(row[k], row["sd"]) for k in ("mean", "sd", "lower", "upper"))]
        for row in shown.rows(named=True)
    ]
    note = f"Coefficients are on the link scale. The fit's summary() has all {len(summary):,} rows."
    return Table("Estimates", ["Quantity", "Mean", "SD", "Lower", "Upper"], rows, note)


def exclusion_table(record: Record) -> Table:
    counts = [("Given", record.rows + sum(record.dropped.values()))] * bool(record.dropped)
    counts += [(f"Excluded: {reason}", count) for reason, count in record.dropped.items()]
    counts.append(("Fitted", record.rows))
    sides = zip(("below", "above"), record.censored, strict=True)
    counts += [(f"Of those, {side} a limit (censored)", count) for side, count in sides if count]
    return Table("", ["Rows", "Number"], [[name, f"{count:,}"] for name, count in counts])

"""The subsets of rows in which a model is checked: all, ranges of x by group, other covariates."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from ogive.checks.cases import Cases
from ogive.maths.design import joint_index, representatives
from ogive.model.structure import Input, Model
from ogive.results.grids import main_input
from ogive.tables import has_column, labels, numbers
from ogive.tables.codes import label_codes

MOST_PANELS = 16
_MOST_RANGES = 8
_MOST_LEVELS = 40
_COLUMNS = {
    "covariate": pl.String,
    "group": pl.String,
    "range": pl.String,
    "x_low": pl.Float64,
    "x_high": pl.Float64,
}


@dataclass(frozen=True)
class Split:
    """A cell for each case, and each cell's covariate, group, range and ends."""

    codes: np.ndarray
    cells: list[tuple[str, str, str, float | None, float | None]]
    ranks: np.ndarray | None = None  # from 0 to 1 within each group, if the cells are ranges


class Cells:
    """Several splits of the cases at once. Cell 0 holds them all."""

    def __init__(self, cases: Cases, splits: list[Split]) -> None:
        self.cases = cases
        size = cases.rows.size
        splits = [Split(np.zeros(size, dtype=int), [("", "", "", None, None)]), *splits]
        self.ranks = {s.cells[0][0]: s.ranks for s in splits if s.ranks is not None}
        self.panels = 1 + min(sum(len(split.cells) for split in splits[1:2]), MOST_PANELS)
        self._members = sparse.vstack(
            [
                sparse.csc_array(
                    (
                        np.ones(size),
                        split.codes.astype(np.int32),
                        np.arange(size + 1, dtype=np.int32),
                    ),
                    shape=(len(split.cells), size),
                ).tocsr()
                for split in splits
            ],
            format="csr",
        )
        self.weight = self._members @ cases.weights
        self.effective_rows = self.weight**2 / (self._members @ cases.squared_weights)
        described = [cell for split in splits for cell in split.cells]
        self.table = pl.DataFrame(described, schema=_COLUMNS, orient="row").with_columns(
            label=pl.Series([", ".join(filter(None, c[1:3])) or "all rows" for c in described]),
            rows=np.rint(self._members @ cases.counts).astype(np.int64),
        )

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The plain sum in each cell of (cases,) or (cases, columns)."""
        return self._members @ values

    def means(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean in each cell."""
        return self.shares @ values

    @cached_property
    def shares(self) -> sparse.csr_array:
        """(cells, cases): each case's share of a cell's weight."""
        return self._like_members(
            self.cases.weights[self._members.indices] / self._by_entry(self.weight)
        )

    def _by_entry(self, of_cells: np.ndarray) -> np.ndarray:
        return np.repeat(of_cells, np.diff(self._members.indptr))

    def _like_members(self, entries: np.ndarray) -> sparse.csr_array:
        members = self._members
        return sparse.csr_array((entries, members.indices, members.indptr), shape=members.shape)

    def design_effects(self, values: np.ndarray) -> np.ndarray:
        """How far a survey inflates each mean's variance beyond what `effective_rows` implies."""
        if self.cases.observations.design is None:
            return np.ones(self.weight.size)
        centred = values[self._members.indices] - self._by_entry(self.means(values))
        deviations = self.shares.data * centred
        simple = self._like_members(deviations * centred).sum(axis=1) / self.effective_rows
        actual = self.cases.variances(self._like_members(deviations))
        return np.maximum(actual / np.maximum(simple, 1e-300), 1)


def usual_splits(model: Model, cases: Cases) -> list[Split]:
    """The main covariate within groups first, and then every other covariate by itself."""
    main, factors = main_input(model), model.factors
    crossed = factors if math.prod(len(f.levels) for f in factors) <= MOST_PANELS // 2 else []
    splits = []
    if main is not None or crossed:
        groups = by_groups(cases, crossed)
        splits.append(by_ranges(cases, main, groups) if main else groups)
    for each in model.inputs:
        if each.levels and len(each.levels) <= _MOST_LEVELS and (main or crossed != [each]):
            splits.append(by_groups(cases, [each]))
        elif not each.levels and each is not main:
            splits.append(by_ranges(cases, each, by_groups(cases, [])))
    # New data can hold any number of new sites.
    return [split for split in splits if 1 < len(split.cells) <= _MOST_LEVELS]


def by_groups(cases: Cases, factors: list[Input]) -> Split:
    codes = np.zeros(cases.rows.size, dtype=np.int64)
    columns = []
    frame = cases.observations.frame
    for factor in factors:
        if not has_column(frame, factor.name):  # new data need no grouping column
            continue
        found = labels(frame, factor.name).gather(cases.rows).fill_null("missing")
        order = list(dict.fromkeys([*factor.levels, *found.unique().sort().to_list()]))
        codes = joint_index(codes, label_codes(found, order))
        columns.append((factor.name, found))
    covariate = ", ".join(name for name, _ in columns)
    names = [
        ", ".join(f"{name} {found[int(case)]}" for name, found in columns)
        for case in representatives(codes)
    ]
    return Split(codes, [(covariate, name, "", None, None) for name in names])


def by_ranges(cases: Cases, along: Input, groups: Split, ranges: int | None = None) -> Split:
    """Each group cut into ranges with about equal numbers of rows. Ties stay together."""
    x = numbers(cases.observations.frame, along.name)[cases.rows]
    most = min(_MOST_RANGES, MOST_PANELS // len(groups.cells))
    ranks = np.empty(x.size)
    split = Split(np.empty_like(groups.codes), [], ranks)
    for code, (_, group, *_) in enumerate(groups.cells):
        members = np.flatnonzero(groups.codes == code)
        values, place = np.unique(x[members], return_inverse=True)
        counts = np.bincount(place, cases.counts[members])
        wanted = ranges or int(np.clip(round(math.sqrt(counts.sum() / 12)), 1, most))
        middles = (np.cumsum(counts) - counts / 2) / counts.sum()
        index = joint_index((middles * wanted).astype(int))
        split.codes[members], ranks[members] = len(split.cells) + index[place], middles[place]
        for part in np.split(values, np.flatnonzero(np.diff(index)) + 1):
            ends = dict.fromkeys(_short(end, np.ptp(values)) for end in part[[0, -1]])
            text = f"{along.name} {' to '.join(ends)}"
            split.cells.append((along.name, group, text, float(part[0]), float(part[-1])))
    return split


def _short(value: float, span: float) -> str:
    """Three figures, or as many more as tell it apart within the span."""
    extra = max(0, math.floor(math.log10(abs(value) / span))) if span and value else 0
    return np.format_float_positional(value, 3 + extra, unique=False, fractional=False, trim="-")

"""A published LMS table, and the z-scores and centiles that it defines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ogive.errors import DataError, listing, name_rows
from ogive.results.notes import add_note
from ogive.tables import find_column, labels, levels, numbers
from ogive.tables.codes import refuse_unknown

_LMS = ("L", "M", "S")
_DERIVED = re.compile(r"[lms]|(p|c|sd|pub)[\d.]+(neg)?|stdev|sd|max_z_error.*|note", re.IGNORECASE)
_KNEE = 3.0  # the z beyond which WHO extends the scale linearly
_SHARE_OF_CAP = 6 / 7  # so that the knee moves in only where the formula stops short of z = 3.5


@dataclass(frozen=True)
class Lms:
    """Cole's formula with values of L, M and S, extended linearly in the tails unless `plain`."""

    power: np.ndarray
    median: np.ndarray
    variation: np.ndarray
    plain: bool = True

    def _formula_z(self, y: np.ndarray) -> np.ndarray:
        log_ratio = np.log(y / self.median)
        curved = np.expm1(self.power * log_ratio) / self.power
        return np.where(self.power == 0, log_ratio, curved) / self.variation

    def _formula_y(self, z: np.ndarray) -> np.ndarray:
        curved = np.log1p(self.power * self.variation * z) / self.power
        return self.median * np.exp(np.where(self.power == 0, self.variation * z, curved))

    def knee(self, side: np.ndarray) -> np.ndarray:
        """The z at which the linear extension starts, on the side of this sign.

        On one side the formula never passes |z| = 1 / |L S|. Where that cap is near 3 or under
        it, the 3 SD line is absurdly far out or does not exist, so the extension starts sooner.
        """
        sign = np.where(side < 0, -1.0, 1.0)
        with np.errstate(divide="ignore"):
            cap = 1 / np.abs(np.maximum(-sign * self.power * self.variation, 0))
        return sign * (np.inf if self.plain else np.minimum(_KNEE, _SHARE_OF_CAP * cap))

    def _extension(self, side: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The knee, y there, and the rise of y over the last unit of z before it."""
        knee = self.knee(side)
        start = self._formula_y(knee)
        return knee, start, np.abs(start - self._formula_y(knee - np.sign(knee)))

    def z(self, y: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            z = self._formula_z(np.where(y > 0, y, np.nan))
            knee, start, unit = self._extension(z)
            return np.where(np.abs(z) > np.abs(knee), knee + (y - start) / unit, z)

    def y(self, z: np.ndarray) -> np.ndarray:
        """The measurement at z, or NaN if no positive one scores that."""
        with np.errstate(all="ignore"):
            knee, start, unit = self._extension(z)
            y = np.where(np.abs(z) > np.abs(knee), start + (z - knee) * unit, self._formula_y(z))
        return np.where(np.isfinite(y) & (y > 0), y, np.nan)


@dataclass(frozen=True)
class LmsTable:
    """`frame` has the `by` columns as labels, then x, L, M and S, in order of group and x."""

    frame: pl.DataFrame
    x: str
    by: tuple[str, ...]

    def at(self, new: pl.DataFrame, *, plain: bool) -> tuple[Lms, pl.Series]:
        """L, M and S for each row, interpolated linearly in x, and a note where there are none."""
        x, groups = numbers(new, self.x), _group_labels(new, self.by)
        values = np.full((len(_LMS), new.height), np.nan)
        notes = pl.repeat(None, new.height, dtype=pl.String, eager=True)
        for column in (*groups, pl.Series(self.x, x, nan_to_null=True)):
            notes = add_note(notes, column.is_null().to_numpy(), f"{column.name} is missing")
        for group in groups:
            known = self.frame[group.name].unique(maintain_order=True).to_list()
            refuse_unknown(group, known, "the table")
        for curve in self.frame.partition_by(self.by) if self.by else [self.frame]:
            member = ~np.isnan(x)
            for group in groups:
                member &= group.eq_missing(curve[group.name][0]).to_numpy()
            knots = curve[self.x].to_numpy()
            inside = member & (x >= knots[0]) & (x <= knots[-1])
            for name, into in zip(_LMS, values, strict=True):
                into[inside] = np.interp(x[inside], knots, curve[name].to_numpy())
            outside = f"{self.x} is outside the table's range, {knots[0]:g} to {knots[-1]:g}"
            notes = add_note(notes, member & ~inside, outside)
        unmatched = np.isnan(values[0]) & notes.is_null().to_numpy()
        notes = add_note(notes, unmatched, f"the table has no such {' and '.join(self.by)}")
        return Lms(values[0], values[1], values[2], plain), notes


def _group_labels(frame: pl.DataFrame, by: Sequence[str]) -> list[pl.Series]:
    return [labels(frame, name).alias(name) for name in by]


def read_lms(frame: pl.DataFrame, x: str | None, by: Sequence[str]) -> LmsTable:
    """Check a table of L, M and S. Without `x`, it is the one column that has no other use."""
    by = tuple(dict.fromkeys(find_column(frame, name) for name in by))
    values = [pl.Series(name, numbers(frame, name), nan_to_null=True) for name in _LMS]
    spare = [name for name in frame.columns if name not in by and not _DERIVED.fullmatch(name)]
    if x is None and len(spare) != 1:
        raise DataError(
            "Say which column the table runs along with x=, and which hold its groups with by=. "
            f"Its columns are {listing(map(repr, frame.columns), 20)}."
        )
    x = spare[0] if x is None else find_column(frame, x)
    if len({x.upper(), *map(str.upper, by), *_LMS}) != 1 + len(by) + len(_LMS):
        raise DataError("x=, by= and L, M and S must all be different columns.")
    along = pl.Series(x, numbers(frame, x), nan_to_null=True)
    table = pl.DataFrame([*_group_labels(frame, by), along, *values])
    _refuse_gaps(table)
    order = [pl.col(name).cast(pl.Enum(levels(frame, name))) for name in by]
    distinct = table.unique().sort(*order, x)
    repeated = distinct.filter(distinct.select(*by, x).is_duplicated())
    if repeated.height:
        others = listing(repr(name) for name in spare if name != x)
        raise DataError(
            f"The table has different rows for {x} = {repeated[x][0]:g}. Keep one, or name the "
            f"column that tells them apart with by={f' (one of {others})' if others else ''}."
        )
    return LmsTable(distinct, x, by)


def _refuse_gaps(table: pl.DataFrame) -> None:
    if table.is_empty():
        raise DataError("The LMS table has no rows. Check the file.")
    for column in table:
        positive = column.name in ("M", "S")
        wrong = (column <= 0).fill_null(True) if positive else column.is_null()
        if wrong.any():
            raise DataError(
                f"Column {column.name!r} of the LMS table is missing"
                f"{' or not above 0' if positive else ''} in {name_rows(wrong.arg_true())}. "
                "Correct or remove those rows."
            )


def score_against(
    lms: Lms, notes: pl.Series, name: str, y: np.ndarray
) -> tuple[np.ndarray, pl.Series]:
    """The z of each value in the column `name`, and its note."""
    z = lms.z(y)
    knee = np.abs(lms.knee(z))
    remarks = {
        f"{name} is missing": np.isnan(y),
        f"{name} is not above 0": y <= 0,
        "z is extended linearly past 3 SD, as WHO does": (np.abs(z) > knee) & (knee == _KNEE),
        "z is extended linearly from before 3 SD, where this table's formula levels off": (
            (np.abs(z) > knee) & (knee < _KNEE)
        ),
    }
    for text, where in remarks.items():
        notes = add_note(notes, where, text)
    return z, notes

"""A table as terms see it, with each column read and sorted once."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ogive import tables
from ogive.formula.expressions import Expression, evaluate_leniently


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # by row; NaN where missing or undefined
    undefined: np.ndarray  # by row
    distinct: np.ndarray  # sorted, with any NaN last
    index: np.ndarray  # each row's place in `distinct`


@dataclass(frozen=True)
class Flag:
    """A note for some rows. Of the flags on one subject, a row shows only the first."""

    subject: str
    rows: np.ndarray
    text: str
    usable: bool = False


class Covariates:
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self.size = frame, frame.height
        self._numbers: dict[Expression, Numbers] = {}
        self._labels: dict[str, pl.Series] = {}
        self._levels: dict[str, tuple[str, ...]] = {}
        self._codes: dict[tuple[str, tuple[str, ...]], np.ndarray] = {}

    def numbers(self, expression: Expression) -> Numbers:
        if expression not in self._numbers:
            values, undefined = evaluate_leniently(expression, self.frame)
            distinct, index = np.unique(values, return_inverse=True)
            self._numbers[expression] = Numbers(values, undefined, distinct, index)
        return self._numbers[expression]

    def labels(self, column: str) -> pl.Series:
        if column not in self._labels:
            self._labels[column] = tables.labels(self.frame, column)
        return self._labels[column]

    def levels(self, column: str) -> tuple[str, ...]:
        if column not in self._levels:
            self._levels[column] = tables.levels(self.frame, column)
        return self._levels[column]

    def codes(self, column: str, levels: tuple[str, ...]) -> np.ndarray:
        """Each row's place in `levels`, or -1."""
        if (column, levels) not in self._codes:
            self._codes[column, levels] = label_codes(self.labels(column), levels)
        return self._codes[column, levels]


def label_codes(labels: pl.Series, levels: tuple[str, ...]) -> np.ndarray:
    places = labels.cast(pl.Enum(levels), strict=False).to_physical()
    return places.cast(pl.Int64).fill_null(-1).to_numpy()


def outside_text(expression: Expression, low: float, high: float) -> str:
    return f"{expression.text} is outside the fitted range, {low:.7g} to {high:.7g}"

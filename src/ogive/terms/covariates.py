"""A table as terms see it, with each column read and each design built once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import polars as pl

from ogive import tables
from ogive.forks import require_working_polars
from ogive.formula.expressions import Expression, evaluate_leniently
from ogive.maths.design import Design, joint_index
from ogive.tables.codes import label_codes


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


class Designed(Hashable, Protocol):
    def design(self, covariates: Covariates) -> Design: ...


class Covariates:
    def __init__(self, frame: pl.DataFrame) -> None:
        require_working_polars()
        self.frame, self.size = frame, frame.height
        self._known: dict[Hashable, Any] = {}

    def _once[T](self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = make()
        found: T = self._known[key]
        return found

    def forget(self) -> None:
        """Free what has been worked out, which takes several times the table's memory."""
        self._known = {}

    def is_number(self, column: str) -> bool:
        if self.frame[tables.find_column(self.frame, column)].dtype == pl.Boolean:
            return True
        return self._once(("numeric", column), lambda: tables.is_numeric(self.frame, column))

    def numbers(self, expression: Expression) -> Numbers:
        def read() -> Numbers:
            values, undefined = evaluate_leniently(expression, self.frame)
            return Numbers(values, undefined, *_distinct(values))

        return self._once(expression, read)

    def labels(self, column: str) -> pl.Series:
        return self._once(("labels", column), lambda: tables.labels(self.frame, column))

    def levels(self, column: str) -> tuple[str, ...]:
        return self._once(("levels", column), lambda: tables.levels(self.frame, column))

    def codes(self, column: str, levels: tuple[str, ...]) -> np.ndarray:
        """Each row's place in `levels`, or -1."""
        return self._once((column, levels), lambda: label_codes(self.labels(column), levels))

    def design(self, term: Designed) -> Design:
        return self._once(term, lambda: term.design(self))


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values that occur, and each row's place there. Whole numbers need no sort."""
    if values.size and np.abs(values).max() < 2**31 and (values == np.rint(values)).all():
        index = joint_index((values - values.min()).astype(np.intp))
        distinct = np.empty(index.max() + 1)
        distinct[index] = values
        return distinct, index
    return np.unique(values, return_inverse=True)


def outside_text(expression: Expression, low: float, high: float) -> str:
    return f"{expression.text} is outside the fitted range, {low:.7g} to {high:.7g}"

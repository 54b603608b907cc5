"""The intercept, numbers, factors and their interactions."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from ogive.formula import Expression
from ogive.maths.design import Design
from ogive.terms import algebra
from ogive.terms.covariates import Covariates, Flag, outside_text

# As shares of the range: beyond the first a row gets a note, and beyond the second no answer.
QUIET_MARGIN, MARGIN = 0.05, 0.25


class Number(Struct, frozen=True, tag="number"):
    expression: Expression
    low: float
    high: float

    def __post_init__(self) -> None:
        if not 0 <= self.high - self.low < math.inf:
            raise ValueError("a range must be finite, and in order")

    @property
    def label(self) -> str:
        return self.expression.column or self.expression.text

    @property
    def columns(self) -> tuple[str, ...]:
        return self.expression.columns

    @property
    def names(self) -> tuple[str, ...]:
        return (self.label,)

    def _limits(self, margin: float) -> tuple[float, float]:
        reach = margin * (self.high - self.low)
        return self.low - reach, self.high + reach

    def design(self, covariates: Covariates) -> Design:
        x = covariates.numbers(self.expression)
        values = np.clip(np.nan_to_num(x.distinct, nan=self.low), *self._limits(MARGIN))[:, None]
        return Design(x.index, np.zeros(values.shape, dtype=np.intp), values)

    def flags(self, covariates: Covariates) -> Iterator[Flag]:
        x = covariates.numbers(self.expression).values
        text = outside_text(self.expression, self.low, self.high)
        for margin, ending in ((MARGIN, ""), (QUIET_MARGIN, ", so its line is extended")):
            low, high = self._limits(margin)
            yield Flag(self.expression.text, (x < low) | (x > high), text + ending, bool(ending))


class Factor(Struct, frozen=True, tag="factor"):
    column: str
    levels: tuple[str, ...]
    contrasts: bool  # whether the first level is a reference, with no coefficient

    def __post_init__(self) -> None:
        check_levels(self.levels, least=1 + self.contrasts)

    @property
    def label(self) -> str:
        return self.column

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}[{level}]" for level in self.levels[self.contrasts :])

    def design(self, covariates: Covariates) -> Design:
        codes = covariates.codes(self.column, self.levels)
        return algebra.indicators(codes, len(self.levels), int(self.contrasts))


def check_levels(levels: tuple[str, ...], least: int) -> None:
    if not least <= len(set(levels)) == len(levels):
        raise ValueError("levels are missing or repeated")


class Linear(Struct, frozen=True, tag="linear"):
    """The product of its variables. With none, the intercept."""

    variables: tuple[Number | Factor, ...] = ()

    @property
    def label(self) -> str:
        return ":".join(variable.label for variable in self.variables) or "Intercept"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for v in self.variables for name in v.columns))

    @property
    def expressions(self) -> tuple[Expression, ...]:
        """What it reads as numbers."""
        return tuple(v.expression for v in self.variables if isinstance(v, Number))

    @property
    def size(self) -> int:
        return math.prod(len(variable.names) for variable in self.variables)

    @property
    def names(self) -> tuple[str, ...]:
        cells = itertools.product(*(variable.names for variable in self.variables))
        return tuple(":".join(cell) or "Intercept" for cell in cells)

    @property
    def scale_names(self) -> tuple[str, ...]:
        return ()

    def design(self, covariates: Covariates) -> Design:
        """One entry in each row."""
        if not self.variables:
            return algebra.constant(covariates.size)
        design = self.variables[0].design(covariates)
        for variable in self.variables[1:]:
            design = algebra.crossed(design, variable.design(covariates), len(variable.names))
        return design

    def flags(self, covariates: Covariates) -> Iterator[Flag]:
        for variable in self.variables:
            if isinstance(variable, Number):
                yield from variable.flags(covariates)

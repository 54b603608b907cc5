"""A penalised curve, or the interaction surface of te(), perhaps one for each level."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from msgspec import Struct

from ogive.formula import Expression
from ogive.maths.design import Design
from ogive.terms import algebra
from ogive.terms.covariates import Covariates, Flag, outside_text
from ogive.terms.linear import check_levels
from ogive.terms.splines import Spline


class Smooth(Struct, frozen=True, tag="smooth"):
    """Its coefficients are B-spline weights, level by level."""

    splines: tuple[Spline, ...]
    ranges: tuple[tuple[tuple[float, float], ...], ...]  # of the data, by spline and then level
    by: str | None = None
    levels: tuple[str, ...] = ()
    monotone: Literal["increasing", "decreasing"] | None = None

    def __post_init__(self) -> None:
        check_levels(self.levels, least=self.by is not None)
        counts = [len(ranges) for ranges in self.ranges]
        if len(self.splines) not in (1, 2) or counts != [self.curves] * len(self.splines):
            raise ValueError("a smooth needs a range for each variable and level")

    @property
    def curves(self) -> int:
        return 1 if self.by is None else len(self.levels)

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(spline.expression for spline in self.splines)

    @property
    def _call(self) -> str:
        inside = ", ".join(x.column or x.text for x in self.expressions)
        return f"{'s' if len(self.splines) == 1 else 'te'}({inside})"

    @property
    def label(self) -> str:
        return self._call if self.by is None else f"{self._call[:-1]}, by={self.by})"

    @property
    def columns(self) -> tuple[str, ...]:
        named = [name for x in self.expressions for name in x.columns]
        return tuple(dict.fromkeys(named if self.by is None else [*named, self.by]))

    @property
    def size(self) -> int:
        return self.curves * math.prod(spline.size for spline in self.splines)

    @property
    def curve_names(self) -> tuple[str, ...]:
        if self.by is None:
            return (self._call,)
        return tuple(f"{self._call}:{self.by}[{level}]" for level in self.levels)

    @property
    def names(self) -> tuple[str, ...]:
        weights = range(1, self.size // self.curves + 1)
        return tuple(f"{curve}[{number}]" for curve in self.curve_names for number in weights)

    @property
    def scale_names(self) -> tuple[str, ...]:
        return tuple(f"sd({curve})" for curve in self.curve_names)

    def _codes(self, covariates: Covariates) -> np.ndarray:
        if self.by is None:
            return np.zeros(covariates.size, dtype=np.intp)
        return covariates.codes(self.by, self.levels)

    def design(self, covariates: Covariates) -> Design:
        design = None
        if self.by is not None:
            design = algebra.indicators(self._codes(covariates), self.curves)
        for spline in self.splines:
            x = covariates.numbers(spline.expression)
            positions = spline.axis.position(np.nan_to_num(x.distinct, nan=spline.axis.low))
            basis = replace(spline.at(positions), index=x.index)
            design = basis if design is None else algebra.crossed(design, basis, spline.size)
        assert design is not None
        return design

    def flags(self, covariates: Covariates) -> Iterator[Flag]:
        codes = self._codes(covariates)
        for spline, ranges in zip(self.splines, self.ranges, strict=True):
            if spline.axis.cyclic:
                continue
            x = covariates.numbers(spline.expression).values
            (lows, highs), (below, above) = np.array(ranges).T, spline.axis.margins()
            outside = (codes >= 0) & ((x < (lows - below)[codes]) | (x > (highs + above)[codes]))
            for code in np.unique(codes[outside]):
                text = outside_text(spline.expression, *ranges[code])
                if self.by is not None:
                    text += f", for {self.by} {self.levels[code]}"
                yield Flag(spline.expression.text, outside & (codes == code), text)

"""From what a formula asks for, and the fitted rows, to terms."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from ogive.errors import DataError, FormulaError, ModelError, listing
from ogive.formula import Expression, Formula, GroupSpec, Product, SmoothSpec, Variable
from ogive.formula.expressions import column_of
from ogive.terms import Grouped, Linear, Smooth, Term, algebra
from ogive.terms.covariates import Covariates
from ogive.terms.linear import Factor, Number
from ogive.terms.splines import Axis, Spline

LOCATION_K, OTHER_K = 24, 10
LOCATION_SURFACE_K, OTHER_SURFACE_K = 6, 4
MOST_COEFFICIENTS = 2_000  # all but the effects of the group with the most levels
MOST_EFFECTS = 20  # for each level of a random effect
_MOST_SPARSE_LEVELS = 50
_TAIL_ROWS = 4.5  # left out of an axis's core at each end, or a twentieth of the rows if fewer


def spelled_out(formula: Formula) -> list[Product | SmoothSpec | GroupSpec]:
    """The terms, with the curves that te() implies and the level intercepts that by= implies."""
    smooths = [term for term in formula.terms if isinstance(term, SmoothSpec)]
    stated = {(spec.expressions, spec.by) for spec in smooths}
    implied: dict[object, Product | SmoothSpec] = {}
    for spec in smooths:
        if spec.by is not None:
            implied[spec.by] = Product((Variable(column_of(spec.by), True),))
        for x in spec.expressions:
            if ((x,), spec.by) not in stated:
                implied[x, spec.by] = SmoothSpec((x,), by=spec.by)
    return [*formula.terms, *implied.values()]


def default_k(most: int, distinct: int, rows: float) -> int:
    """Too few to pass through every row, which would leave no spread to estimate."""
    return max(4, min(most, distinct + 1, round(rows) // 3))


@dataclass(frozen=True)
class TermBuilder:
    covariates: Covariates
    weights: np.ndarray
    by_columns: Collection[str]  # factors wherever they stand, even if coded as numbers
    axis_of: Callable[[Expression], Axis]  # for a smooth that states no power

    def terms(self, formula: Formula, is_location: bool) -> tuple[Term, ...]:
        specs = spelled_out(formula)
        linear = self._linear([spec for spec in specs if isinstance(spec, Product)])
        smooths = [self._smooth(s, is_location) for s in specs if isinstance(s, SmoothSpec)]
        groups = [self._grouped(spec) for spec in specs if isinstance(spec, GroupSpec)]
        if (smooths or not linear) and all(term.expressions for term in linear):
            raise FormulaError(
                f"{formula.text} needs an intercept, because smooths and random effects are "
                "centred on zero. Remove the 0 or the - 1."
            )
        return (*linear, *smooths, *groups)

    def is_factor(self, variable: Variable) -> bool:
        column = variable.expression.column
        if column is None:
            return False
        stated = variable.is_factor or column in self.by_columns
        return stated or not self.covariates.is_number(column)

    def _levels(self, column: str, reference: str | None = None) -> tuple[str, ...]:
        count = self.covariates.labels(column).n_unique()
        if count > min(MOST_COEFFICIENTS, max(_MOST_SPARSE_LEVELS, self.weights.sum() / 1.5)):
            raise ModelError(
                f"Column {column!r} has {count:,} different values in {self.covariates.size:,} "
                "rows, too many for a coefficient each. If it identifies people or places, leave "
                f"it out or write (1 | {column}); if it is a measurement, use it as a number."
            )
        levels = self.covariates.levels(column)
        if reference is None:
            return levels
        if reference not in levels:
            raise unknown_level(column, reference, levels)
        return (reference, *(level for level in levels if level != reference))

    def _range(self, expression: Expression) -> tuple[float, float]:
        low, high = map(float, self.covariates.numbers(expression).distinct[[0, -1]])
        size = max(abs(low), abs(high))
        if high - low <= 1e-12 * size:
            raise DataError(
                f"{expression.text} is {low:g} in every fitted row, so its effect cannot be "
                "estimated. Leave it out of the formula."
            )
        if not 1e-60 < size < 1e60:
            raise DataError(f"{expression.text} is of size {size:.3g}. Give it in other units.")
        return low, high

    def _linear(self, products: Sequence[Product]) -> list[Linear]:
        """A factor has a reference level where earlier terms already span the term without it."""
        references = {
            v.expression: v.reference for p in products for v in p.variables if v.reference
        }
        terms, spanned = [], list[frozenset[tuple[Expression, bool]]]()
        for product in sorted(products, key=lambda product: len(product.variables)):
            parts = list(
                dict.fromkeys((v.expression, self.is_factor(v)) for v in product.variables)
            )
            if frozenset(parts) in spanned:
                continue
            variables: list[Number | Factor] = []
            for x, is_factor in parts:
                if not is_factor:
                    variables.append(Number(x, *self._range(x)))
                    continue
                rest = frozenset(parts) - {(x, True)}
                contrasts = any(rest <= old and all(f for _, f in old - rest) for old in spanned)
                levels = self._levels(x.name, references.get(x))
                if len(levels) > contrasts:
                    variables.append(Factor(x.name, levels, contrasts))
            spanned.append(frozenset(parts))
            if len(variables) == len(parts):  # a lone level that is the reference adds nothing
                terms.append(Linear(tuple(variables)))
        return terms

    def _smooth(self, spec: SmoothSpec, is_location: bool) -> Smooth:
        most = LOCATION_K if is_location else OTHER_K
        if len(spec.expressions) == 2:
            most = LOCATION_SURFACE_K if is_location else OTHER_SURFACE_K
        levels = () if spec.by is None else self._levels(spec.by)
        rows = self.weights.sum() / max(len(levels), 1)
        splines, ranges = [], list[tuple[tuple[float, float], ...]]()
        for number, expression in enumerate(spec.expressions):
            x = self.covariates.numbers(expression)
            k = spec.k[number] if spec.k else default_k(most, x.distinct.size, rows)
            axis = structs.replace(self.axis(expression, spec), squeezed=not is_location)
            splines.append(Spline.placed(expression, axis, x.distinct, k))
            if spec.by is None:
                ranges.append((self._range(expression),))
                continue
            codes = self.covariates.codes(spec.by, levels)
            lows, highs = np.full(len(levels), np.inf), np.full(len(levels), -np.inf)
            np.minimum.at(lows, codes, x.values)
            np.maximum.at(highs, codes, x.values)
            ranges.append(tuple(zip(lows.tolist(), highs.tolist(), strict=True)))
        return Smooth(tuple(splines), tuple(ranges), spec.by, levels, spec.monotone)

    def plain_axis(self, expression: Expression) -> Axis:
        x = self.covariates.numbers(expression)
        totals = np.bincount(x.index, self.weights)
        tail = min(_TAIL_ROWS, (totals.sum() + 0.5) / 20)
        first, last = (np.searchsorted(np.cumsum(each), tail) for each in (totals, totals[::-1]))
        start, end = x.distinct[[first, -1 - last]].tolist()
        low, high = self._range(expression)
        return Axis(low, high, core=(start, end) if end - start > 1e-9 * (high - low) else None)

    def axis(self, x: Expression, spec: SmoothSpec) -> Axis:
        low, high = self._range(x)
        if spec.cyclic is not None:
            ends = spec.cyclic or (low, high)
            start, end = ends if len(ends) == 2 else (low, low + ends[0])
            if not start < end:
                raise ModelError(f"The period of {spec.text} is too short for values near {low:g}.")
            return Axis(start, end, cyclic=True)
        if spec.power is None:
            return self.axis_of(x)
        try:
            return Axis(low, high, spec.power, core=self.plain_axis(x).core)
        except ValueError:
            needed = "of 0 or more" if spec.power > 0 else "above 0"
            raise DataError(
                f"{spec.text} needs values {needed}, but the least is {low:g}. Leave out power= to "
                f"have one chosen, or add a constant, as in s({x.text} + {1 - math.floor(low)})."
            ) from None

    def _grouped(self, spec: GroupSpec) -> Grouped:
        varying = self._linear(spec.effects)
        if sum(term.size for term in varying) > MOST_EFFECTS:
            raise ModelError(
                f"{spec.text} has more than {MOST_EFFECTS} effects for each level. The groups come "
                "after the bar, and what varies between them before it."
            )
        has_intercept = not varying[0].variables
        centres = [
            algebra.column_sums(term.design(self.covariates), self.weights, 1)[0]
            if has_intercept and len(term.expressions) == len(term.variables) > 0
            else 0.0
            for term in varying
        ]
        means = tuple(float(total / self.weights.sum()) for total in centres)
        return Grouped(spec.group, self.covariates.levels(spec.group), tuple(varying), means)


def unknown_level(column: str, level: str, levels: Sequence[str]) -> DataError:
    return DataError(
        f"The formula names the level {level!r}, but column {column!r} has only "
        f"{listing(map(repr, levels), 20)} in the fitted rows. Write one of those."
    )

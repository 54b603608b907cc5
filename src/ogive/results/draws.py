"""The distribution that each posterior draw gives to each row of a table."""

import hashlib
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Self

import numpy as np
import polars as pl

from ogive.families.base import Family
from ogive.families.links import LINKS
from ogive.maths import ops as m
from ogive.maths.evaluate import Function
from ogive.maths.graph import Expr
from ogive.model.likelihood import EXPOSURE, TRIALS, Y, arguments, predictor_variables
from ogive.model.observations import sizes
from ogive.model.posterior import Posterior, constant_parameters
from ogive.model.structure import Placed, Unseen
from ogive.results.hoisting import Hoisted
from ogive.results.linear import distinct_rows, multiply
from ogive.results.notes import add_note
from ogive.results.ranks import available_draws, draws_for
from ogive.results.screening import Values, screened_median_and_ends
from ogive.tables import has_column
from ogive.terms import Grouped
from ogive.threads import in_parallel, one_blas_thread

BLOCK_VALUES = 2**18  # rows times draws at a time: two megabytes for each array


def thinned(draws: np.ndarray, count: int) -> np.ndarray:
    """(quantities, count): evenly spaced draws from (chains, n, quantities)."""
    chains, length, _ = draws.shape
    chain, step = np.divmod(np.arange(count) * (chains * length) // count, length)
    return np.ascontiguousarray(draws[chain, step].T)


def coefficient_draws(posterior: Posterior, count: int) -> np.ndarray:
    """(coefficients, count). An exact posterior gives its quantiles, free of Monte Carlo error."""
    if posterior.exact is None:
        return thinned(posterior.coefficients, count)
    link = LINKS[posterior.model.predictors[0].link]
    return link.apply(posterior.exact.ppf(np.arange(1, count + 1) / (count + 1)))[None]


class Predictions:
    """A table's rows under `size` evenly spaced draws, worked out a block of rows at a time.

    `sized=False` is for answers that depend on neither exposure nor trials.
    """

    def __init__(
        self,
        posterior: Posterior,
        frame: pl.DataFrame,
        *,
        draws: int | None = None,
        sized: bool = True,
    ) -> None:
        self.posterior, self.model = posterior, posterior.model
        self.size = min(draws, available_draws(posterior)) if draws else draws_for(posterior)
        self._rows = self.model.rows(frame)
        self._coefficients = coefficient_draws(posterior, self.size)
        self._new_groups = [(each, self._group_roots(each.placed)) for each in self._rows.unseen]
        self.usable, self.notes = self._rows.usable, self._rows.notes
        self.exposure, self.trials = sizes(
            self.model, frame if sized else pl.DataFrame(height=frame.height)
        )
        self._sizes: dict[Expr, np.ndarray] = {}
        for role, column, values in (
            (EXPOSURE, self.model.exposure, self.exposure),
            (TRIALS, self.model.trials, self.trials),
        ):
            if values is not None:
                self._sizes[role] = values
                self.usable = self.usable & ~np.isnan(values)
                self.notes = add_note(self.notes, np.isnan(values), f"{column} is missing")
            if sized and isinstance(column, str) and not has_column(frame, column):
                self.notes = add_note(self.notes, self.usable, f"no column {column}: taken as 1")

    @classmethod
    def for_interval(
        cls, posterior: Posterior, frame: pl.DataFrame, prob: float, *, sized: bool = True
    ) -> Self:
        return cls(posterior, frame, draws=draws_for(posterior, prob), sized=sized)

    def without_group(self, group: str) -> Self:
        """The same rows and draws, with the effects of this grouping column at zero."""
        removed = [p for p in self.model.placed() if getattr(p.term, "group", None) == group]
        result = copy(self)
        for bound_to_the_original in ("_arguments", "log_density"):
            vars(result).pop(bound_to_the_original, None)
        result._coefficients = self._coefficients.copy()
        for placed in removed:
            result._coefficients[placed.coefficients] = 0
        result._new_groups = [new for new in self._new_groups if new[0].placed not in removed]
        return result

    def _group_roots(self, placed: Placed) -> np.ndarray:
        """(draws, q, q): a square root of the covariance of one group's effects."""
        assert isinstance(placed.term, Grouped)
        scales = thinned(self.posterior.scales[..., placed.scales], self.size)
        covariance = placed.term.covariance(scales.T)
        # The symmetric root of the correlations exists even when they are singular.
        sd = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))[:, :, None] + m.TINY
        values, vectors = np.linalg.eigh(covariance / sd / sd.mT)
        return sd * (vectors * np.sqrt(np.maximum(values, 0))[:, None, :]) @ vectors.mT

    @cached_property
    def _normal_scores(self) -> np.ndarray:
        return LINKS["probit"].apply(np.arange(1, self.size + 1) / (self.size + 1))

    def _new_effects(self, unseen: Unseen, roots: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(columns, draws): effects of new groups, which depend on the label and the term alone."""
        width, placed = roots.shape[-1], unseen.placed
        groups, place = np.unique(columns // width, return_inverse=True)
        scores = np.tile(self._normal_scores, (groups.size, width, 1))
        for own, group in zip(scores, groups, strict=True):
            name = repr((placed.parameter, placed.term.label, unseen.labels[group]))
            seed = int.from_bytes(hashlib.sha256(name.encode()).digest())
            np.random.default_rng(seed).permuted(own, axis=1, out=own)
        return np.einsum("dij,gjd->gid", roots, scores)[place, columns % width]

    def predictor(
        self, parameter: str, rows: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """(rows, draws) on the link scale, with offsets but without exposure."""
        total = multiply(self._rows.designs[parameter], rows, self._coefficients.__getitem__, out)
        for unseen, roots in self._new_groups:
            if unseen.placed.parameter == parameter:
                total += multiply([unseen.design], rows, partial(self._new_effects, unseen, roots))
        offset = self._rows.offsets.get(parameter)
        if offset is not None and offset[rows].any():
            total += offset[rows, None]
        return total

    def predictors(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {p.parameter: self.predictor(p.parameter, rows) for p in self.model.predictors}

    def stacked(self, rows: np.ndarray) -> np.ndarray:
        """(parameters, rows, draws) on the link scale."""
        stack = np.empty((len(self.model.predictors), rows.size, self.size))
        for predictor, out in zip(self.model.predictors, stack, strict=True):
            self.predictor(predictor.parameter, rows, out)
        return stack

    def _guarded(self, outputs: Sequence[Expr]) -> Sequence[Expr]:
        """A draw whose link has taken a parameter out of its range gives NaN."""
        family, etas = self.model.distribution, predictor_variables(self.model).values()
        for parameter, predictor, eta in zip(
            family.parameters, self.model.predictors, etas, strict=True
        ):
            link, domain = LINKS[predictor.link], parameter.domain
            if link.reach[0] < domain.lower or link.reach[1] > domain.upper:
                inside = (link.inverse(eta) > domain.lower) * (link.inverse(eta) < domain.upper)
                outputs = [m.where(inside, output, np.nan) for output in outputs]
        return outputs

    def pointwise(self, outputs: Sequence[Expr], *extra: Expr) -> Callable[..., list[np.ndarray]]:
        """Like `function`, but of (rows, predictors, *extra) that broadcast, and not of draws."""
        inputs = [*predictor_variables(self.model).values(), *self._sizes, *extra]
        function = Function(inputs, self._guarded(outputs))
        return lambda rows, predictors, *values: function(
            *predictors, *(size[rows] for size in self._sizes.values()), *values
        )

    def function(self, outputs: Sequence[Expr], *extra: Expr) -> Callable[..., list[np.ndarray]]:
        """Expressions of the likelihood's variables, as a function of rows and `extra` values."""
        etas = {eta: name for name, eta in predictor_variables(self.model).items()}
        constants = constant_parameters(self.model)
        by_draw = {e: self._coefficients[constants[n]] for e, n in etas.items() if n in constants}
        function = Hoisted(self._guarded(outputs), by_draw, [*self._sizes, *extra])

        def at(rows: np.ndarray, *values: np.ndarray) -> list[np.ndarray]:
            by_row = [*(size[rows, None] for size in self._sizes.values()), *values]
            found = function(by_row, lambda eta: self.predictor(etas[eta], rows))
            shape = rows.size, self.size
            return [a if a.shape == shape else np.broadcast_to(a, shape).copy() for a in found]

        return at

    @cached_property
    def _arguments(self) -> Callable[..., list[np.ndarray]]:
        return self.function(arguments(self.model))

    def distribution(self, rows: np.ndarray) -> Family:
        """The family with (rows, draws) arguments, exposure and trials applied."""
        return self.model.distribution.unchecked(*self._arguments(rows))

    @cached_property
    def _arguments_at(self) -> Callable[..., list[np.ndarray]]:
        return self.pointwise(arguments(self.model))

    def distribution_at(self, rows: np.ndarray, predictors: np.ndarray) -> Family:
        return self.model.distribution.unchecked(*self._arguments_at(rows, predictors))

    def median_and_ends(
        self, values_at: Values, rows: np.ndarray, prob: float, curves: int = 1
    ) -> np.ndarray:
        """(rows, curves, 3), for a costly function of (curve, row, predictors)."""
        return screened_median_and_ends(
            lambda curve, row, at: values_at(curve, rows[row], at), self.stacked(rows), curves, prob
        )

    @cached_property
    def log_density(self) -> Callable[..., list[np.ndarray]]:
        """Of (rows, y): quicker than by way of `distribution`, since the links cancel."""
        density = self.model.distribution.guarded_log_density(Y, *arguments(self.model))
        return self.function([m.where(Y <= m.INF, density, Y)], Y)

    def idle(self, rows: np.ndarray) -> np.ndarray:
        """Which rows have no exposure. Their response is zero, and their `distribution` is void."""
        return (
            np.zeros(rows.shape, dtype=bool) if self.exposure is None else self.exposure[rows] == 0
        )

    def blocks(self, rows: np.ndarray | None = None, width: int = 1) -> list[np.ndarray]:
        """The usable rows, or `rows`, in pieces small enough to hold `width` values per draw."""
        rows = np.flatnonzero(self.usable) if rows is None else rows
        # Once glibc has freed an array this large, it keeps the blocks' memory for reuse rather
        # than fault it in afresh each time, which takes a quarter of the time of scoring.
        np.empty(12 * BLOCK_VALUES)
        step = max(1, BLOCK_VALUES // (self.size * width))
        return [rows[start : start + step] for start in range(0, rows.size, step)]

    def _design_keys(self) -> list[np.ndarray]:
        """Coarse keys first: neighbours then share columns, which keeps each block narrow."""
        designs = [design for each in self._rows.designs.values() for design in each]
        designs += [unseen.design for unseen in self._rows.unseen]
        return [design.index for design in sorted(designs, key=lambda each: len(each.values))]

    def in_order(self) -> np.ndarray:
        """Every row, in the order that is quickest to work through."""
        _, place = distinct_rows(self._design_keys(), np.arange(self.usable.size))
        return np.argsort(place, kind="stable")

    def each_row(
        self,
        work: Callable[[np.ndarray], np.ndarray],
        shape: tuple[int, ...],
        *,
        where: np.ndarray | bool = True,
        keys: Sequence[np.ndarray] = (),
    ) -> np.ndarray:
        """(all rows, *shape): `work(block)` for the usable rows `where`, and NaN for the others.

        Rows that agree in their covariates and in `keys` are worked out once.
        """
        rows = np.flatnonzero(self.usable & where)
        own = [*self._design_keys(), *self._rows.offsets.values(), *self._sizes.values()]
        distinct, place = distinct_rows([*own, *keys], rows)
        found = np.empty((distinct.size, *shape))

        def fill(block: np.ndarray) -> None:
            found[block] = work(distinct[block])

        with one_blas_thread:
            in_parallel(fill, self.blocks(np.arange(distinct.size), int(np.prod(shape[:-1]))))
        results = np.full((self.usable.size, *shape), np.nan)
        results[rows] = found[place]
        return results

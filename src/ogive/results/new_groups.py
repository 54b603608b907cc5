"""The posterior of new groups' effects, given their rows and draws of all other coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ogive.kernels.parts import Part
from ogive.maths.derivatives import gradient
from ogive.maths.evaluate import Function
from ogive.maths.graph import Expr
from ogive.results.conditional import approximate, draw
from ogive.results.draws import BLOCK_VALUES
from ogive.results.linear import multiply

_MOST_FREEDOM = 1e4
_KEPT_VALUES = 2**22  # rows times draws of a predictor that are worth keeping between steps

type Block = tuple[Part, np.ndarray, list[np.ndarray], list[np.ndarray]]


@dataclass(frozen=True)
class EffectPrior:
    """What the fitted groups predict of a new one's effects: `root` times a Student's t.

    A normal prior for each draw of the groups' sd would be too firm. The sd is uncertain, and a
    full refit lets an unusual group raise it, whereas a draw in which it is near zero would pin
    that group to the others whatever its controls showed.
    """

    root: np.ndarray
    freedom: float

    @classmethod
    def matching(cls, covariances: np.ndarray) -> EffectPrior:
        """The t with the covariance and kurtosis of the mixture of these normals."""
        mean = covariances.mean(axis=0)
        root = np.linalg.cholesky(mean)
        relative = np.diagonal(covariances, axis1=1, axis2=2) / np.diag(mean)
        freedom = 4 + 2 / max(relative.var(axis=0).max(), 1 / _MOST_FREEDOM)
        return cls(root * np.sqrt(1 - 2 / freedom), freedom)


@dataclass(frozen=True)
class NewEffects:
    """One new level's effects in one term."""

    group: str
    level: str
    columns: np.ndarray  # among the model's coefficients
    prior: EffectPrior
    on_location: bool


@cache
def _functions(density: Expr, etas: tuple[Expr, ...], data: tuple[Expr, ...]) -> list[Function]:
    return [Function([*etas, *data], outputs) for outputs in ([density], gradient(density, etas))]


class _Conditional:
    """The log posterior of the effects, in units of their priors' roots."""

    def __init__(
        self,
        effects: Sequence[NewEffects],
        parts: Sequence[tuple[Part, np.ndarray]],
        coefficients: np.ndarray,
    ) -> None:
        self._parts, self._coefficients = parts, coefficients
        self._widths = np.array([each.columns.size for each in effects])
        self._starts = np.cumsum(self._widths) - self._widths
        self._freedom = np.array([[each.prior.freedom] for each in effects])
        self.rows = sum(rows.size for _, rows in parts)
        self.to_coefficients = np.zeros((len(coefficients), self._widths.sum()))
        for each, start, width in zip(effects, self._starts, self._widths, strict=True):
            self.to_coefficients[each.columns, start : start + width] = each.prior.root
        self._width = max(coefficients.shape[1], 2 * self._widths.sum())

    def _make_blocks(self) -> Iterator[Block]:
        """Rows of a part, their predictors without the new effects, and those effects' designs."""
        step = max(1, BLOCK_VALUES // self._width)
        for part, chosen in self._parts:
            for rows in np.split(chosen, np.arange(step, chosen.size, step)):
                known, new = (
                    [multiply(each, rows, matrix.__getitem__) for each in part.predictors.values()]
                    for matrix in (self._coefficients, self.to_coefficients)
                )
                yield part, rows, known, new

    @cached_property
    def _kept_blocks(self) -> list[Block] | None:
        return list(self._make_blocks()) if self.rows * self._width <= _KEPT_VALUES else None

    def _evaluate(
        self, order: int, points: np.ndarray
    ) -> Iterator[tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]]:
        for part, rows, known, new in self._kept_blocks or self._make_blocks():
            function = _functions(part.log_density, tuple(part.predictors), tuple(part.data))[order]
            etas = (base + design @ points for base, design in zip(known, new, strict=True))
            data = (values[rows, None] for values in part.data.values())
            yield part.weights[rows], new, function(*etas, *data)

    def values(self, points: np.ndarray) -> np.ndarray:
        squares = np.add.reduceat(points**2, self._starts)
        powers = (self._freedom + self._widths[:, None]) / 2
        total = -(powers * np.log1p(squares / self._freedom)).sum(axis=0)
        for weights, _, (densities,) in self._evaluate(0, points):
            total += weights @ densities
        return np.where(np.isfinite(total), total, -np.inf)

    def slopes(self, points: np.ndarray) -> np.ndarray:
        squares = np.add.reduceat(points**2, self._starts)
        firmness = (self._freedom + self._widths[:, None]) / (self._freedom + squares)
        total = -points * np.repeat(firmness, self._widths, axis=0)
        for weights, designs, scores in self._evaluate(1, points):
            for design, score in zip(designs, scores, strict=True):
                total += (design.T * weights) @ score
        return np.where(np.isfinite(total), total, 0)


def draw_effects(
    effects: Sequence[NewEffects],
    parts: Sequence[tuple[Part, np.ndarray]],
    coefficients: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(the effects' columns, draws), from the chosen rows of each part.

    `coefficients` is (coefficients, draws), with zeros in those columns.
    """
    typical = _Conditional(effects, parts, coefficients.mean(axis=1, keepdims=True))
    each_draw = _Conditional(effects, parts, coefficients)
    first = np.concatenate([np.full(each.columns.size, each.on_location) for each in effects])
    # Few rows leave the posterior far from normal, and also make steps cheap.
    steps = int(np.clip(500 / typical.rows, 5, 100))
    with np.errstate(all="ignore"):
        centre, root = approximate(typical, first, typical.rows)
        points = draw(each_draw, centre.repeat(coefficients.shape[1], axis=1), root, steps, rng)
    return each_draw.to_coefficients[np.concatenate([each.columns for each in effects])] @ points

"""Default priors: each term's coefficients as a function of standard normal parameters."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.errors import ModelError
from ogive.families.base import Family
from ogive.families.links import LINKS
from ogive.families.parameters import Parameter
from ogive.families.sample import Sample
from ogive.inference.problem import BENDS, Bent
from ogive.maths import ops as m
from ogive.maths.design import Design
from ogive.model.structure import Predictor, offset_of
from ogive.terms import Linear, Smooth, algebra
from ogive.terms.covariates import Covariates
from ogive.terms.linear import Factor

SLOPE = 2.5  # a slope's prior sd, in typical effects per sd of its covariate
MONOTONE_SHARE = 1 / 8  # of the usual scale; at large scales a monotone curve is a staircase
ROWS_FOR_A_LEVEL, ROWS_FOR_A_CURVE = 5, 20
_RAREST_SD = 0.2  # a rare level's effect can be many sds of y, as it adds little to that sd


@dataclass(frozen=True)
class Sizes:
    """The sizes, on the link scale, that one parameter's default priors follow."""

    centre: float
    spread: float  # the intercept's prior sd
    effect: float
    scale: float  # the prior mean of the sd of a smooth or a random effect
    least_dummy_sd: float
    needs_rows: bool  # true of a spread or a skewness

    def caution(self, rows: np.ndarray, enough: int) -> np.ndarray:
        """What a prior's width is multiplied by, where so few rows bear on it.

        The location can pass through a few rows exactly, and a free spread would then fall to 0.
        """
        return np.clip(rows / enough, 1 / enough, 1) if self.needs_rows else np.ones_like(rows)


def sizes_of(
    family: type[Family],
    parameter: Parameter,
    predictor: Predictor,
    sample: Sample,
    covariates: Covariates,
    weights: np.ndarray,
) -> Sizes:
    link, unit = LINKS[predictor.link], sample.unit(parameter)
    value = family.start(sample)[parameter.name] if parameter.typical is None else parameter.typical
    if link.reach[0] > parameter.domain.lower:
        value = max(value, parameter.effect * unit / 4)
    unit *= abs(float(link.slope(value) / parameter.domain.link.slope(value)))
    offset = offset_of(predictor, covariates)
    shift = float(np.average(offset, weights=weights))
    if link.name == "log" and predictor.offsets:
        top = offset.max()
        shift = top + math.log(np.average(np.exp(offset - top), weights=weights))
    is_location, effect = parameter.role == "location", parameter.effect * unit
    return Sizes(
        centre=float(link.apply(value)) - shift,
        spread=parameter.spread * unit,
        effect=effect,
        scale=effect * (2 if is_location else 1),
        least_dummy_sd=_RAREST_SD if is_location and not family.support.discrete else 1.0,
        needs_rows=parameter.role in ("scale", "skewness"),
    )


@dataclass(frozen=True)
class LinearPrior:
    """Coefficients are `centring @ own`, where each of `own` is independently normal."""

    means: np.ndarray
    sds: np.ndarray
    centring: np.ndarray


def linear_prior(
    terms: Sequence[Linear],
    sizes: Sizes,
    covariates: Covariates,
    weights: np.ndarray,
    uncentred: Collection[int],
) -> LinearPrior:
    """Each column is measured from what simpler terms of the same variables explain of it.

    So the prior on age:sex or I(age^2) does not depend on the origin of age. The coefficients at
    `uncentred` have priors of the user's, and absorb nothing.
    """
    shares = weights / weights.sum()
    edges = np.cumsum([0, *(term.size for term in terms)])
    spans = [np.arange(edges[n], edges[n + 1]) for n in range(len(terms))]
    designs = [covariates.design(term) for term in terms]
    means, sds, centring = np.zeros(edges[-1]), np.ones(edges[-1]), np.eye(edges[-1])
    gram = np.zeros_like(centring)
    base = next((n for n, term in enumerate(terms) if not term.expressions), None)

    def products(first: int, second: int) -> np.ndarray:
        cell = np.ix_(spans[first], spans[second])
        if not gram[cell].any():
            gram[cell] = _products(designs[first], designs[second], shares, gram[cell].shape)
            gram[np.ix_(spans[second], spans[first])] = gram[cell].T
        return gram[cell]

    for n, term in enumerate(terms):
        own, squares = spans[n], np.diag(products(n, n))
        if n == base:
            means[own], sds[own] = sizes.centre, sizes.spread
            continue
        simpler = [s for s in range(n) if term.expressions and _is_simpler(terms[s], term)]
        simpler = list(dict.fromkeys(([] if base is None else [base]) + simpler))
        unexplained = squares
        if simpler:
            others = np.concatenate([spans[s] for s in simpler])
            among = np.block([[products(s, t) for t in simpler] for s in simpler])
            across = np.vstack([products(s, n) for s in simpler])
            slopes = _solve(among, across)
            centring[np.ix_(others, own)] = -slopes
            unexplained = squares - (slopes * across).sum(axis=0)
        if not term.expressions:
            sds[own] = (
                SLOPE * sizes.effect / np.sqrt(np.maximum(unexplained, sizes.least_dummy_sd**2))
            )
            rows, common = squares * weights.sum(), squares.argmax()
            reference_rows = weights.sum() - rows.sum()
            is_free = (
                not terms[0].variables
                and len(term.variables) == 1
                and set(own).isdisjoint(uncentred)
            )
            if (
                sizes.needs_rows
                and is_free
                and reference_rows < min(ROWS_FOR_A_LEVEL, rows[common])
            ):
                # Every contrast holds the rare reference, so measure from the commonest level.
                centring[:, own[common]] = -centring[:, own].sum(axis=1)
                rows[common] = reference_rows
            sds[own] *= sizes.caution(rows, ROWS_FOR_A_LEVEL)
            continue
        is_new = unexplained > 2e-15 * math.sqrt(len(designs[n].values)) * squares
        if len(term.expressions) == len(term.variables) and not is_new.all():
            raise ModelError(
                f"{term.label} repeats what the terms before it say, to within rounding. Leave it "
                "out, or centre a variable that lies far from zero, as in I((year - 2000)^3)."
            )
        # A level whose x never varies, or which has no rows, keeps a prior in x's own units.
        unexplained = np.where(is_new, unexplained, squares)
        present = np.where(squares > 0, _cell_shares(term, covariates, shares), 1)
        sd = np.sqrt(np.where(squares > 0, unexplained / present, max(squares.max(), 1)))
        sds[own] = (SLOPE * sizes.effect + abs(sizes.centre) * (base is None)) / sd
        if base is None and n == 0:
            totals = algebra.column_sums(designs[n], shares, term.size)
            means[own] = sizes.centre * totals / np.where(squares > 0, squares, 1)
    centring[list(uncentred)] = np.eye(edges[-1])[list(uncentred)]
    return LinearPrior(means, sds, centring)


def _is_simpler(earlier: Linear, term: Linear) -> bool:
    return set(earlier.columns) <= set(term.columns)


def _products(
    first: Design, second: Design, shares: np.ndarray, shape: Sequence[int]
) -> np.ndarray:
    both = algebra.crossed(first, second, shape[1])
    return algebra.column_sums(both, shares, math.prod(shape)).reshape(shape)


def _solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Least squares that columns of very different sizes, or repeated ones, do not upset."""
    norms = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))[:, None]
    return np.linalg.lstsq(gram / norms / norms.T, right / norms, rcond=1e-14)[0] / norms


def _cell_shares(term: Linear, covariates: Covariates, shares: np.ndarray) -> np.ndarray:
    cells = Linear(tuple(v for v in term.variables if isinstance(v, Factor)))
    return algebra.column_sums(cells.design(covariates), shares, term.size)


@dataclass(frozen=True)
class CurvePrior:
    """One curve's weights: `linear @ theta`, or else bent. The first `fixed` have no scale."""

    linear: np.ndarray
    fixed: int
    bent: Bent | None = None


def curve_prior(term: Smooth, totals: np.ndarray, effect: float, reference: float) -> CurvePrior:
    """At a scale of `reference`, with a mean of zero over the rows whose basis sums to `totals`."""
    mean = totals / max(totals.sum(), np.finfo(float).tiny)
    trend, wiggles = _shapes(term, mean)
    linear = np.hstack([trend * SLOPE * effect, wiggles * reference])
    if term.monotone is None:
        return CurvePrior(linear - mean @ linear, trend.shape[1])
    # The free curve's slopes pass through a softplus, and are summed again.
    steps = np.diff(trend[:, 0]) * effect * (1 if term.monotone == "increasing" else -1)
    sums = np.tri(len(mean), len(steps), -1) * steps
    kinds = np.full(len(steps), BENDS.index(m.softplus))
    slopes = np.diff(linear, axis=0) / steps[:, None]
    bent = Bent(sums - mean @ sums, kinds, np.zeros(len(steps)), slopes)
    return CurvePrior(np.zeros_like(linear), 1, bent)


def _shapes(term: Smooth, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The trend and the wiggles. A surface's are products of its variables' centred shapes."""
    shapes = [spline.shapes() for spline in term.splines]
    if len(shapes) == 1:
        return shapes[0].trend, shapes[0].wiggles
    table = mean.reshape(term.splines[0].size, -1)
    (line_x, bends_x), (line_z, bends_z) = (
        (shape.trend - margin @ shape.trend, shape.wiggles - margin @ shape.wiggles)
        for shape, margin in zip(shapes, (table.sum(axis=1), table.sum(axis=0)), strict=True)
    )
    pairs = [np.kron(line_x, bends_z), np.kron(bends_x, line_z), np.kron(bends_x, bends_z)]
    return np.kron(line_x, line_z), np.hstack(pairs) / math.sqrt(sum(p.size > 0 for p in pairs))

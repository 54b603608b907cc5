"""Counts against replicates from the posterior predictive: their histogram, spread and totals."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl
from scipy import special

from ogive.checks.cases import Cases
from ogive.checks.cells import Cells
from ogive.checks.significance import BAND, is_large, is_sure, threshold
from ogive.results.draws import Predictions
from ogive.threads import in_parallel, one_blas_thread

_MOST_BARS = 30
_TOLERANCE = 0.1  # of a ratio of observed to expected
_LEAST_EVENTS = 5  # below this a total is too far from normal to test
_TOTAL_DRAWS = 24  # means that are kept for each case


def replicates_wanted(rows: int) -> int:
    return int(np.clip(4_000_000 // max(rows, 1), 24, 300))


@dataclass(frozen=True)
class Replicates:
    """Weighted sums over the cases, with draws along the last axis, and moments of each case."""

    edges: np.ndarray  # the least count in each bar; the first bar is zero alone
    bars: np.ndarray  # (bars, draws)
    squares: np.ndarray  # (3, draws): observed, replicated and expected squared residuals
    squared_means: float  # on the same footing
    by_draw: np.ndarray  # (cases, a few draws) of the mean
    mean: np.ndarray
    variance: np.ndarray
    zero: np.ndarray  # the share of a case's replicates that are zero


def replicate(predictions: Predictions, cases: Cases, rng: np.random.Generator) -> Replicates:
    edges, size, draws = _edges(cases), cases.rows.size, predictions.size
    each_case = np.empty((3, size))
    kept = np.linspace(0, draws - 1, min(draws, _TOTAL_DRAWS)).astype(int)
    by_draw = np.empty((size, kept.size), dtype=np.float32)
    blocks = predictions.blocks(np.arange(size))

    def run(task: tuple[np.ndarray, np.random.Generator]) -> tuple[np.ndarray, np.ndarray]:
        block, own = task
        distribution = predictions.distribution(cases.rows[block])
        copies = np.nan_to_num(distribution.rvs(seed=own))
        mean, variance = np.nan_to_num(distribution.moments(*distribution.arguments))
        weights = cases.weights[block]
        slots = (np.searchsorted(edges, copies, side="right") - 1) * draws + np.arange(draws)
        bars = np.bincount(slots.ravel(), np.repeat(weights, draws), edges.size * draws)
        # Pearson's divisor, the variance alone, lets one claim on a tiny exposure decide the sum.
        damping = 1 / (1 + variance)
        squares = (_squares(y, mean, variance) for y in (cases.y[block, None], copies))
        terms = (*squares, variance, mean**2)
        each_case[:, block] = [each.mean(axis=1) for each in (mean, variance, copies == 0)]
        by_draw[block] = mean[:, kept]
        return bars.reshape(-1, draws), np.array([weights @ (t * damping) for t in terms])

    with one_blas_thread:
        found = in_parallel(run, zip(blocks, rng.spawn(len(blocks)), strict=True))
    bars, squares = (reduce(np.add, each) for each in zip(*found, strict=True))
    return Replicates(edges, bars, squares[:3], squares[3].mean(), by_draw, *each_case)


def _squares(y: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Squared residuals, less the part that follows the residuals themselves.

    That part averages zero, but among rare events its noise would drown any overdispersion.
    """
    slope = np.minimum(2 * variance / np.maximum(mean, 1e-300) - 1, 1)
    return (y - mean) * (y - mean - slope)


def _edges(cases: Cases) -> np.ndarray:
    low, high = np.quantile(cases.y, [0.001, 0.999], weights=cases.weights, method="inverted_cdf")
    if cases.y.max() < _MOST_BARS:
        return np.arange(max(cases.y.max(), 1) + 2)
    step = np.ceil((high - low + 1) / _MOST_BARS)
    return np.unique(np.r_[0, 1, np.arange(low, high + step + 1, step)])


def rootogram(cases: Cases, replicates: Replicates) -> pl.DataFrame:
    """How often each count is seen and expected, with the range of 95% of the replicates."""
    low = replicates.edges.astype(np.int64)
    high = [*(low[1:] - 1).tolist(), None]
    lower, upper = np.quantile(replicates.bars, [0.025, 0.975], axis=1, method="weibull")
    bar = np.searchsorted(low, cases.y, side="right") - 1
    return pl.DataFrame(
        {
            "label": [
                f"{a}+" if b is None else str(a) if a == b else f"{a}-{b}"
                for a, b in zip(low.tolist(), high, strict=True)
            ],
            "low": low,
            "high": high,
            "observed": np.bincount(bar, cases.weights, low.size),
            "expected": replicates.bars.mean(axis=1),
            "lower": lower,
            "upper": upper,
        }
    )


def statistics(everyone: Cells, replicates: Replicates) -> pl.DataFrame:
    """Dispersion, as a ratio to the model's variance, and the number of zeros."""
    cases, (seen, copied, expected) = everyone.cases, replicates.squares
    expected = np.maximum(expected, 1e-300)
    variance = replicates.variance
    squares = (_squares(cases.y, replicates.mean, variance) - variance) / (1 + variance)
    # With rare events, a little more variance means that rates differ a lot between people.
    rarity = min(1, replicates.squared_means / expected.mean())
    tolerance = max(_TOLERANCE * rarity, 2 * _LEAST_EVENTS / expected.mean())
    observed = max(np.mean(seen / expected), 0)
    # The observed value moves with the draw too, so each replicate is set against its own.
    copies = observed + (copied - seen) / expected
    dispersion = _against(everyone, observed, copies, squares, tolerance)
    is_zero, zeros = cases.y == 0, replicates.bars[0]
    fewer = min(zeros.mean(), cases.weights.sum() - zeros.mean())
    tolerance = max(_TOLERANCE / 2 * fewer, 0.002 * cases.weights.sum())
    excess = _against(
        everyone, cases.weights @ is_zero, zeros, is_zero - replicates.zero, tolerance
    )
    return pl.DataFrame(
        [("dispersion", *dispersion), ("zeros", *excess)],
        schema=["statistic", "observed", "expected", "lower", "upper", "flagged"],
        orient="row",
    )


def _against(
    everyone: Cells, observed: float, copies: np.ndarray, terms: np.ndarray, tolerance: float
) -> tuple[float, float, float, float, bool]:
    """`terms` are each case's part in the statistic, from which its design effect follows."""
    expected, widening = float(copies.mean()), np.sqrt(everyone.design_effects(terms)[0])
    copies = np.maximum(expected + (copies - expected) * widening, 0)
    lower, upper = np.quantile(copies, [0.025, 0.975], method="weibull")
    # Square roots are nearer to normal. A sum of a few rare events still is not, hence the ends.
    roots = np.sqrt(copies)
    spread = max(roots.std(ddof=1) * np.sqrt(1 + 1 / roots.size), 1e-150)
    tail = special.stdtr(roots.size - 1, -abs(np.sqrt(observed) - roots.mean()) / spread)
    z = everyone.cases.as_normal(-special.ndtri(max(tail, 1e-300)))
    is_outside = not copies.min() <= observed <= copies.max()
    flagged = is_outside and z > threshold(2) and abs(observed - expected) > tolerance
    return float(observed), expected, float(lower), float(upper), bool(flagged)


def totals(cells: Cells, replicates: Replicates) -> pl.DataFrame:
    """Observed and expected totals by cell, with the range of 95% of a correct model's ratios."""
    cases, mean = cells.cases, replicates.mean
    observed, expected = (cells.totals(cases.weights * each) for each in (cases.y, mean))
    variance = cells.totals(cases.squared_weights * replicates.variance)
    variance *= cells.design_effects(cases.y - mean)
    by_draw = [cells.totals(cases.weights * column) for column in replicates.by_draw.T]
    variance += np.var(by_draw, axis=0, ddof=1)
    with np.errstate(all="ignore"):
        ratio, error = observed / expected, np.sqrt(variance) / expected
        # On the square-root scale, a total's variance hardly depends on its mean.
        z = np.where(error**-2 >= _LEAST_EVENTS, 2 * (np.sqrt(ratio) - 1) / error, np.nan)
        z = np.sign(z) * np.maximum(np.abs(z) - error, 0)  # for a total that moves in whole steps
    flagged = is_sure(cases.as_normal(z)[:, None]) & is_large((ratio - 1)[:, None], _TOLERANCE)
    return cells.table.with_columns(
        observed=observed,
        expected=expected,
        ratio=ratio,
        lower=np.maximum(1 - BAND * error / 2, 0) ** 2,
        upper=(1 + BAND * error / 2) ** 2,
        flagged=flagged.ravel(),
    ).fill_nan(None)

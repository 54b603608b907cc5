"""Quantile residuals (Dunn and Smyth, 1996), which are standard normal under a correct model.

A count, a zero with a mass of its own, a censored value and a rounded value each stand for an
interval, and get a seeded random point within it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.checks.cases import Cases
from ogive.families.base import Family
from ogive.families.parameters import Support
from ogive.results.draws import Predictions
from ogive.results.scores import log_mean_exp
from ogive.threads import in_parallel, one_blas_thread

_FARTHEST = 1e6  # stands for a value that the model calls impossible
_LEAST_TIED = 0.5  # the share of cases that must repeat a value for the data to count as rounded


@dataclass(frozen=True)
class Residuals:
    """`z` is (cases, columns), and its columns are pooled.

    On fitted rows it has a column per posterior draw. Residuals from one draw are exactly
    standard normal however much the model has adapted to the rows (Johnson, 2007), while those
    from the mean curve are shrunken. On held-out rows its one column comes from the posterior
    predictive distribution, and `by_draw` shows how the posterior moves many rows together.
    """

    z: np.ndarray
    by_draw: np.ndarray | None
    mildest: np.ndarray  # the z nearest to 0 that each case's interval allows


def draws_wanted(rows: int, held_out: bool) -> int:
    least, most, values = (12, 200, 2_000_000) if held_out else (2, 24, 200_000)
    return int(np.clip(values // max(rows, 1), least, most))


def quantile_residuals(
    predictions: Predictions, cases: Cases, rng: np.random.Generator, *, held_out: bool = False
) -> Residuals:
    low, high = _intervals(cases, predictions.model.distribution.support)
    size = cases.rows.size
    uniform = rng.uniform(1e-12, 1, (size, 1 if held_out else predictions.size))
    by_draw = np.empty((size, predictions.size), dtype=np.float32)
    predictive, mildest = np.empty((size, 1)), np.empty(size)

    def fill(block: np.ndarray) -> None:
        distribution = predictions.distribution(cases.rows[block])
        ends = _tails_at_ends(distribution, low[block], high[block])
        tails = _between(ends, uniform[block]) if (low[block] < high[block]).any() else ends[1]
        by_draw[block] = np.nan_to_num(_normal_score(tails))
        first, last = _normal_score(np.moveaxis(_mean_over_draws(ends), 1, 0))
        mildest[block] = np.clip(0, first, last)
        if held_out:
            predictive[block, 0] = _normal_score(_mean_over_draws(tails))

    with one_blas_thread:
        in_parallel(fill, predictions.blocks(np.arange(size)))
    if held_out:
        return Residuals(predictive, by_draw, mildest)
    return Residuals(by_draw.astype(float), None, mildest)


def _intervals(cases: Cases, support: Support) -> tuple[np.ndarray, np.ndarray]:
    """Each value lies above the first and at or below the second, unless the two are equal."""
    y, side = cases.y, cases.side
    if support.discrete:
        return y - 1, y
    is_mass = (y == 0) & support.has_zero
    half = np.zeros(y.size)
    exact = (side == 0) & ~is_mass
    half[exact] = _rounding_steps(y[exact], cases.counts[exact]) / 2
    low = np.maximum(y - half, support.domain.lower)
    return np.where((side < 0) | is_mass, -np.inf, low), np.where(side > 0, np.inf, y + half)


def _rounding_steps(y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The gap to the nearest other value if most values are tied, and otherwise zero."""
    values, place = np.unique(y, return_inverse=True)
    if (
        values.size < 3
        or counts[np.bincount(place, counts)[place] > 1].sum() < _LEAST_TIED * counts.sum()
    ):
        return np.zeros(y.size)
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    steps = np.minimum(gaps[:-1], gaps[1:])[place]
    # In the tails a gap shows that values are sparse, and not that they are coarse.
    return np.minimum(steps, np.quantile(steps, 0.75, weights=counts, method="inverted_cdf"))


def _tails_at_ends(distribution: Family, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(low or high end, lower or upper tail, cases, draws), as log probabilities."""
    at_high = np.array(distribution.log_tails_at(high[:, None]))
    ends = np.stack([at_high, at_high])
    if (wide := np.flatnonzero(low < high)).size:
        part = distribution.unchecked(*(each[wide] for each in distribution.arguments))
        ends[0][:, wide] = part.log_tails_at(low[wide, None])
    return ends


def _between(ends: np.ndarray, share: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.logaddexp(ends[0] + np.log1p(-share), ends[1] + np.log(share))


def _mean_over_draws(log_values: np.ndarray) -> np.ndarray:
    """With no valid draw, a value is impossible."""
    return np.fmax(log_mean_exp(log_values), -np.inf)


def _normal_score(tails: np.ndarray) -> np.ndarray:
    lower, upper = tails
    size = np.maximum(special.ndtri_exp(np.minimum(lower, upper)), -_FARTHEST)
    return np.where(lower < upper, size, -size)

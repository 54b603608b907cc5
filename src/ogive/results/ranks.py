"""Medians and equal-tailed intervals as order statistics, which commute with monotone maps."""

import numpy as np

from ogive.errors import ModelError
from ogive.model.posterior import Posterior
from ogive.priors.base import tail_probabilities

# Odd, so that the median is a draw. The k-th of n draws has, on average, k / (n + 1) of the
# posterior below it, so with n + 1 a multiple of 200 the ends of any whole percentage are too.
_USUAL_DRAWS = 599
# From this many fitted rows the posterior is so narrow that fewer draws give a smaller error.
_MANY_ROWS, _FEWER_DRAWS = 50_000, 399
_MOST_USUAL_PROB = 0.99


def available_draws(posterior: Posterior) -> int:
    return posterior.coefficients.shape[0] * posterior.coefficients.shape[1]


def draws_for(posterior: Posterior, prob: float = 0.9) -> int:
    """The odd number of draws from which to take an interval: all of them for an extreme one."""
    tail, available = tail_probabilities(prob)[0], available_draws(posterior)
    usual = _USUAL_DRAWS if posterior.record.rows < _MANY_ROWS else _FEWER_DRAWS
    wanted = usual if prob <= _MOST_USUAL_PROB else available
    count = (min(wanted, available) - 1) // 2 * 2 + 1
    if tail * (count + 1) < 0.5:
        raise ModelError(
            f"The fit's {available:,} draws are too few for an interval with prob={prob}. "
            "Lower prob, or fit again with more draws=."
        )
    return count


def wanted_ranks(draws: np.ndarray, prob: float) -> np.ndarray:
    """(..., 3): where the median, lower and upper end lie among this many sorted draws."""
    outer = np.maximum(np.rint(tail_probabilities(prob)[0] * (draws + 1)).astype(int), 1)
    return np.stack([draws // 2, outer - 1, draws - outer], axis=-1)


def median_and_ends(values: np.ndarray, prob: float) -> np.ndarray:
    """(..., 3): the median, lower and upper end of the last axis, which is sorted in place.

    NaN marks a draw that gives no valid distribution. Such draws are left out, and where they
    are the majority the answer is NaN.
    """
    values.sort(axis=-1)
    size = values.shape[-1]
    valid = np.full(values.shape[:-1], size)
    spoilt = np.isnan(values[..., -1])
    valid[spoilt] -= np.isnan(values[spoilt]).sum(axis=-1)
    ranks = wanted_ranks(valid, prob)
    ranks[2 * valid <= size] = -1
    return np.take_along_axis(values, ranks, axis=-1)


def estimate_columns(found: np.ndarray) -> dict[str, np.ndarray]:
    """The result of `median_and_ends` as a table's columns."""
    return dict(zip(("estimate", "lower", "upper"), found.reshape(-1, 3).T, strict=True))

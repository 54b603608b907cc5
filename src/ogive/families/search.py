"""Quantiles of count families: Newton's method inside a bracket, then bisection."""

from functools import cache
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.evaluate import Function
from ogive.maths.graph import variable

if TYPE_CHECKING:
    from ogive.families.base import Family

_ROUNDING = 1e-10  # relative error allowed in a tail, so that ppf(cdf(k)) is k
_NEWTON_STEPS = 8


@cache
def _first_guess() -> Function:
    """Wilson and Hilferty's quantile of the gamma with the same mean and variance."""
    inputs = lower, upper, mean, variance = [variable(n) for n in ("l", "u", "mean", "variance")]
    spread = m.sqrt(variance) / (3 * mean)
    root = 1 - spread * spread + spread * special.normal_quantile(lower, upper)
    guess = m.floor(mean * root * root * root + 0.5)
    return Function(inputs, [m.where(guess > 0, m.minimum(guess, 1e15), 0)])


@cache
def _step(family: type[Family]) -> Function:
    """From a guess and the bracket: the next guess, and the bracket that this one leaves."""
    names = ("newton", "guess", "low", "high", "log_lower", "log_upper", *family.argument_names())
    inputs = [variable(name) for name in names]
    newton, guess, low, high, lower, upper, *arguments = inputs
    y = m.minimum(guess, high - 1)
    below, above = family.guarded_log_tails(y, *arguments)
    is_lower = lower < upper
    shortfall = m.where(is_lower, lower - below, above - upper) - _ROUNDING
    low, high = m.where(shortfall > 0, y, low), m.where(shortfall > 0, high, y)

    # How far the log of the tail moves between y - 1 and y.
    share = m.exp(family.log_density(y, *arguments) - m.where(is_lower, below, above))
    slope = m.where(is_lower, -m.log1p(-m.minimum(share, 0.99)), m.log1p(share))
    aimed = m.minimum(-m.floor(-y - shortfall / slope), 4 * y + 16)
    aimed = m.maximum(m.minimum(aimed, high - 1), low + 1)
    halved = m.where(high < m.INF, m.floor(0.5 * (low + high)), 2 * low + 3)
    return Function(inputs, [m.where(newton * (aimed < m.INF), aimed, halved), low, high])


def search_quantile(family: Family, log_lower: np.ndarray, log_upper: np.ndarray) -> np.ndarray:
    (first,) = _first_guess()(log_lower, log_upper, family.mean(), family.var())
    guess, *fixed = (
        a.ravel() for a in np.broadcast_arrays(first, log_lower, log_upper, *family.arguments)
    )
    lower, upper, *arguments = fixed
    result = np.where(np.isneginf(lower), 0, arguments[-1] if family.has_trials else np.inf)
    result[np.isnan(lower + upper + sum(arguments))] = np.nan
    # The answer lies above `low` and at or below `high`.
    rows, low, high = np.arange(result.size), np.full(result.size, -1.0), result
    going = np.flatnonzero((high > 0) & ~np.isneginf(upper))
    kind: type = type(family)
    step = _step(kind)
    for steps in count():
        if going.size < rows.size:
            rows, guess, low, high, *fixed = (a[going] for a in (rows, guess, low, high, *fixed))
        if rows.size == 0:
            break
        guess, low, high = step(steps < _NEWTON_STEPS, guess, low, high, *fixed)
        result[rows] = high
        # Past 2^53 Newton's step of one may not move, so the bracket says when to stop.
        middle = np.floor(np.minimum(0.5 * (low + high), 1e300))
        going = np.flatnonzero((middle > low) & (middle < high))
    return result.reshape(first.shape)

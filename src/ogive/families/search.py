"""Quantiles of count families, by bracketing and bisection."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ogive.families.base import Family

_ROUNDING = 1e-10  # relative error allowed in a tail, so that ppf(cdf(k)) is k


def search_quantile(family: "Family", log_lower: np.ndarray, log_upper: np.ndarray) -> np.ndarray:
    broadcast = np.broadcast_arrays(log_lower, log_upper, *family.arguments)
    lower, upper, *arguments = (array.ravel() for array in broadcast)
    most = arguments[-1] if family.has_trials else np.full(lower.size, np.inf)
    # The answer lies above `low` and at or below `high`.
    low, high = np.full(lower.size, -1.0), np.where(np.isneginf(lower), 0, most)
    high[np.isnan(lower + upper + sum(arguments))] = np.nan
    guess = np.floor(np.fmin(family.unchecked(*arguments).mean(), 1e15))
    active = np.flatnonzero((high > 0) & ~np.isneginf(upper))
    while active.size:
        trial = np.minimum(guess[active], high[active] - 1)
        below, above = family.unchecked(*(a[active] for a in arguments)).log_tails_at(trial)
        reached = np.where(
            lower[active] < upper[active],
            below >= lower[active] - _ROUNDING,
            above <= upper[active] + _ROUNDING,
        )
        high[active[reached]], low[active[~reached]] = trial[reached], trial[~reached]
        floor, ceiling = low[active], high[active]
        guess[active] = np.minimum(np.floor((floor + ceiling) / 2), 2 * floor + 3)
        guess[active] = np.where(floor < 0, np.floor((ceiling - 1) / 2), guess[active])
        active = active[(guess[active] > floor) & (guess[active] < ceiling) & (floor < 1e300)]
    return high.reshape(broadcast[0].shape)

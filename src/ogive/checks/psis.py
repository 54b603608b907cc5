"""Pareto-smoothed importance sampling, for many rows at once.

From Vehtari, Simpson, Gelman, Yao and Gabry (2024), with the estimate of Zhang and Stephens (2009).
"""

import math

import numpy as np

_SHORTEST_TAIL = 5
_LEAST_EXCESS = 1e-12  # relative to the largest ratio


def reliable_k(draws: int) -> float:
    """The largest Pareto k at which this many draws give a reliable estimate."""
    return min(0.7, 1 - 1 / math.log10(max(draws, 11)))


def leave_one_out(log_likelihood: np.ndarray, gentle: float = 1) -> tuple[np.ndarray, ...]:
    """For each row of (rows, draws): its log density left out, the same left in, and Pareto k.

    A row whose largest ratio is at most `gentle` times its mean ratio has no tail to smooth,
    and gets a k of minus infinity.
    """
    draws = log_likelihood.shape[1]
    lowest, highest = log_likelihood.min(axis=1), log_likelihood.max(axis=1)
    with np.errstate(all="ignore"):
        log_ratios = lowest[:, None] - log_likelihood
        total = np.exp(log_ratios).sum(axis=1)
        left_in = highest + np.log(np.exp(log_likelihood - highest[:, None]).mean(axis=1))
        left_out = lowest + np.log(draws / total)
        k = np.full(total.size, -np.inf)
        length = math.floor(min(draws / 5, 3 * math.sqrt(draws)))
        rough = np.flatnonzero(draws > gentle * total)
        if rough.size and length >= _SHORTEST_TAIL:
            top = np.partition(log_ratios[rough], draws - length - 1, axis=1)[:, -length - 1 :]
            top.sort(axis=1)
            raw = np.exp(top)
            smoothed, k[rough] = _smooth(raw[:, 1:], raw[:, :1])
            # A raw ratio times its likelihood is the same for every draw.
            gain = np.logaddexp.reduce(np.log(smoothed) - top[:, 1:], axis=1)
            body = np.maximum(total[rough] - raw[:, 1:].sum(axis=1), 0)
            above = np.logaddexp(math.log(draws - length), gain)
            left_out[rough] = lowest[rough] + above - np.log(body + smoothed.sum(axis=1))
        elif rough.size:
            k[rough] = np.inf
    impossible = np.isneginf(lowest)
    left_out[impossible], k[impossible] = -np.inf, np.inf
    return left_out, np.where(np.isneginf(highest), -np.inf, left_in), k


def _smooth(tail: np.ndarray, cutoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted tails replaced by the quantiles of their generalised Pareto fits, and each k."""
    length = tail.shape[1]
    k, scale = _fit_pareto(np.maximum(tail - cutoff, _LEAST_EXCESS))
    k = (length * k + 10 * 0.5) / (length + 10)  # a weak prior steadies short tails
    log_beyond = np.log1p(-(np.arange(length) + 0.5) / length)
    quantiles = (scale / k)[:, None] * np.expm1(-k[:, None] * log_beyond)
    is_flat = tail[:, -1] - cutoff[:, 0] <= _LEAST_EXCESS
    smoothed = np.where(is_flat[:, None], tail, np.minimum(cutoff + quantiles, 1))
    return smoothed, np.where(is_flat, -np.inf, k)


def _fit_pareto(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape and scale, from the likelihood-weighted mean over a grid of -shape / scale."""
    length = excess.shape[1]
    points = 30 + math.isqrt(length)
    quartile = excess[:, int(length / 4 + 0.5) - 1]
    steps = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    grid = 1 / excess[:, -1] + steps[:, None] / (3 * quartile)
    shapes = np.array([np.log1p(-ratio[:, None] * excess).mean(axis=1) for ratio in grid])
    profile = length * (np.log(-grid / shapes) - shapes - 1)
    profile = np.nan_to_num(profile, nan=-np.inf)
    weights = np.exp(profile - profile.max(axis=0))
    ratio = (weights * grid).sum(axis=0) / weights.sum(axis=0)
    shape = np.log1p(-ratio[:, None] * excess).mean(axis=1)
    return shape, -shape / ratio

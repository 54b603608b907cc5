"""R-hat and effective sample sizes, after Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021).

Draws come as (chains, draws, quantities), and all quantities are worked on at once.
"""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ogive.threads import in_parallel

LEAST_ESS = 400
MOST_R_HAT = 1.01
_BLOCK = 50_000  # values at a time, to stay in the cache


class Diagnostics(NamedTuple):
    ess_bulk: np.ndarray
    ess_tail: np.ndarray
    r_hat: np.ndarray

    def shortfall(self) -> np.ndarray:
        """About how many times as many draws each quantity needs. It passes at 1 or less."""
        by_ess = LEAST_ESS / np.minimum(self.ess_bulk, self.ess_tail)
        return np.nan_to_num(np.maximum(by_ess, (self.r_hat - 1) / (MOST_R_HAT - 1)), nan=1e9)

    def failing(self) -> np.ndarray:
        """The positions of the quantities that have not converged, worst first."""
        shortfall = self.shortfall()
        return np.argsort(-shortfall)[: np.count_nonzero(shortfall > 1)]

    @property
    def converged(self) -> bool:
        return not self.failing().size


def diagnose(draws: np.ndarray) -> Diagnostics:
    step = max(1, _BLOCK // (draws.shape[0] * draws.shape[1]))
    blocks = [draws[..., start : start + step] for start in range(0, draws.shape[2], step)]
    return Diagnostics(*np.hstack([np.empty((3, 0)), *in_parallel(_diagnose, blocks)]))


def mcse_mean(draws: np.ndarray) -> np.ndarray:
    """The Monte Carlo standard error of each mean."""
    return draws.std(axis=(0, 1), ddof=1) / np.sqrt(_ess(_halves(draws)))


def _halves(draws: np.ndarray) -> np.ndarray:
    """As (quantities, half chains, draws)."""
    half = draws.shape[1] // 2
    split = np.concatenate([draws[:, :half], draws[:, -half:]])
    return np.ascontiguousarray(split.transpose(2, 0, 1), dtype=float)


def _diagnose(draws: np.ndarray) -> np.ndarray:
    chains = _halves(draws)
    scores, ordered = _normal_scores(chains), np.sort(draws.reshape(-1, len(chains)).T.copy())
    size = ordered.shape[1]
    median = (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2
    folded = _normal_scores(np.abs(chains - median[:, None, None]))
    tails = [_ess(chains <= ordered[:, int(p * (size - 1)), None, None]) for p in (0.05, 0.95)]
    results = [_ess(scores), np.minimum(*tails), np.maximum(_r_hat(scores), _r_hat(folded))]
    # Chains that never moved agree perfectly, and say nothing.
    return np.where(ordered[:, 0] < ordered[:, -1], results, np.nan)


@lru_cache(maxsize=16)
def _scores_of_half_ranks(size: int) -> np.ndarray:
    shares = (np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4)
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def _normal_scores(chains: np.ndarray) -> np.ndarray:
    """The normal score of each draw's rank, with ties averaged."""
    pooled = chains.reshape(len(chains), -1)
    size = pooled.shape[1]
    order = (pooled.argsort(axis=1) + size * np.arange(len(pooled))[:, None]).ravel()
    ordered = pooled.ravel()[order]
    is_new = np.ones(ordered.size + 1, dtype=bool)
    is_new[1:-1], is_new[::size] = ordered[1:] != ordered[:-1], True
    starts = np.flatnonzero(is_new)
    ties = np.diff(starts)
    scores = np.empty(ordered.size)
    scores[order] = _scores_of_half_ranks(size)[2 * (starts[:-1] % size) + ties - 1].repeat(ties)
    return scores.reshape(chains.shape)


def _r_hat(chains: np.ndarray) -> np.ndarray:
    length = chains.shape[2]
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    between = chains.mean(axis=2).var(axis=1, ddof=1)
    return np.sqrt(between / np.maximum(within, 1e-20) + (length - 1) / length)


def _ess(chains: np.ndarray) -> np.ndarray:
    """By Geyer's initial monotone sequence."""
    count, halves, length = chains.shape
    means = chains.mean(axis=2, keepdims=True)
    padded = 128 * -(-length // 64)
    spectrum = np.fft.rfft(chains - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = np.fft.irfft(power, padded)[:, :length] / length
    total = covariance[:, :1] + means.var(axis=1, ddof=1)
    within = covariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - covariance) / np.maximum(total, 1e-300)
    correlation[:, 0] = 1

    most = max(1, (length - 1) // 2)
    pairs = correlation[:, : 2 * most].reshape(count, most, 2).sum(axis=2)
    pairs[:, -1] = 0
    end = np.argmax(pairs <= 0, axis=1)
    kept = np.maximum(np.minimum.accumulate(pairs, axis=1), 0)
    time = 2 * kept.sum(axis=1) - 1 + np.maximum(correlation[np.arange(count), 2 * end], 0)
    size = halves * length
    return np.where(total[:, 0] > 0, size / np.maximum(time, 1 / np.log10(size)), size)

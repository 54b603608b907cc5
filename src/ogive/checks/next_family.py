"""The count family that best explains the spread around a model's fitted means."""

import itertools

import numpy as np

from ogive.checks.cases import Cases
from ogive.families import FAMILIES
from ogive.families.base import Family
from ogive.maths.design import joint_index, representatives

_DISPERSIONS = np.geomspace(0.002, 50, 28)
_ZERO_SHARES = np.r_[np.geomspace(0.003, 0.1, 8), np.linspace(0.14, 0.98, 22)]
_PRICE = 4.0  # the log likelihood that one more parameter must earn
_MOST_KINDS = 2000


def best_count_family(cases: Cases, mean: np.ndarray) -> str:
    """Each family keeps the fitted means, and has its other parameters searched on a grid."""
    mean = np.maximum(mean, 1e-12)
    steps = np.rint(20 * np.log(mean / mean.min())).astype(int)
    kinds = joint_index(steps, np.unique(cases.y, return_inverse=True)[1])
    first, weights = representatives(kinds), np.bincount(kinds, cases.weights)
    if first.size > _MOST_KINDS:  # an even sample by weight
        marks = (np.arange(_MOST_KINDS) + 0.5) / _MOST_KINDS * weights.sum()
        first = first[np.searchsorted(np.cumsum(weights), marks)]
        weights = np.full(_MOST_KINDS, min(1, weights.sum() / _MOST_KINDS))
    y, mu = cases.y[first], mean[first]
    sigma, share = _DISPERSIONS[:, None], _ZERO_SHARES[:, None]
    both = np.array(list(itertools.product(_DISPERSIONS, _ZERO_SHARES))).T[..., None]
    candidates: dict[str, tuple[np.ndarray, ...]] = {
        "PO": (mu[None],),
        "NBI": (mu, sigma),
        "ZIP": (mu / (1 - share), share),
        "ZINBI": (mu / (1 - both[1]), *both),
    }

    def merit(name: str) -> float:
        distribution: Family = FAMILIES[name].unchecked(*candidates[name])
        return np.nanmax(distribution.logpdf(y) @ weights) - _PRICE * len(candidates[name])

    return max(candidates, key=merit)

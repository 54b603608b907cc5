"""Fit the quadratic that stands in for the log-likelihood."""

import numpy as np

from ogive.inference.factor import Surrogate
from ogive.inference.target import Target
from ogive.threads import in_parallel

type Curvature = tuple[np.ndarray, np.ndarray, np.ndarray]

_MANY_PARAMETERS = 400


def made_concave(
    target: Target, curvature: Curvature, slope: np.ndarray | None = None
) -> Curvature:
    """The nearest curvature with no negative direction, so that every prior can be added to it.

    Such a direction is turned over, which keeps a Newton step short. Given the `slope`, it keeps
    only enough curvature that the quadratic cannot promise an endless rise.
    """
    shared, cross, own = (np.nan_to_num(block).clip(-1e60, 1e60) for block in curvature)
    reflect = slope is None
    size, effects = target.shared, target.effects
    sds = target.prior_sds(target.start)
    explained, pulled = np.zeros_like(shared), cross.T
    if effects:
        units = sds[size : size + effects]
        values, vectors = np.linalg.eigh(own.reshape(-1, effects, effects) * np.outer(units, units))
        turned = vectors.transpose(0, 2, 1) @ (
            cross.reshape(len(values), effects, size) * units[:, None]
        )
        # Where the prior outweighs the data, the cross terms are mostly noise.
        turned[values < 0.01] = 0
        values = np.abs(values) if reflect else np.maximum(values, 0)
        whitened = (turned / np.sqrt(np.maximum(values, 0.01))[..., None]).reshape(len(own), size)
        explained = whitened.T @ whitened
        pulled = (vectors * units[:, None]) @ (turned / np.maximum(values, 0.01)[..., None])
        pulled = pulled.reshape(len(own), size).T
        vectors /= units[:, None]
        own = (vectors * values[:, None] @ vectors.transpose(0, 2, 1)).reshape(-1, effects)
        cross = (vectors @ turned).reshape(len(own), size)
    norms = np.sqrt(np.abs(shared.diagonal()) + explained.diagonal() + sds[:size] ** -2.0)
    values, vectors = np.linalg.eigh((shared - explained) / np.outer(norms, norms))
    if slope is None:
        values = np.abs(values)
    else:
        rest = slope[:size] - pulled @ slope[size:]
        values = np.maximum(values, np.minimum((rest / norms @ vectors) ** 2 / 12, 0.3))
    vectors *= norms[:, None]
    values = np.maximum(values, 1e-12)
    # A flat prior needs some curvature to stand on.
    footing = np.diag(0.02 * np.isinf(target.problem.prior.sd[:size]))
    return vectors * values @ vectors.T + explained + footing, cross, own


def spaced(draws: np.ndarray, most: int) -> np.ndarray:
    return draws[np.linspace(0, len(draws) - 1, min(most, len(draws))).astype(int)]


def averaged_surrogate(target: Target, thetas: np.ndarray, curvatures: int) -> Surrogate:
    """The quadratic with the log-likelihood's mean slope and curvature over posterior draws."""
    places = spaced(np.arange(len(thetas)), curvatures)
    chosen = thetas[places]
    # Noise that the centre shares with the curvature adds up over many groups. With few, the
    # same draws are better, since a wild draw's curvature then holds its slope in check.
    if target.size > _MANY_PARAMETERS and places.size < len(thetas):
        thetas = np.delete(thetas, places, axis=0)

    def total_slope(share: np.ndarray) -> np.ndarray:
        to = target.new_map()
        return np.sum([np.nan_to_num(target.gradient(theta, to)) for theta in share], axis=0)

    shares = np.array_split(thetas, min(4, len(thetas)))
    slope = np.sum(in_parallel(total_slope, shares), axis=0) / len(thetas)
    return Surrogate(
        thetas.mean(axis=0), slope, *made_concave(target, target.curvature(chosen), slope)
    )

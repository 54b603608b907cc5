"""For each posterior draw, one draw of a few more unknowns from their conditional posterior.

Every draw has a Markov chain of its own, and all the chains move together as arrays. One normal
approximation shapes their proposals, and a Metropolis step corrects for it.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ogive.errors import ConvergenceError

_LEAST_CURVATURE = 0.1  # the unknowns have prior sds near 1
_MOST_MEMORY = 0.002  # the mean correlation between a chain's start and its end
_MOST_STEPS = 2000


class Target(Protocol):
    """A log density of (unknowns, points). It is -inf, never NaN, at an impossible point."""

    def values(self, points: np.ndarray) -> np.ndarray: ...
    def slopes(self, points: np.ndarray) -> np.ndarray: ...


def approximate(target: Target, first: np.ndarray, rows: float) -> tuple[np.ndarray, np.ndarray]:
    """The centre (unknowns, 1) and the root of the covariance of a normal approximation.

    The unknowns marked `first` are fitted before the rest: a scale that is free too soon would
    swell to explain a shift. Slopes are averaged over one sd each way, because a mode can lie in
    a funnel or on a cusp.
    """
    size = first.size
    centre, root = np.zeros((size, 1)), np.eye(size) / np.sqrt(1 + rows)
    for free in (first[:, None], True):
        for _ in range(50):
            spread = np.hstack([root, -root])
            slopes = target.slopes(centre + spread)
            curvature = (slopes[:, size:] - slopes[:, :size]) @ np.linalg.inv(root) / 2
            curvature = np.where(free & np.transpose(free), curvature, np.eye(size) * (1 + rows))
            values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
            before, root = root, vectors / np.sqrt(np.maximum(abs(values), _LEAST_CURVATURE))
            pull = root.T @ (free * slopes.mean(axis=1, keepdims=True))
            centre = _climb(
                lambda at, spread=spread: target.values(at + spread).mean(keepdims=True),  # type: ignore[misc]
                centre,
                root @ pull,
            )
            change = np.linalg.slogdet(root)[1] - np.linalg.slogdet(before)[1]
            if abs(pull).max() < 0.05 and abs(change) < 0.05 * size:
                break
    return centre, root


def _climb(
    height: Callable[[np.ndarray], np.ndarray], start: np.ndarray, step: np.ndarray, tries: int = 12
) -> np.ndarray:
    """Each column after the first of its step, a quarter of it, ... that does not go down."""
    level, end = height(start), start
    waiting = np.ones(start.shape[1], dtype=bool)
    for _ in range(tries):
        rises = waiting & (height(start + step) >= level)
        end, waiting, step = np.where(rises, start + step, end), waiting & ~rises, step / 4
        if not waiting.any():
            break
    return end


def draw(
    target: Target, centres: np.ndarray, root: np.ndarray, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """(unknowns, draws), after at least `steps` steps. `target` takes a point for each draw.

    The proposal is an autoregression that leaves a Student's t unchanged. With few unknowns it is
    an independent draw, and with many it shortens until enough are accepted.
    """
    size, count = centres.shape
    for _ in range(2):
        centres = _climb(target.values, centres, root @ (root.T @ target.slopes(centres)), tries=2)
    freedom = 2.0 + size

    def log_weight(points: np.ndarray) -> np.ndarray:
        log_t = -(freedom + size) / 2 * np.log1p((points**2).sum(axis=0) / freedom)
        return target.values(centres + root @ points) - log_t

    points = rng.standard_normal((size, count))
    weights, memory, stride = log_weight(points), np.ones(count), 1.0
    for step in range(1, _MOST_STEPS):
        variance = (freedom + (points**2).sum(axis=0)) / rng.chisquare(freedom + size, count)
        if stride == 1:
            variance = freedom / rng.chisquare(freedom, count)
        kept = np.sqrt(1 - stride**2)
        proposed = kept * points + stride * np.sqrt(variance) * rng.standard_normal(points.shape)
        new_weights = log_weight(proposed)
        accepted = new_weights + rng.standard_exponential(count) > weights
        points = np.where(accepted, proposed, points)
        weights = np.where(accepted, new_weights, weights)
        memory[accepted] *= kept
        if step >= steps and memory.mean() < _MOST_MEMORY and np.isfinite(weights).all():
            return centres + root @ points
        stride = min(1.0, stride * np.exp(accepted.mean() - 0.25))
    raise ConvergenceError(
        "The new effects did not converge, so the controls are unlike anything that the model "
        "allows. Check their units, and look for gross outliers."
    )

"""Give the draws of a weighted pseudo-posterior the spread that the survey's design calls for.

With likelihood curvature H and prior precision S, the draws have covariance (H + S)^-1. They are
stretched about their mean to (H + S)^-1 (J + S) (H + S)^-1, where J is the design's variance of
the score. So a direction that only the prior informs is left as it is.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from ogive.inference.problem import NormalPrior, Problem
from ogive.inference.target import Target
from ogive.model.observations import Observations
from ogive.model.survey_scores import ScoreVariance

_ROWS_TIMES_DRAWS = 80_000  # many rows vary little from draw to draw, so they need few draws
_FEWEST_DRAWS, _MOST_DRAWS = 6, 64


class DesignCorrection:
    def __init__(
        self, problem: Problem, rows: Sequence[np.ndarray], observations: Observations
    ) -> None:
        """`rows` are the observations in each of the problem's first parts. The rest are priors."""
        self._problem, self._observations, self._target = problem, observations, Target(problem)
        self._parts, priors = (
            list(zip(rows, problem.parts, strict=False)),
            problem.parts[len(rows) :],
        )
        self._other_priors = Target(replace(problem, parts=priors)) if priors else None

    def __call__(self, theta: np.ndarray, hypers: np.ndarray) -> np.ndarray:
        """The corrected theta. Group effects are set aside level by level, in linear time."""
        problem, shared = self._problem, self._target.shared
        draws = theta.reshape(-1, theta.shape[-1])
        centre = draws.mean(axis=0)
        count = np.clip(_ROWS_TIMES_DRAWS // self._observations.y.size, _FEWEST_DRAWS, _MOST_DRAWS)
        some = draws[np.linspace(0, len(draws) - 1, count).astype(int)]
        variance = ScoreVariance(self._parts, self._observations, problem.coefficients(some))
        prior = _precision(problem.prior, hypers.mean(axis=(0, 1)))
        curvature, cross, own = self._target.curvature(some)

        # How far each group effect gives way when a shared parameter moves.
        own_prior = self._level_blocks(prior)
        own = _without_negatives(own.reshape(own_prior.shape)) + own_prior
        by_level = cross.reshape(*own.shape[:2], shared)
        give = np.linalg.solve(own, by_level).reshape(cross.shape)

        prior_share = prior[:shared, :shared].toarray()
        precision = curvature + prior_share - cross.T @ give
        prior_share += give.T @ (prior[shared:, shared:] @ give)
        if self._other_priors:
            prior_share += _without_negatives(self._other_priors.curvature(some)[0])
        directions = np.vstack([problem.coefficients.jacobian(centre), -give])
        moves, effects = np.split(draws - centre, [shared], axis=1)
        stretched = _stretch(moves, precision, variance.along(directions) + prior_share)

        if effects.size:
            by_row = self._level_blocks(variance.by_row)
            wanted = variance.design_effect(problem.coefficients.offset.size) * by_row + own_prior
            free = (effects + moves @ give.T).reshape(len(draws), *own.shape[:2]).swapaxes(0, 1)
            free = _stretch(free, own, wanted).swapaxes(0, 1).reshape(effects.shape)
            effects = free - stretched @ give.T
        return (centre + np.hstack([stretched, effects])).reshape(theta.shape)

    def _level_blocks(self, matrix: sparse.csr_array) -> np.ndarray:
        """(levels, effects, effects): the diagonal blocks with which the matrix ends."""
        levels, effects = self._problem.levels, self._target.effects
        if not levels:
            return np.zeros((0, 0, 0))
        at = np.arange(matrix.shape[0] - levels * effects, matrix.shape[0]).reshape(levels, effects)
        rows, columns = np.broadcast_arrays(at[:, :, None], at[:, None, :])
        return matrix[rows.ravel(), columns.ravel()].reshape(rows.shape)


def _precision(prior: NormalPrior, hypers: np.ndarray) -> sparse.csr_array:
    padded, size = np.append(hypers, 0), prior.sd.size
    tilted = np.flatnonzero(prior.partner >= 0)
    tilts = padded[prior.tilt[tilted]], (tilted, prior.partner[tilted])
    residuals = sparse.eye_array(size) - sparse.csr_array(tilts, (size, size))
    root = sparse.diags_array(1 / (prior.sd * np.exp(padded[prior.scale]))) @ residuals
    return sparse.csr_array(root.T @ root)


def _without_negatives(symmetric: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(symmetric)
    return (vectors * np.maximum(values, 0)[..., None, :]) @ vectors.mT


def _stretch(moves: np.ndarray, precision: np.ndarray, meat: np.ndarray) -> np.ndarray:
    """Centred draws (..., n, p) of that precision K, mapped to the covariance K^-1 meat K^-1."""
    root = np.linalg.cholesky(meat + 1e-10 * meat * np.eye(meat.shape[-1]))
    inverse = np.linalg.inv(root)
    ratios, axes = np.linalg.eigh(inverse @ precision @ inverse.mT)
    along = moves @ (root @ axes)
    # Far from a Gaussian, the curvature can be too small or negative; the draws' own spread is not.
    ratios = np.maximum(ratios[..., None, :], 0.5 / along.var(axis=-2, keepdims=True))
    return along / np.sqrt(ratios) @ (axes.mT @ inverse)

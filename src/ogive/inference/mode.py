"""Find the posterior's peak by Newton's method, freeing the parameters in stages."""

import numpy as np

from ogive.errors import ConvergenceError
from ogive.inference.factor import Surrogate
from ogive.inference.marginal import Marginal
from ogive.inference.surrogates import Curvature, made_concave
from ogive.inference.target import Target

_LONGEST_STEP = 1.5  # in prior sds; longer steps can land on a false optimum


def _log_prior(target: Target, hypers: np.ndarray, theta: np.ndarray) -> float:
    prior = target.problem.prior
    residuals = theta - np.append(hypers, 0)[prior.tilt] * theta[prior.partner]
    return -0.5 * float(np.sum((residuals / target.prior_sds(hypers))[np.isfinite(prior.sd)] ** 2))


def _only(target: Target, curvature: Curvature, free: np.ndarray) -> Curvature:
    shared, effects = free[: target.shared], free[target.shared :]
    masks = (shared, shared), (effects, shared), (effects, effects[: target.effects])
    first, second, third = (c * np.outer(*m) for c, m in zip(curvature, masks, strict=True))
    return first, second, third


def _quadratic_form(curvature: Curvature, step: np.ndarray) -> float:
    shared, cross, own = curvature
    first, rest = step[: len(shared)], step[len(shared) :]
    by_level = rest.reshape(-1, max(own.shape[1], 1)).repeat(own.shape[1], axis=0)
    return first @ shared @ first + rest @ (2 * cross @ first + (own * by_level).sum(axis=1))


def find_mode(
    target: Target, near: tuple[Surrogate, np.ndarray] | None = None
) -> tuple[Surrogate, np.ndarray]:
    """The surrogate at the peak, and the hyperparameters at theirs. `near` is a guess at both."""
    theta, hypers = np.zeros(target.size), target.start
    stages = np.broadcast_to(target.problem.stage, theta.shape)
    if near and target.value(near[0].centre) > target.value(theta):
        theta, hypers, stages = near[0].centre, near[1], 0 * stages
    if (value := target.value(theta)) == -np.inf:
        raise ConvergenceError(
            "The sampler cannot start: the data or a prior have no density at the starting values. "
            "Check for impossible values, and try the default links and priors."
        )
    reach = np.maximum(target.prior_sds(target.start), 1e-300)
    for stage in np.unique(stages):
        free, is_last = stages <= stage, stage == stages.max()
        gain, is_stale = np.inf, True
        for _ in range(60 if is_last else 15):
            if is_stale:
                raw = _only(target, target.curvature(theta[None]), free)
                curvature = made_concave(target, raw, reflect=True)
            surrogate = Surrogate(theta, np.nan_to_num(target.gradient(theta)) * free, *curvature)
            marginal, shift = Marginal(target, surrogate), 0.0
            if is_last and hypers.size:
                before, (hypers, sds) = hypers, marginal.climb(hypers)
                shift = float(np.max(np.abs(hypers - before) / sds))
            step = marginal.theta_at(hypers, np.zeros(target.size)) - theta
            step /= max(1, np.max(np.abs(step) / reach) / _LONGEST_STEP)
            expected = 0.5 * _quadratic_form(curvature, step) - _log_prior(target, hypers, step)
            level, gain = value + _log_prior(target, hypers, theta), 0.0
            for halvings in range(20):
                trial = theta + step / 2**halvings
                reached = target.value(trial)
                if (rise := reached + _log_prior(target, hypers, trial) - level) >= 0:
                    theta, value, gain = trial, reached, rise
                    break
            # The curvature costs many passes, so it is kept while it predicts the gain.
            is_stale = halvings > 0 or abs(gain - expected) > 0.25 * expected
            if gain < (0.1 if is_last else 1 + 1e-2 * target.likelihood.row_count) and shift < 0.5:
                break
    curvature = made_concave(target, target.curvature(theta[None]), reflect=True)
    return Surrogate(theta, np.nan_to_num(target.gradient(theta)), *curvature), hypers

"""Find the posterior's peak by Newton's method, freeing the parameters in stages."""

from dataclasses import dataclass

import numpy as np

from ogive.errors import ConvergenceError
from ogive.inference.factor import Surrogate
from ogive.inference.marginal import Marginal
from ogive.inference.surrogates import Curvature, made_concave
from ogive.inference.target import Target

type Peak = tuple[Surrogate, np.ndarray]  # with the hyperparameters

_LONGEST_STEP = 1.5  # in prior sds; longer steps can land on a false optimum


@dataclass(frozen=True)
class _Step:
    theta: np.ndarray
    value: float  # the log-likelihood there
    gain: float  # in the log posterior
    was_predicted: bool


def find_mode(target: Target, near: Peak | None = None) -> Peak:
    """The surrogate at the peak, and the hyperparameters at theirs. `near` is a guess at both."""
    theta, hypers = np.zeros(target.size), target.start
    stages = np.broadcast_to(target.problem.stage, theta.shape)
    if (value := target.value(theta)) == -np.inf:
        raise ConvergenceError(
            "The sampler cannot start: the data or a prior have no density at the starting values. "
            "Check for impossible values, and try the default links and priors."
        )
    order = np.unique(stages)
    if near and (nearer := target.value(near[0].centre)) > value:
        theta, hypers, value, order = near[0].centre, near[1], nearer, order[-1:]
    path: list[Peak] = []
    for stage in order:
        free, is_last, is_stale = stages <= stage, stage == order[-1], True
        for _ in range(60 if is_last else 15):
            # The curvature costs many passes, so it is kept while it predicts the gain.
            if is_stale:
                raw = target.curvature(theta[None])
                curvature = _within(target, raw, np.where(free, 0, np.nan))
            slope = np.nan_to_num(target.gradient(theta)) * free
            surrogate, shift = Surrogate(theta, slope, *curvature), 0.0
            if is_last:
                before, (hypers, sds) = hypers, Marginal(target, surrogate).climb(hypers)
                shift = np.max(np.abs(hypers - before) / sds, initial=0)
                path.append((surrogate, hypers))
            step = _newton_step(target, surrogate, hypers, value)
            if (is_stale := not step.was_predicted) and stage > order[0]:
                # Far from the peak, the curvature between location and scale misleads.
                apart = _within(target, raw, np.where(free, stages, np.nan))
                other = _newton_step(target, Surrogate(theta, slope, *apart), hypers, value)
                step = max(step, other, key=lambda each: each.gain)
            theta, value = step.theta, step.value
            enough = 0.3 if is_last else 1 + 0.01 * target.likelihood.row_count
            if step.gain < enough and shift < 0.5:
                break
    curvature = made_concave(target, target.curvature(theta[None]))
    path.append((Surrogate(theta, np.nan_to_num(target.gradient(theta)), *curvature), hypers))
    return _most_massive(target, path)


def _within(target: Target, curvature: Curvature, sets: np.ndarray) -> Curvature:
    """The curvature between parameters of the same set. One whose set is NaN has none."""
    shared, effects = sets[: target.shared], sets[target.shared :]
    pairs = (shared, shared), (effects, shared), (effects, effects[: target.effects])
    first, second, third = (c * np.equal.outer(*p) for c, p in zip(curvature, pairs, strict=True))
    return made_concave(target, (first, second, third))


def _newton_step(target: Target, surrogate: Surrogate, hypers: np.ndarray, value: float) -> _Step:
    theta = surrogate.centre
    step = Marginal(target, surrogate).theta_at(hypers, np.zeros(target.size)) - theta
    step /= max(1, np.max(np.abs(step) / target.prior_sds(target.start)) / _LONGEST_STEP)
    level = value + target.log_prior(hypers, theta)
    # A full step gains half of what the slope of the log posterior alone would.
    ahead, behind = (target.log_prior(hypers, theta + sign * step) for sign in (1, -1))
    predicted = 0.5 * (surrogate.slope @ step + (ahead - behind) / 2)
    for halvings in range(20):
        trial = theta + step / 2**halvings
        reached = target.value(trial)
        if (gain := reached + target.log_prior(hypers, trial) - level) >= 0:
            return _Step(trial, reached, gain, abs(gain - predicted) < 0.25 * predicted)
    return _Step(theta, value, 0.0, False)


def _most_massive(target: Target, path: list[Peak]) -> Peak:
    """The end of the path, unless that is a spike: tall, but too narrow to hold much mass.

    A scale that shrinks onto a few rows makes one. Then the best variational bound decides.
    """
    points = np.random.default_rng(0).standard_normal((5, target.size))

    def bound(peak: Peak, points: np.ndarray) -> float:
        heights = Marginal(target, peak[0]).heights(peak[1], points)
        return float(np.median(heights + 0.5 * np.sum(points**2, axis=1)))

    if bound(path[-1], points[:3]) > bound(path[-1], 0 * points[:1]) - 3:
        return path[-1]
    return max(path[::-1], key=lambda peak: bound(peak, points))

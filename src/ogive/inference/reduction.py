"""Smaller stand-ins for a problem with many rows. They guide the sampler, and decide nothing."""

from dataclasses import replace

import numpy as np

from ogive.inference.factor import Surrogate
from ogive.inference.marginal import Marginal
from ogive.inference.problem import CoefficientMap, Problem
from ogive.inference.target import Target
from ogive.kernels.parts import Part
from ogive.maths.design import Design
from ogive.maths.graph import variable

_MOST_PARAMETERS = 400  # for a dense quadratic
_MANY_ROWS, _SAMPLE_ROWS = 40_000, 20_000
_SKETCH_SHARE, _SKETCH_ROWS = 0.04, 30_000


def _sample(part: Part, chances: np.ndarray) -> Part:
    """Rows drawn with these chances, evenly over the data, and weighted to stand for all."""
    chances = np.minimum(chances, 1)
    order = np.argsort(sum(part.data.values(), np.zeros(chances.size)))
    rows = order[np.diff(np.floor(0.5 + np.cumsum(chances[order])), prepend=0) > 0]
    return Part(
        part.log_density,
        {name: [each.take(rows) for each in designs] for name, designs in part.predictors.items()},
        {name: values[rows] for name, values in part.data.items()},
        part.weights[rows] / chances[rows],
    )


def _row_count(problem: Problem) -> int:
    return sum(part.weights.size for part in problem.parts)


def is_reducible(problem: Problem) -> bool:
    return _row_count(problem) > _MANY_ROWS and problem.prior.sd.size <= _MOST_PARAMETERS


def ungrouped(problem: Problem) -> Problem:
    """The same problem with its group effects among the shared parameters."""
    to, count = problem.coefficients, problem.levels * problem.effects
    linear = np.pad(to.linear, (0, count))
    linear[to.linear.shape[0] :, to.linear.shape[1] :] = np.eye(count)
    if bent := to.bent:
        mixing = np.pad(bent.mixing, ((0, count), (0, 0)))
        bent = replace(bent, mixing=mixing, spreading=np.pad(bent.spreading, ((0, 0), (0, count))))
    coefficients = CoefficientMap(np.pad(to.offset, (0, count)), linear, bent)
    return replace(problem, coefficients=coefficients, levels=0, effects=0)


def subsample(problem: Problem) -> Problem:
    """A weighted sample of each part's rows, whose peak is near the real one."""
    chances = (np.full(p.weights.size, _SAMPLE_ROWS / (p.weights.size + 1)) for p in problem.parts)
    return replace(problem, parts=list(map(_sample, problem.parts, chances)))


def _uncertainty(part: Part, deviations: np.ndarray) -> np.ndarray:
    """For each row, the variance of its predictors' terms, relative to the average row's."""
    total = np.zeros(part.weights.size)
    for designs in part.predictors.values():
        variance = np.zeros(total.size)
        for design in designs:
            terms = (np.einsum("ij,ij->i", design.values, d[design.columns]) for d in deviations)
            variance += np.sum([term * term for term in terms], axis=0)[design.index]
        total += variance / (variance.mean() + 1e-300)
    return total


def sketch(target: Target, surrogate: Surrogate, hypers: np.ndarray) -> Target:
    """A sample of rows, plus the quadratic that gives it the whole's slope and curvature.

    The sample favours rows whose predictors are uncertain, since the posterior's departure from a
    normal distribution is mostly in those.
    """
    problem, marginal, peak = target.problem, Marginal(target, surrogate), surrogate.centre
    centre, rng = problem.coefficients(peak), np.random.default_rng(0)
    thetas = [marginal.theta_at(hypers, z) for z in rng.standard_normal((10, target.size))]
    deviations = problem.coefficients(np.array(thetas)) - centre
    share, parts = min(_SKETCH_SHARE, _SKETCH_ROWS / _row_count(problem)), []
    for part in problem.parts:
        need = part.weights * _uncertainty(part, deviations) ** 1.25 + 1e-300
        chances, wanted = need / need.sum(), share * need.size + 500
        for _ in range(3):
            chances *= wanted / np.minimum(chances, 1).sum()
        parts.append(_sample(part, chances))

    few = Target(replace(problem, parts=parts))
    slope = target.slope_in_beta(peak) - few.slope_in_beta(peak)
    curvature = target.curvature_in_beta(peak[None]) - few.curvature_in_beta(peak[None])
    norms = np.sqrt(np.abs(curvature.diagonal())) + 1e-9 * np.sqrt(np.abs(curvature).max()) + 1e-100
    values, vectors = np.linalg.eigh(curvature / np.outer(norms, norms))
    axes, size = vectors.T * norms, centre.size
    eta, origin, rise, bend = map(variable, ("eta", "origin", "rise", "bend"))
    quadratic = Part(
        (eta - origin) * (rise - 0.5 * bend * (eta - origin)),
        {eta: [Design(np.arange(size), np.tile(np.arange(size), (size, 1)), axes)]},
        {origin: axes @ centre, rise: vectors.T @ (slope / norms), bend: values},
        np.ones(size),
    )
    return Target(replace(problem, parts=[*parts, quadratic]))

"""Smaller stand-ins for a problem with many rows. They propose draws, and decide nothing."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive.inference.factor import Surrogate
from ogive.inference.marginal import Marginal
from ogive.inference.mode import Peak, find_mode
from ogive.inference.problem import CoefficientMap, Problem
from ogive.inference.target import Target
from ogive.kernels.parts import Part
from ogive.maths.design import Design
from ogive.maths.evaluate import Function
from ogive.maths.graph import variable
from ogive.maths.ops import minimum
from ogive.threads import in_parallel

_MOST_PARAMETERS = 400  # for a dense quadratic
_MANY_ROWS, _SAMPLE_ROWS = 40_000, 20_000
_SKETCH_SHARE, _SKETCH_ROWS = 0.03, 20_000
_BLOCK = 30_000  # rows that fit in the processor's cache


def _sample(part: Part, order: np.ndarray, size: int, certain: np.ndarray) -> Part:
    """The `certain` rows, and the middle row of each of `size` runs in `order`, standing for it."""
    runs = np.unique(np.linspace(0, order.size, size + 1).astype(int))
    rows = np.append(certain, order[(runs[:-1] + runs[1:]) // 2])
    totals = np.diff(np.append(0, np.cumsum(part.weights[order]))[runs])
    return Part(
        part.log_density,
        {name: [each.take(rows) for each in designs] for name, designs in part.predictors.items()},
        {name: values[rows] for name, values in part.data.items()},
        np.append(part.weights[certain], totals),
    )


def _row_count(problem: Problem) -> int:
    return sum(part.weights.size for part in problem.parts)


def is_reducible(problem: Problem) -> bool:
    return _row_count(problem) > _MANY_ROWS and problem.prior.sd.size <= _MOST_PARAMETERS


def _ungrouped(problem: Problem) -> Problem:
    """The same problem with its group effects among the shared parameters."""
    to, count = problem.coefficients, problem.levels * problem.effects
    linear = np.pad(to.linear, (0, count))
    linear[to.linear.shape[0] :, to.linear.shape[1] :] = np.eye(count)
    if bent := to.bent:
        mixing = np.pad(bent.mixing, ((0, count), (0, 0)))
        bent = replace(bent, mixing=mixing, spreading=np.pad(bent.spreading, ((0, 0), (0, count))))
    coefficients = CoefficientMap(np.pad(to.offset, (0, count)), linear, bent)
    return replace(problem, coefficients=coefficients, levels=0, effects=0)


def _subsample(problem: Problem) -> Problem:
    """A weighted sample of each part's rows, whose peak is near the real one."""
    rng, none = np.random.default_rng(0), np.zeros(0, dtype=int)
    parts = [_sample(p, rng.permutation(p.weights.size), _SAMPLE_ROWS, none) for p in problem.parts]
    return replace(problem, parts=parts)


def _mean_and_variance(design: Design, centre: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Of each distinct row's term, the variance up to a factor."""
    from scipy.sparse import csr_array  # slow to import, and only large fits need it

    def block(start: int) -> np.ndarray:
        values, columns = (a[start : start + _BLOCK] for a in (design.values, design.columns))
        starts = np.arange(len(values) + 1) * values.shape[1]
        matrix = csr_array((values.ravel(), columns.ravel(), starts), (len(values), centre.size))
        shifts = matrix @ deviations.T
        return np.array([matrix @ centre, np.einsum("ij,ij->i", shifts, shifts)])

    return np.hstack(in_parallel(block, range(0, len(design.values), _BLOCK)))


def _sketch_part(part: Part, centre: np.ndarray, deviations: np.ndarray, share: float) -> Part:
    size = part.weights.size
    if (wanted := int(share * size) + 300) > size / 3:
        return part
    uncertainty, etas = np.zeros(size), []
    for designs in part.predictors.values():
        eta, variance = np.zeros(size), np.zeros(size)
        for design in designs:
            mean, spread = _mean_and_variance(design, centre, deviations)
            eta += mean[design.index]
            variance += spread[design.index]
        uncertainty += variance / (variance.mean() + 1e-300)
        etas.append(eta)
    others, certain = np.split(np.argpartition(uncertainty * part.weights, -wanted), [-wanted])
    # In order of their density, the others are sampled as evenly as by a rule of quadrature.
    function = Function([*part.predictors, *part.data], [part.log_density])
    (density,) = function(*(values[others] for values in (*etas, *part.data.values())))
    return _sample(part, others[np.argsort(density)], wanted, certain)


def _sketch(target: Target, surrogate: Surrogate, hypers: np.ndarray) -> Target:
    """A sample of rows, plus the quadratic that gives it the whole's slope and curvature.

    The sample favours rows whose predictors are uncertain, since the posterior's departure from a
    normal distribution is mostly in those.
    """
    problem, marginal, peak = target.problem, Marginal(target, surrogate), surrogate.centre
    centre, rng = problem.coefficients(peak), np.random.default_rng(0)
    thetas = [marginal.theta_at(hypers, z) for z in rng.standard_normal((10, target.size))]
    deviations = problem.coefficients(np.array(thetas)) - centre
    share = min(_SKETCH_SHARE, _SKETCH_ROWS / _row_count(problem))
    parts = [_sketch_part(part, centre, deviations, share) for part in problem.parts]

    few = Target(replace(problem, parts=parts))
    slope = target.slope_in_beta(peak) - few.slope_in_beta(peak)
    curvature = target.curvature_in_beta(peak[None]) - few.curvature_in_beta(peak[None])
    norms = np.sqrt(np.abs(curvature.diagonal())) + 1e-9 * np.sqrt(np.abs(curvature).max()) + 1e-100
    values, vectors = np.linalg.eigh(curvature / np.outer(norms, norms))
    axes, size = vectors.T * norms, centre.size
    rises, shifts = vectors.T @ (slope / norms), deviations @ axes.T
    # A curvature of the wrong sign would draw the chains off to infinity, so each term has a cap.
    caps = 10 + 30 * np.max(np.abs(rises * shifts) + np.abs(values) * shifts**2, axis=0)
    eta, origin, rise, bend, cap = map(variable, ("eta", "origin", "rise", "bend", "cap"))
    quadratic = Part(
        minimum((eta - origin) * (rise - 0.5 * bend * (eta - origin)), cap),
        {eta: [Design(np.arange(size), np.tile(np.arange(size), (size, 1)), axes)]},
        {origin: axes @ centre, rise: rises, bend: values, cap: caps},
        np.ones(size),
    )
    return Target(replace(problem, parts=[*parts, quadratic]))


def sketch_at_peak(problem: Problem) -> tuple[Target, Target, Peak]:
    """The whole and its sketch. It is sketched again until the whole agrees with the way there."""
    problem = _ungrouped(problem)

    @np.errstate(all="ignore")
    def prepare(is_whole: bool) -> Any:
        return Target(problem) if is_whole else find_mode(Target(_subsample(problem)))

    target, peak = in_parallel(prepare, (True, False))
    for _ in range(6):
        rough, start = _sketch(target, *peak), peak[0].centre
        peak = find_mode(rough, near=peak)
        promised, gained = (t.value(peak[0].centre) - t.value(start) for t in (rough, target))
        if abs(gained - promised) < 0.5:
            break
        if not abs(gained - promised) < 0.5 * abs(promised) + 5:
            peak = find_mode(target, near=peak)
    return target, rough, peak

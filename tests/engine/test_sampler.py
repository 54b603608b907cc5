"""The sampler against posteriors that are known in closed form or by quadrature."""

import numpy as np
import pytest
from scipy import special, stats

from ogive.inference import sampling
from ogive.inference.mode import find_mode
from ogive.inference.problem import CoefficientMap, Hyperparameter, NormalPrior, Problem
from ogive.inference.sampling import sample
from ogive.inference.target import Target
from ogive.kernels.parts import Part
from ogive.maths import ops as m
from ogive.maths.convergence import mcse_mean
from ogive.maths.design import Design
from ogive.maths.graph import variable

ETA, Y, RHO, TILT = map(variable, ("eta", "y", "rho", "tilt"))
NORMAL_LOG_SCALE = Hyperparameter(RHO, -0.5 * RHO * RHO, 0.0)


def regression(log_density, matrix, y):
    rows, width = matrix.shape
    design = Design(np.arange(rows), np.tile(np.arange(width), (rows, 1)), matrix)
    return Part(log_density, {ETA: [design]}, {Y: y}, np.ones(rows))


def identity(size):
    return CoefficientMap(np.zeros(size), np.eye(size))


def prior(sd, scale=-1, partner=-1, tilt=-1):
    return NormalPrior(*map(np.array, np.broadcast_arrays(sd, scale, partner, tilt)))


def run(problem, seed=1, **options):
    return sample(problem, lambda *draws: np.concatenate(draws, axis=2), seed=seed, **options)


def assert_means(draws, expected):
    assert np.all(np.abs(draws.mean(axis=(0, 1)) - expected) < 4 * mcse_mean(draws))


def test_conjugate_normal_regression():
    rng = np.random.default_rng(1)
    x = rng.normal(1, 1, (30, 3))
    y = x @ [1, -2, 0.5] + rng.normal(size=30)
    part = regression(-0.5 * (Y - ETA) * (Y - ETA), x, y)
    result = run(Problem([part], identity(3), prior([0.5, 1, 2])))
    covariance = np.linalg.inv(x.T @ x + np.diag([4, 1, 0.25]))
    mean = covariance @ x.T @ y
    assert result.converged
    assert_means(result.theta, mean)
    assert_means((result.theta - mean) ** 2, covariance.diagonal())


def test_neals_funnel():
    hyper = Hyperparameter(RHO, -0.5 * RHO * RHO / 1.5**2, 0.0)
    result = run(Problem([], identity(9), prior(np.ones(9), 0), [hyper]), draws=1000)
    assert result.converged
    levels = np.array([0.01, 0.1, 0.5, 0.9, 0.99])
    assert_means(1.0 * (result.hypers < 1.5 * stats.norm.ppf(levels)), levels)
    assert_means((result.theta / np.exp(result.hypers)) ** 2, 1)


@pytest.mark.parametrize("shape", [0.5, 1, 4])
def test_skewed_log_gamma(shape):
    part = regression(Y * ETA - m.exp(ETA), np.ones((1, 1)), np.array([shape]))
    result = run(Problem([part], identity(1), prior([np.inf])), draws=1000)
    assert result.converged
    assert_means(result.theta, special.digamma(shape))
    levels = np.array([0.02, 0.5, 0.98])
    assert_means(1.0 * (result.theta < stats.loggamma.ppf(levels, shape)), levels)


def poisson_groups(levels, grouped):
    rng = np.random.default_rng(2)
    y = rng.poisson(np.exp(rng.normal(0, 0.8, levels))).astype(float)
    design = Design(np.arange(levels), np.arange(levels)[:, None], np.ones((levels, 1)))
    part = Part(Y * ETA - m.exp(ETA), {ETA: [design]}, {Y: y}, np.ones(levels))
    shared = 0 if grouped else levels
    priors = prior(np.ones(levels), 0), [NORMAL_LOG_SCALE]
    return y, Problem([part], identity(shared), *priors, levels=levels - shared, effects=1)


@pytest.mark.parametrize(("levels", "grouped"), [(12, False), (12, True), (300, True)])
def test_poisson_group_scale_matches_quadrature(levels, grouped):
    y, problem = poisson_groups(levels, grouped)
    rho, z = np.linspace(-5, 2, 281), np.linspace(-7, 7, 561)
    counts, repeats = np.unique(y, return_counts=True)
    rates = np.exp(np.outer(np.exp(rho), z))
    evidence = stats.poisson.pmf(counts[:, None, None], rates) @ stats.norm.pdf(z)
    weights = special.softmax(repeats @ np.log(evidence) - rho**2 / 2)
    result = run(problem)
    assert result.converged
    assert_means(result.hypers, weights @ rho)
    assert_means((result.hypers - weights @ rho) ** 2, weights @ (rho - weights @ rho) ** 2)


@pytest.mark.parametrize("grouped", [False, True])
def test_correlated_effects_match_quadrature(grouped):
    rng, levels = np.random.default_rng(3), 15
    first = rng.normal(size=levels)
    y = np.column_stack([first, 0.8 * first + rng.normal(0, 0.5, levels)])
    y += rng.normal(0, 0.5, y.shape)
    size = 2 * levels
    design = Design(np.arange(size), np.arange(size)[:, None], np.ones((size, 1)))
    part = Part(-2 * (Y - ETA) * (Y - ETA), {ETA: [design]}, {Y: y.ravel()}, np.ones(size))
    second = np.arange(size) % 2 == 1
    tied = prior(1.0, second - 1, np.where(second, np.arange(size) - 1, -1), 2 * second - 1)
    hypers = [NORMAL_LOG_SCALE, Hyperparameter(TILT, -0.5 * TILT * TILT, 0.0)]
    layout = {"levels": levels, "effects": 2} if grouped else {}
    result = run(Problem([part], identity(0 if grouped else size), tied, hypers, **layout))

    rho, tilt = np.meshgrid(np.linspace(-5, 2, 141), np.linspace(-2, 3, 101))
    sd = np.sqrt(0.2 * tilt**2 + np.exp(2 * rho) + 0.25)
    logs = sum(stats.norm.logpdf(b, 0.8 * tilt * a, sd) for a, b in y) - (rho**2 + tilt**2) / 2
    weights = special.softmax(logs)
    assert_means(result.hypers, [np.sum(weights * rho), np.sum(weights * tilt)])


@pytest.mark.parametrize("rows", [20_000, 70_000], ids=["in one pass", "on a sketch"])
def test_shortcuts_for_many_rows_are_exact(rows):
    rng = np.random.default_rng(4)
    exposure = rng.uniform(0, 20 / rows, rows)
    y = rng.poisson(2 * exposure).astype(float)
    index = np.zeros(y.size, int)
    design = Design(np.arange(y.size), index[:, None], np.ones((y.size, 1)))
    size = variable("size")
    data = {Y: y, size: exposure}
    part = Part(Y * ETA - size * m.exp(ETA), {ETA: [design]}, data, np.ones(y.size))
    result = run(Problem([part], identity(1), prior([np.inf])))
    levels = np.array([0.02, 0.5, 0.98])
    quantiles = stats.gamma.ppf(levels, y.sum()) / exposure.sum()
    assert_means(1.0 * (np.exp(result.theta) < quantiles), levels)
    assert_means(np.exp(result.theta), y.sum() / exposure.sum())


@pytest.mark.parametrize("shift", [0.4, 5], ids=["is corrected", "is dropped"])
def test_a_sketch_that_is_wrong(shift, monkeypatch):
    """The posterior is N(0, 1), and the sketch's is N(shift, 1)."""

    def problem(y):
        part = regression(-0.5 * (Y - ETA) * (Y - ETA), np.ones((1, 1)), np.full(1, y))
        return Problem([part], identity(1), prior([np.inf]))

    sketch = Target(problem(shift))
    monkeypatch.setattr(sampling, "is_reducible", lambda whole: True)
    monkeypatch.setattr(
        sampling, "sketch_at_peak", lambda whole: (Target(whole), sketch, find_mode(sketch))
    )
    result, levels = run(problem(0.0), draws=3000), np.array([0.02, 0.3, 0.7, 0.98])
    assert result.converged
    assert_means(1.0 * (result.theta < stats.norm.ppf(levels)), levels)


def test_the_same_seed_gives_the_same_draws_on_any_number_of_threads(monkeypatch):
    problem, results = poisson_groups(40, True)[1], []
    for threads in "123":
        monkeypatch.setenv("OGIVE_THREADS", threads)
        results.append(run(problem).reported)
    assert np.array_equal(results[0], results[1])
    assert np.array_equal(results[0], results[2])
    assert not np.array_equal(results[0][:, :9], run(problem, seed=2).reported[:, :9])


def test_a_second_mode_is_not_called_converged():
    part = regression(-50 * (ETA * ETA - Y) * (ETA * ETA - Y), np.ones((1, 1)), np.ones(1))
    assert not run(Problem([part], identity(1), prior([1.0])), chains=8).converged

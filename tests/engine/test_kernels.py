"""The row loop against plain NumPy on dense matrices."""

import numpy as np
import pytest

from ogive.families import FAMILIES
from ogive.inference.problem import Bent, CoefficientMap, NormalPrior, Problem
from ogive.inference.target import Target
from ogive.kernels.parts import Part
from ogive.maths.design import Design
from ogive.maths.graph import variable

ROWS, LEVELS = 700, 9


def dense(design, width):
    matrix = np.zeros((design.index.size, width))
    rows = np.arange(design.index.size)[:, None]
    np.add.at(matrix, (rows, design.columns[design.index]), design.values[design.index])
    return matrix


def example(family, distinct, bent=False):
    """The last parameter is constant. The others have a spline-like term and a group effect."""
    rng = np.random.default_rng(distinct)
    parameters = family.parameters
    varying = max(1, len(parameters) - 1)
    shared = len(parameters) + 6 * varying
    size = shared + LEVELS * varying
    x, level = rng.integers(distinct, size=ROWS), rng.integers(LEVELS, size=ROWS)
    designs = {}
    for k, parameter in enumerate(parameters):
        own = [Design(np.zeros(ROWS, int), np.array([[k]]), np.ones((1, 1)))]
        if k < varying:
            first = len(parameters) + 6 * k + np.arange(distinct) * 5 // distinct
            own.append(Design(x, first[:, None] + np.arange(2), rng.random((distinct, 2))))
            columns = shared + k + varying * np.arange(LEVELS)[:, None]
            own.append(Design(level, columns, np.ones((LEVELS, 1))))
        designs[variable(parameter.name)] = own
    offset = np.zeros(shared)
    offset[: len(parameters)] = [p.domain.link.apply(p.typical or 0.45) for p in parameters]
    bends = Bent(rng.normal(0, 0.03, (shared, 3)), np.arange(3), np.zeros(3), np.eye(3, shared))
    to = CoefficientMap(offset, rng.normal(0, 0.03, (shared, shared)), bends if bent else None)
    matrices = [sum(dense(design, size) for design in own) for own in designs.values()]
    trials = [rng.integers(1, 9, ROWS)] if family.has_trials else []

    def distribution(theta):
        pairs = zip(parameters, matrices, strict=True)
        return family(*(p.domain.link.invert(each @ to(theta)) for p, each in pairs), *trials)

    y, weights = distribution(np.zeros(size)).rvs(seed=1), rng.integers(0, 4, ROWS).astype(float)
    data = dict(zip((variable("y"), variable("trials")), (y, *trials), strict=False))
    values = [p.domain.link.inverse(variable(p.name)) for p in parameters]
    part = Part(family.log_density(variable("y"), *values, *list(data)[1:]), designs, data, weights)
    none = np.full(size, -1)
    prior = NormalPrior(np.ones(size), none, none, none)
    target = Target(Problem([part], to, prior, levels=LEVELS, effects=varying))
    return target, lambda theta: weights @ distribution(theta).logpdf(y), rng.normal(0, 0.1, size)


def differences(function, point, step):
    moves = step * np.eye(point.size)
    return np.array([function(point + move) - function(point - move) for move in moves]) / (
        2 * step
    )


@pytest.mark.parametrize("distinct", [7, 5000])
@pytest.mark.parametrize("name", FAMILIES)
def test_value_and_gradient_match_numpy(name, distinct):
    target, expected, theta = example(FAMILIES[name], distinct, bent=distinct == 7)
    change = target.value(theta) - target.value(0 * theta)
    assert change == pytest.approx(expected(theta) - expected(0 * theta), abs=1e-8)
    directions = np.random.default_rng(0).normal(size=(4, theta.size))
    numerical = differences(lambda t: expected(theta + t @ directions), np.zeros(4), 1e-6)
    assert directions @ target.gradient(theta) == pytest.approx(numerical, rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("distinct", [7, 5000])
@pytest.mark.parametrize("name", FAMILIES)
def test_values_of_many_draws_at_once_match_numpy(name, distinct):
    target, expected, theta = example(FAMILIES[name], distinct, bent=distinct == 7)
    thetas = np.random.default_rng(1).normal(0, 0.1, (131, theta.size))  # a batch and a bit
    chosen = [0, 77, 127, 128, 130]
    changes = target.values(thetas)[chosen] - target.value(theta)
    wanted = [expected(each) - expected(theta) for each in thetas[chosen]]
    assert changes == pytest.approx(wanted, abs=1e-8)


@pytest.mark.parametrize("bent", [False, True])
@pytest.mark.parametrize("name", ["NO", "BCT", "ZINBI"])
def test_curvature_matches_differences_of_the_gradient(name, bent):
    target, _, theta = example(FAMILIES[name], 40, bent)
    expected, size = -differences(target.gradient, theta, 1e-5), target.shared
    shared, cross, own = target.curvature(theta[None])
    blocks = expected[size:, size:].reshape(LEVELS, target.effects, LEVELS, -1)
    pairs = [
        (shared, expected[:size, :size]),
        (cross, expected[size:, :size]),
        (own, np.vstack([blocks[level, :, level] for level in range(LEVELS)])),
    ]
    for found, wanted in pairs:
        assert found == pytest.approx(wanted, abs=0.02 * np.abs(wanted).max())

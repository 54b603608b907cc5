"""What holds for every registered family. A new family is tested here without being named."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

from ogive.maths.derivatives import gradient
from ogive.maths.evaluate import Function
from ogive.maths.graph import variable

# By a parameter's role and its domain's upper end, three settings that suit any family.
SETTINGS = {
    ("location", np.inf): (0.8, 6.0, 31.0),
    ("location", 1): (0.15, 0.5, 0.7),
    ("scale", np.inf): (0.6, 0.25, 0.9),
    ("scale", 1): (0.2, 0.1, 0.3),
    ("skewness", np.inf): (0.0, 1.7, -0.4),
    ("shape", 1): (0.1, 0.35, 0.6),
}


@pytest.fixture(params=range(3))
def distribution(request, family):
    values = [
        p.typical * (1.3, 0.7, 1.0)[request.param]
        if (p.role, p.domain.upper) not in SETTINGS
        else SETTINGS[p.role, p.domain.upper][request.param]
        for p in family.parameters
    ]
    if family.__name__ == "LOGNO":
        values[0] = np.log(values[0])
    return family(*values, *([(1, 12, 300)[request.param]] if family.has_trials else []))


def expectation(distribution, function, tail):
    """By summation, or by quadrature of the density out to the quantiles of `tail`."""
    if distribution.support.discrete:
        y = np.arange(distribution.isf(tail) + 1)
        return distribution.pdf(y) @ function(y)
    tails = np.geomspace(tail, 0.5, 40)
    ends = np.concatenate([distribution.ppf(tails), distribution.isf(tails)])
    # Power exponentials have a cusp at mu.
    ends = np.unique(np.clip([*ends, distribution.mu], ends.min(), ends.max()))
    ends = np.array([pair for pair in pairwise(ends) if np.isfinite(pair).all()]).T

    def integrand(y):
        return distribution.pdf(y) * function(y)

    atom = integrand(0.0) if distribution.support.has_zero else 0
    return atom + integrate.tanhsinh(integrand, *ends, atol=1e-13, maxlevel=6).integral.sum()


def test_the_total_mass_is_one(distribution):
    assert expectation(distribution, np.ones_like, 1e-13) == pytest.approx(1, abs=1e-9)


def test_moments_match_quadrature_or_do_not_exist(distribution):
    mean, variance = distribution.mean(), distribution.var()
    for value, function in (mean, lambda y: y), (variance, lambda y: (y - mean) ** 2):
        if not np.isfinite(mean) and value is variance:
            assert not np.isfinite(variance)
        elif np.isfinite(value):
            assert expectation(distribution, function, 1e-30) == pytest.approx(value, rel=1e-7)
        else:
            near, far = (expectation(distribution, function, tail) for tail in (1e-10, 1e-30))
            assert far > 2 * near


def test_the_cdf_and_the_quantile_are_inverses(distribution):
    p = np.array([1e-12, 1e-4, 0.03, 0.3, 0.5, 0.65, 0.97, 0.9999])
    y, upper = distribution.ppf(p), distribution.isf(p)
    if distribution.support.discrete:
        assert (distribution.cdf(y - 1) < p).all()
        assert (distribution.cdf(y) >= p * (1 - 1e-9)).all()
        assert (distribution.ppf(distribution.cdf(y)) == y).all()
        assert (distribution.isf(distribution.sf(upper)) == upper).all()
    else:
        assert distribution.cdf(y[y != 0]) == pytest.approx(p[y != 0], rel=1e-9)
        assert distribution.sf(upper[upper != 0]) == pytest.approx(p[upper != 0], rel=1e-9)
        assert (distribution.cdf(0) >= p[y == 0]).all()
    assert distribution.cdf(y) + distribution.sf(y) == pytest.approx(1, abs=1e-14)


def test_draws_follow_the_cdf(distribution):
    y = distribution.rvs(4000, seed=1)
    assert distribution.allows(y).all()
    assert (y == distribution.rvs(4000, seed=1)).all()
    mass = distribution.pdf(y) * (distribution.support.discrete | (y == 0))
    uniform = distribution.cdf(y) - mass * np.random.default_rng(2).random(y.size)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3


def test_values_outside_the_support(distribution):
    support = distribution.support
    lowest, highest = support.domain.lower, getattr(distribution, "trials", support.domain.upper)
    below = [-np.inf, lowest - 1, lowest - 1e-9 * support.has_zero]
    above = [np.inf, highest + 1]
    assert (distribution.logpdf([*below, *above]) == -np.inf).all()
    assert distribution.cdf([*below, *above, highest]).tolist() == [0, 0, 0, 1, 1, 1]
    assert distribution.sf([*below, *above, highest]).tolist() == [1, 1, 1, 0, 0, 0]
    assert distribution.z([*below, *above]).tolist() == [-np.inf] * 3 + [np.inf] * 2
    assert distribution.ppf([0, 1]).tolist() == [lowest, highest]
    assert np.isnan(distribution.ppf([-0.1, 1.1, np.nan])).all()
    for method in ("logpdf", "logcdf", "logsf", "z"):
        assert np.isnan(getattr(distribution, method)(np.nan))
    for k in range(len(distribution.arguments)):
        missing = [np.nan if j == k else each for j, each in enumerate(distribution.arguments)]
        for method in ("logpdf", "cdf", "z", "ppf"):
            assert np.isnan(getattr(type(distribution)(*missing), method)([0, 0.5])).all()
    if support.discrete:
        assert distribution.pdf(0.5) == 0
        assert distribution.cdf(0.5) == distribution.cdf(0)


@pytest.mark.parametrize("method", ["logpdf", "logcdf", "logsf"])
def test_numpy_and_the_machine_agree_and_gradients_match_differences(distribution, method):
    family, count = type(distribution), len(distribution.parameters)
    y = np.append(distribution.ppf([1e-6, 0.02, 0.27, 0.56, 0.9, 1 - 1e-6]), distribution.mu)
    y = y[np.isfinite(getattr(distribution, method)(y))]
    inputs = [variable(name) for name in ("y", *family.argument_names())]
    outputs = [family.guarded_log_density(*inputs), *family.guarded_log_tails(*inputs)]
    output = outputs[["logpdf", "logcdf", "logsf"].index(method)]
    function = Function(inputs, [output, *gradient(output, inputs[1 : count + 1])])
    found = np.array(function.interpreted(y, *distribution.arguments))
    compiled = np.array(function.compiled(y, *distribution.arguments))
    assert compiled[0] == pytest.approx(found[0], rel=1e-11, abs=1e-12)
    assert compiled[1:] == pytest.approx(found[1:], rel=1e-5, abs=1e-6)
    for k in range(count):
        step = 1e-6 * (np.arange(len(distribution.arguments)) == k)
        up, down = (
            getattr(family(*(distribution.arguments + s)), method)(y) for s in (step, -step)
        )
        assert found[1 + k] == pytest.approx((up - down) / 2e-6, rel=1e-4, abs=1e-5)


def test_pytensor_agrees_in_value_and_gradient(family):
    pm = pytest.importorskip("pymc")
    import pytensor
    import pytensor.tensor as pt

    import ogive.pymc

    values = [
        np.array(SETTINGS.get((p.role, p.domain.upper)) or [p.typical] * 3)
        for p in family.parameters
    ]
    values[-1], trials = values[-1][0], [12] * family.has_trials  # one parameter is shared
    distribution, p = family(*values, *trials), np.array([0.02, 0.56, 0.9])
    y = distribution.ppf(p)
    tensors = [pt.tensor(shape=np.shape(value)) for value in values]
    rv = getattr(ogive.pymc, family.__name__).dist(*tensors, *trials)
    outputs = [pm.logp(rv, y), pm.logcdf(rv, y), pm.logccdf(rv, y), pm.icdf(rv, p)]
    slopes = [slope for each in outputs for slope in pt.grad(each.sum(), tensors)]
    mode = pytensor.compile.Mode("py", None)
    found = pytensor.function(tensors, outputs + slopes, mode=mode)(*values)

    def expected(values):
        each = family(*values, *trials)
        return np.array([each.logpdf(y), each.logcdf(y), each.logsf(y), each.ppf(p)])

    assert np.array(found[:4]) == pytest.approx(expected(values), rel=1e-12)
    for k, value in enumerate(values):
        up, down = (expected([*values[:k], value + s, *values[k + 1 :]]) for s in (1e-6, -1e-6))
        slopes = (up - down) / 2e-6 if np.ndim(value) else (up - down).sum(axis=1) / 2e-6
        assert np.array(found[4 + k :: len(values)]) == pytest.approx(slopes, rel=1e-4, abs=1e-5)


def test_maximum_likelihood_is_no_worse_than_the_truth(distribution):
    y = distribution.rvs(500, seed=3)
    sizes = {"trials": distribution.trials} if distribution.has_trials else {}
    gain = type(distribution).fit(y, **sizes).logpdf(y).sum() - distribution.logpdf(y).sum()
    assert -1e-7 < gain < stats.chi2.isf(1e-4, len(distribution.parameters)) / 2


def test_arrays_broadcast(distribution):
    first, *others = distribution.arguments
    wide = type(distribution)(first * np.array([[1], [0.9]]), *others)
    y = distribution.ppf([0.2, 0.5, 0.8])
    for method in ("logpdf", "pdf", "cdf", "sf", "z"):
        assert getattr(wide, method)(y)[0] == pytest.approx(getattr(distribution, method)(y))
    assert wide.ppf([0.2, 0.5, 0.8]).shape == wide.rvs((2, 3), seed=1).shape == (2, 3)
    assert wide.mean().shape == wide.var().shape == wide.rvs(seed=1).shape == (2, 1)
    assert distribution.logpdf([]).shape == distribution.ppf([]).shape == (0,)

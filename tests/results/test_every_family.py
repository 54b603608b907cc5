"""Each family's answers agree with its distribution, through links, exposure and trials."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.families import FAMILIES
from ogive.model.learning import learn_model, resolve_formulas
from ogive.model.observations import observe
from ogive.model.request import make_request

X = np.linspace(0, 1, 60)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_posterior_at_one_point_answers_as_its_distribution(name, line):
    family = FAMILIES[name]
    sizes = {"trials": np.arange(10, 70)} if family.has_trials else {}
    starts = {p.name: p.domain.link.apply(p.typical or 0.3) for p in family.parameters}
    values = {
        p.name: p.domain.link.invert(starts[p.name] + 1.5 * X * (p.name == "mu"))
        for p in family.parameters
    }
    truth = family(**values, **sizes)
    data = {"x": X, "y": truth.rvs(seed=1), **sizes}

    options = dict.fromkeys(list(values)[1:], "1") | {size: size for size in sizes}
    request = make_request("y ~ x", family=name, **options)
    formulas = resolve_formulas(family, "y ~ x", dict(request.formulas))
    model = learn_model(request, formulas, observe(request, formulas, data))
    point = {f"{key}.Intercept": value for key, value in starts.items()} | {"mu.x": 1.5}
    draws = np.tile([point[key] for key in model.coefficient_names], (1, 199, 1))
    fit = og.Fit(replace(line.posterior, model=model, coefficients=draws, scales=draws[..., :0]))

    assert_allclose(fit.score(data)["z"], truth.z(data["y"]), atol=1e-9)
    assert_allclose(fit.log_score(data), truth.logpdf(data["y"]), atol=1e-9)
    assert_allclose(fit.centiles(data, 97)["upper"], truth.ppf(0.97), rtol=1e-9)
    ends = {key: column[[0, -1]] for key, column in data.items()}
    assert_allclose(fit.predict(ends, "mean")["lower"], truth.mean()[[0, -1]], rtol=1e-6)
    total = fit.simulate(data, 400, total=True)
    assert total.mean() == pytest.approx(truth.mean().sum(), abs=4 * total.sd() / 20)

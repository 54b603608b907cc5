"""Small fits to simulated data, and the same models with draws that a test chooses."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import ogive as og


@pytest.fixture(scope="package")
def children():
    rng = np.random.default_rng(1)
    age, sex = rng.uniform(2, 18, 900), rng.choice(["F", "M"], 900)
    median = 9 + 2.6 * age + 2 * (sex == "M")
    return pl.DataFrame(
        {"age": age, "sex": sex, "weight": median * np.exp(0.12 * rng.normal(size=900))}
    )


@pytest.fixture(scope="package")
def growth(children):
    formula = "weight ~ s(age, k=8) + sex"
    return og.fit(formula, children, family="BCPE", sigma="age", nu="1", seed=1)


@pytest.fixture(scope="package")
def line():
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 10, 400)
    return og.fit("y ~ x", {"x": x, "y": 1 + 2 * x + rng.normal(size=400)}, sigma="1", seed=1)


@pytest.fixture(scope="package")
def policies():
    rng = np.random.default_rng(3)
    size = 3000
    age, years = rng.uniform(18, 80, size), rng.uniform(0.2, 2, size)
    fuel, region = rng.choice(["diesel", "petrol"], size), rng.integers(12, size=size)
    effects = 0.4 * rng.normal(size=12)
    rate = np.exp(0.5 - 0.02 * age + 0.3 * (fuel == "petrol") + effects[region])
    table = {"age": age, "fuel": fuel, "region": [f"r{r}" for r in region], "years": years}
    return pl.DataFrame(table | {"claims": rng.poisson(rate * years)})


@pytest.fixture(scope="package")
def rated(policies):
    formula = "claims ~ age + fuel + (1 | region)"
    return og.fit(formula, policies, family="PO", exposure="years", seed=1)


@pytest.fixture(scope="package")
def coin():
    priors = {"mu": og.priors.Beta(7, 7)}
    data = {"tails": [15], "tosses": [50]}
    return og.fit("tails ~ 1", data, family="BI", trials="tosses", priors=priors, seed=1)


@pytest.fixture(scope="package")
def with_draws():
    """A fit's model, with the named coefficients and scales set to numbers or to 599 draws."""

    def build(fit, values):
        model = fit.posterior.model

        def filled(names):
            draws = np.zeros((1, 599, len(names)))
            for position, name in enumerate(names):
                draws[0, :, position] = values.get(name, 0)
            return draws

        assert set(values) <= {*model.coefficient_names, *model.scale_names}
        draws = {"coefficients": filled(model.coefficient_names)}
        return og.Fit(replace(fit.posterior, **draws, scales=filled(model.scale_names)))

    return build

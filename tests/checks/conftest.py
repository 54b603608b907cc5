import numpy as np
import polars as pl
import pytest

import ogive as og


def _line(seed, size=600, spread=lambda x: 1.0, noise=None):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, size)
    errors = rng.normal(size=size) if noise is None else noise(rng, size)
    return pl.DataFrame({"x": x, "y": 20 + x + spread(x) * errors})


def _claims(seed, family, size=2000):
    rng = np.random.default_rng(seed)
    x, years = rng.normal(size=size), rng.uniform(0.3, 1, size)
    mean = years * np.exp(1.2 + 0.4 * x)
    if "NBI" in family:
        mean = mean * rng.gamma(2, 0.5, size)
    y = rng.poisson(mean) * (rng.random(size) > 0.3 * family.startswith("ZI"))
    return pl.DataFrame({"x": x, "years": years, "y": y})


@pytest.fixture(scope="session")
def line():
    """Makes a straight line with noise."""
    return _line


@pytest.fixture(scope="session")
def claims():
    """Makes counts from PO, NBI, ZIP or ZINBI."""
    return _claims


@pytest.fixture(scope="session")
def line_fit():
    return og.fit("y ~ x", _line(0), family="NO", sigma="1", seed=1)


@pytest.fixture(scope="session")
def count_fit():
    """Fits a family to the counts of another, once."""
    fits = {}

    def fit(truth, family):
        if (truth, family) not in fits:
            data = _claims(0, truth)
            fits[truth, family] = og.fit("y ~ x", data, family=family, exposure="years", seed=1)
        return fits[truth, family]

    return fit

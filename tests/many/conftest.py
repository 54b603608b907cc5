import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def scan():
    """People at one site, whose true z-score is the column `truth`."""

    def scan(rng, site, people, shift=0.0, stretch=1.0, slope=0.0):
        age, truth = rng.uniform(20, 80, people), rng.normal(size=people)
        common = 10 + np.sin(age / 15)
        y = common + shift + slope * (age - 50) + stretch * truth
        return pl.DataFrame({"site": site, "age": age, "y": y, "truth": truth, "common": common})

    return scan


@pytest.fixture(scope="session")
def study(scan):
    rng = np.random.default_rng(0)
    shifts, stretches = rng.normal(0, 0.6, 12), rng.normal(0, 0.2, 12)
    effects = zip(shifts - shifts.mean(), np.exp(stretches - stretches.mean()), strict=True)
    return pl.concat(scan(rng, f"s{k}", 150, *each) for k, each in enumerate(effects))

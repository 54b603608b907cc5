"""Every registered family gives back the parameters that its data were drawn with."""

import numpy as np
import pytest

import ogive as og
from ogive.families import FAMILIES

ROWS, SLOPE = 2000, 0.5


def simulate(family):
    """Parameters that suit any family, from their domains alone."""
    rng = np.random.default_rng(5)
    x = rng.uniform(-2, 2, ROWS)
    truth, values = {"mu.x": SLOPE}, []
    for parameter in family.parameters:
        usual = 4.0 if parameter.role == "location" else 0.7 * (parameter.typical or 0.45)
        link = parameter.domain.link
        intercept = float(link.apply(min(usual, 0.4 * parameter.domain.upper)))
        truth[f"{parameter.name}.Intercept"] = intercept
        values.append(link.invert(intercept + (SLOPE * x if parameter.role == "location" else 0)))
    trials = [12] if family.has_trials else []
    options = {p.name: "1" for p in family.parameters[1:]} | {"family": family, "seed": 1}
    options |= {"trials": 12} if trials else {}
    return {"x": x, "y": family(*values, *trials).rvs(seed=rng)}, options, truth


def assert_recovered(found, truth):
    for name, value in truth.items():
        assert abs(found[name]["mean"] - value) < 3.5 * found[name]["sd"], name
    assert found["mu.x"]["sd"] < SLOPE / 5


@pytest.mark.parametrize("code", sorted(FAMILIES))
def test_parameters_are_recovered(code, rows_of):
    data, options, truth = simulate(FAMILIES[code])
    assert_recovered(rows_of(og.fit("y ~ x", data, **options)), truth)


@pytest.mark.parametrize("code", sorted(c for c, f in FAMILIES.items() if not f.support.discrete))
def test_parameters_are_recovered_through_censoring(code, rows_of):
    data, options, truth = simulate(FAMILIES[code])
    y = data["y"]
    low, high = np.quantile(y[y != 0], [0.15, 0.9])
    data |= {"y": np.clip(y, low, high), "side": 1 * (y > high) - (y < low)}
    assert_recovered(rows_of(og.fit("y ~ x", data, censored="side", **options)), truth)

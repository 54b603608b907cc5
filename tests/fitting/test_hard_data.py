import numpy as np
import pytest

import ogive as og


def growth(rows, seed=6):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 10, rows)
    return {"x": x, "y": np.exp(2 + 0.1 * x + 0.15 * rng.normal(size=rows))}


def changed(rows, **columns):
    data = growth(rows)
    return data | {name: make(**data) for name, make in columns.items()}


HARD = {
    "10 rows": ("y ~ s(x)", growth(10)),
    "ties": ("y ~ s(x)", changed(300, y=lambda x, y: 5 * np.round(y / 5))),
    "outlier": ("y ~ s(x)", changed(300, y=lambda x, y: y * np.r_[1000, np.ones(299)])),
    "collinear": ("y ~ x + twice", changed(200, twice=lambda x, y: 2 * x)),
    "lone level": ("y ~ x + g", changed(200, g=lambda x, y: ["a", "b"] * 99 + ["b", "c"])),
    "three ages": ("y ~ s(x)", changed(200, x=lambda x, y: np.ceil(x / 3.4))),
}


@pytest.mark.parametrize(
    ("case", "family"),
    [
        *((case, "NO") for case in HARD),
        # A free kurtosis can put a spike on so few distinct values, and may then not converge.
        *((case, "BCCG" if case in ("10 rows", "ties") else "BCPE") for case in HARD),
    ],
)
def test_hard_data_converge(case, family):
    formula, data = HARD[case]
    fit = og.fit(formula, data, family=family, seed=1)
    assert np.isfinite(fit.summary().select("mean", "sd", "lower", "upper").to_numpy()).all()
    assert np.isfinite(fit.score(data)["z"].to_numpy()).all()


@pytest.mark.parametrize("family", ["PO", "NBI", "ZIP", "ZINBI", "ZAP", "ZAGA"])
def test_field_case_15_nearly_all_zeros_and_a_group_with_only_zeros(family):
    y = np.zeros(1000)
    y[:10] = [1, 1, 1, 1, 2, 1, 3, 1, 2, 1]
    data = {"y": y, "group": ["a"] * 900 + ["b"] * 100}
    share = {"ZAP": {"sigma": "group"}, "ZAGA": {"nu": "group"}}.get(family, {})
    fit = og.fit("y ~ group", data, family=family, seed=1, **share)
    some, none = fit.predict({"group": ["a", "b"]}, "mean").to_dicts()
    assert some["lower"] < 14 / 900 < some["upper"] < 0.05
    assert 0 < none["lower"] < none["upper"] / 5 < np.inf
    # No events in 100 rows allows a chance of a few in 100. A hurdle's mean is less well bounded,
    # because zeros say nothing of how large an event would be.
    most = 1 - fit.predict({"group": ["b"]}, *share)["lower"][0] if share else none["upper"]
    assert 0.005 < most < 0.2


def test_field_case_16_negative_binomial_on_poisson_data(rows_of):
    y = np.random.default_rng(7).poisson(3, 2000)
    found = rows_of(og.fit("y ~ 1", {"y": y}, family="NBI", seed=1))
    assert 0 < found["sigma"]["lower"] < found["sigma"]["upper"] < 0.06
    assert found["mu"]["sd"] == pytest.approx(np.sqrt(3 / 2000), rel=0.15)


def test_field_case_16_box_cox_t_on_normal_data(rows_of):
    y = np.random.default_rng(8).normal(100, 10, 2000)
    found = rows_of(og.fit("y ~ 1", {"y": y}, family="BCT", seed=1))
    assert 10 < found["tau"]["lower"] < found["tau"]["upper"] < 1e4
    assert found["nu"]["lower"] < 1.2 and found["nu"]["upper"] > 0.8

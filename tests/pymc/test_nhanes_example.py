"""The example reproduces the posterior that importance sampling gives, by both of its routes."""

import json
import runpy
import sys
from pathlib import Path

import polars as pl
import pytest

TESTS = Path(__file__).parents[1]


@pytest.mark.usefixtures("data_dir")
def test_nhanes_weight_posterior(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["nhanes_weights.py", "--out", str(tmp_path)])
    runpy.run_path(str(TESTS.parent / "examples" / "nhanes_weights.py"), run_name="__main__")

    reference = json.loads((TESTS / "fixtures" / "fits.json").read_text())
    summary = pl.read_csv(tmp_path / "summary.csv")
    assert summary.select("route", "sex", "name").n_unique() == 16
    for row in summary.iter_rows(named=True):
        sex = "male" if row["sex"] == "Men" else "female"
        expected = reference["nhanes_weight_posterior"][sex][row["name"]]
        assert row["mean"] == pytest.approx(expected["mean"], abs=0.15 * expected["sd"]), row
        assert row["sd"] == pytest.approx(expected["sd"], rel=0.1), row
        assert row["r_hat"] <= 1.01, row
    assert len(list(tmp_path.glob("*.png"))) == 5

import runpy
import sys
from pathlib import Path

import polars as pl
import pytest

import ogive as og

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run_script(name, pictures):
        monkeypatch.setattr(sys, "argv", [name, "--out", str(tmp_path)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert {path.stem for path in tmp_path.glob("*.png")} == pictures
        return capsys.readouterr().out

    return run_script


def assert_exact_beside_sampled(path, mean, sd):
    exact, sampled = pl.read_csv(path).rows(named=True)
    assert (exact["mean"], exact["sd"]) == pytest.approx((mean, sd), rel=1e-9)
    assert sampled["mean"] == pytest.approx(mean, abs=4 * sampled["mcse"])
    assert sampled["sd"] == pytest.approx(sd, rel=0.06)


def test_coin(run, tmp_path):
    assert "Beta(alpha=22, beta=42)" in run("coin.py", {"update", "trace", "posterior"})
    assert_exact_beside_sampled(tmp_path / "summary.csv", 0.34375, 0.05891139859666705)


def test_claims(run, tmp_path, data_dir):
    printed = run("claims.py", {"update", "poisson_check", "effects"})
    shape = 3.5 + og.PO(2).rvs(1000, seed=1).sum()
    assert_exact_beside_sampled(tmp_path / "rate.csv", shape / 1000.8, shape**0.5 / 1000.8)
    assert all(words in printed for words in ("ZINBI", "overdispersed", "99.5%"))
    assert "Relativities under PO" not in printed
    relativities = pl.read_csv(tmp_path / "relativities.csv", schema_overrides={"level": pl.String})
    oldest = relativities.filter(variable="agecat", level="6")
    assert oldest["upper"].item() < 1

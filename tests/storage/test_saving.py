import io
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ogive as og

NEW = {"age": [2.5, 9.0], "sex": ["F", "M"], "weight": [13.0, 41.0]}


@pytest.fixture(scope="module")
def fit():
    children = og.datasets.growth().filter(pl.col("age") < 12)
    return og.fit("weight ~ s(age, k=8) + sex", children, family="BCCG", seed=1)


@pytest.fixture(scope="module")
def path(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "weight.ogive"
    fit.save(path)
    return path


def test_a_loaded_fit_is_the_same_and_saves_the_same_bytes(fit, path, tmp_path):
    loaded = og.load(path)
    assert_frame_equal(loaded.summary(), fit.summary(), check_exact=True)
    assert repr(loaded) == repr(fit)
    loaded.save(tmp_path / "again.ogive")
    assert (tmp_path / "again.ogive").read_bytes() == path.read_bytes()


def test_field_case_01_a_new_process_gives_the_same_numbers(fit, path):
    code = f"import ogive, sys; print(ogive.load(sys.argv[1]).score({NEW}).write_csv(), end='')"
    output = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert output == fit.score(NEW).write_csv()


def test_a_value_on_the_97th_centile_scores_97_before_and_after_saving(fit, path):
    on_curve = NEW | {"weight": fit.centiles(NEW, [97])["estimate"]}
    for model in (fit, og.load(path)):
        np.testing.assert_allclose(model.score(on_curve)["centile"], 97, atol=1e-6)


def test_the_draws_read_as_documented(fit, path):
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist() == ["model.json", "draws.npy"]
        planes = np.load(io.BytesIO(archive.read("draws.npy")), allow_pickle=False)
    draws = np.ascontiguousarray(planes.transpose(1, 2, 3, 0)).view("<f8")[..., 0]
    np.testing.assert_array_equal(draws[0], fit.draws("mu.Intercept"))


def test_the_file_holds_no_training_values(tmp_path):
    y = np.random.default_rng(1).normal(1000, 1, 200)
    og.fit("y ~ 1", {"y": y, "name": "Confidential"}, family="NO", seed=1).save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        header = archive.read("model.json").decode()
    assert "Confidential" not in header
    assert not [value for value in y if repr(float(value))[:12] in header]


def test_a_conjugate_fit_keeps_its_exact_posterior(tmp_path):
    priors = {"mu": og.priors.Beta(7, 7)}
    fit = og.fit("k ~ 1", {"k": [15], "n": [50]}, family="BI", trials="n", priors=priors, seed=1)
    fit.save(tmp_path / "coin.ogive")
    assert og.load(tmp_path / "coin.ogive").posterior.exact.mean() == pytest.approx(22 / 64)


def test_field_case_21_a_model_from_an_earlier_release_predicts_the_same(saved):
    models = sorted(saved.parent.glob("*.ogive"))
    assert saved in models
    for model in models:
        fit, expected = og.load(model), pl.read_csv(model.with_suffix(".csv"))
        scored = fit.score(expected)
        for name in ("z", "z_lower", "z_upper"):
            np.testing.assert_allclose(scored[name], expected[name], atol=1e-9)
        upper = fit.centiles(expected, 97)["estimate"]
        np.testing.assert_allclose(upper, expected["centile_97"], rtol=1e-9)

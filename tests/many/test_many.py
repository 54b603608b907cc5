import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ogive as og
from ogive.formula import parse_formula
from ogive.many.folder import Folder, safe_name
from ogive.many.outcomes import fill_expression, seed_for

FORMULA = "y ~ age + (1 | site)"
ODD = "../left `insula` ~ mm³"
OPTIONS = {"family": "NO", "sigma": "1", "seed": 1}


@pytest.fixture(scope="module")
def table(study):
    y, row = pl.col("y"), pl.int_range(pl.len())
    outcomes = {"lh_a": y, "lh_b": pl.when(row % 4 > 0).then(2 * y), ODD: -y, "lh_flat": 1.0}
    return study.gather_every(6).select("site", "age", **outcomes)


@pytest.fixture(scope="module")
def fits(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("many")
    return og.fit_many(FORMULA, table, outcomes=["lh_*", ODD], out=out, **OPTIONS)


def stamps(fits):
    return {name: (fits.path(name), fits.path(name).stat().st_mtime_ns) for name in fits}


def test_each_outcome_is_what_a_single_fit_gives(fits, table):
    alone = og.fit("lh_b ~ age + (1 | site)", table, **OPTIONS | {"seed": seed_for("lh_b", 1)})
    assert fits["lh_b"].summary().equals(alone.summary())
    assert fits.status["rows"].to_list() == [300, 225, None, 300]
    assert fits.path(ODD).parent == fits.folder


def test_a_failure_is_reported_and_loses_no_other(fits):
    for each in (fits, og.load_many(fits.folder)):
        assert list(each) == ["lh_a", "lh_b", ODD]
        assert each.status["status"].to_list() == ["fitted", "fitted", "failed", "fitted"]
        assert "lh_flat" in each.failures["lh_flat"]
        assert each.get("lh_flat") is None
        with pytest.raises(og.ModelError, match="has no model"):
            each["lh_flat"]


def test_all_outcomes_are_scored_and_harmonised_in_one_call(fits, table):
    scores = fits.score(table)
    assert scores.select(table.columns).equals(table)
    for name in fits:
        assert scores[f"{name}_z"].equals(fits[name].score(table)["z"])
    assert scores["lh_b_z"].null_count() == 75
    harmonised = fits.harmonise(table.drop("lh_b"))
    assert harmonised["lh_a_harmonised"].equals(fits["lh_a"].harmonise(table)["harmonised"])
    assert "lh_b_harmonised" not in harmonised.columns
    with pytest.raises(og.DataError, match="none of the fitted outcomes"):
        fits.score(table.select("site", "age"))


@pytest.mark.filterwarnings("error")
def test_pandas_in_gives_pandas_out(fits, table):
    given = table.to_pandas().set_index(np.arange(table.height)[::-1])
    scores = fits.score(given)
    assert scores.index.equals(given.index)
    np.testing.assert_array_equal(scores["lh_a_z"], fits.score(table)["lh_a_z"])


def test_all_outcomes_adapt_in_one_call(fits, table, tmp_path):
    controls = table.head(50).with_columns(pl.col("lh_a") + 3, site=pl.lit("new"), lh_b=None)
    adapted = fits.adapt(controls, out=tmp_path, seed=1)
    assert set(og.load_many(tmp_path).failures) == set(adapted.failures) == {"lh_b", "lh_flat"}
    assert abs(adapted.score(controls)["lh_a_z"].mean()) < 0.2
    with pytest.raises(og.ModelError, match="new folder"):
        fits.adapt(controls, out=fits.folder)


def test_a_rerun_fits_only_what_changed_or_is_damaged(table, tmp_path):
    def run(data, **options):
        return og.fit_many(FORMULA, data, outcomes="lh_[ab]", out=tmp_path, **OPTIONS, **options)

    first = stamps(run(table))
    assert stamps(run(table.with_columns(unused=1), replace=False)) == first
    changed = table.with_columns(table["lh_a"].clone().scatter(0, 10.0))
    with pytest.raises(og.FileError, match="'lh_a' from other data"):
        run(changed, replace=False)
    second = stamps(run(changed))
    assert second["lh_b"] == first["lh_b"]
    assert not first["lh_a"][0].exists()
    damaged = second["lh_b"][0]
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:100])
    assert stamps(run(changed))["lh_a"] == second["lh_a"]
    assert damaged.read_bytes() == whole


def test_no_other_request_shares_a_model(table, tmp_path):
    changes = [
        {},
        {"formula": "y ~ age + I(age > 50)"},
        {"data": table.with_columns(pl.col("age").reverse())},
        {"seed": 2},
        {"family": "GA"},
        {"where": "{y} > 9"},
        {"priors": {"mu.age": og.priors.Normal(0, 1)}},
        {"priors": {"mu.age": og.priors.Normal(0, 1 + 1e-9)}},
    ]
    request = {"formula": "age", "data": table, "outcomes": "lh_a", "out": tmp_path} | OPTIONS
    assert len({og.fit_many(**request | each).path("lh_a") for each in changes}) == len(changes)


def test_an_interrupt_keeps_what_is_finished(table, tmp_path, monkeypatch):
    save = Folder.save

    def save_then_interrupt(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    request = {"outcomes": "lh_[ab]", "out": tmp_path} | OPTIONS
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("OGIVE_THREADS", "1")
        patch.setattr(Folder, "save", save_then_interrupt)
        og.fit_many(FORMULA, table, **request)
    stopped = og.load_many(tmp_path)
    assert stopped.status["status"].to_list() == ["fitted", "pending"]
    kept, resumed = stamps(stopped), stamps(og.fit_many(FORMULA, table, **request))
    assert list(resumed) == ["lh_a", "lh_b"]
    assert resumed["lh_a"] == kept["lh_a"]


def test_each_outcome_can_have_columns_of_its_own(table):
    data = table.select("age", "lh_a", "lh_b", lh_a_side=-(pl.col("lh_a") < 9).cast(int))
    fits = og.fit_many("log({y}) ~ age", data, outcomes="*", censored="{y}_side", **OPTIONS)
    assert list(fits) == ["lh_a"]
    assert fits["lh_a"].posterior.record.censored == ((table["lh_a"] < 9).sum(), 0)
    assert fits["lh_a"].posterior.model.response.text == "log(lh_a)"
    assert list(fits.failures) == ["lh_b"]
    assert "lh_b_side" in fits.failures["lh_b"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outcomes": "rh_*"}, "No outcome column matches"),
        ({"outcomes": ["lh_c"]}, "no column 'lh_c'"),
        ({"outcomes": []}, "empty"),
        ({"formula": "y ~ s(height)"}, "no column 'height'"),
        ({"formula": "log(y) ~ age"}, "Mark the outcome's place"),
        ({"family": "nonesuch"}, "no family"),
        ({"sigmas": "1"}, "no keyword 'sigmas'"),
        ({"seed": -1}, "seed"),
        ({"client": 4}, "Client"),
    ],
)
def test_a_fault_in_the_request_is_raised_before_any_work(table, tmp_path, change, message):
    request = {"formula": FORMULA, "data": table, "outcomes": "lh_*", "out": tmp_path / "out"}
    with pytest.raises(og.OgiveError, match=message):
        og.fit_many(**request | change)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("index", [None, "{", '[{"outcome": "a", "file": "../a.ogive"}]'])
def test_a_folder_without_a_sound_index_is_refused(tmp_path, index):
    if index:
        (tmp_path / "outcomes.json").write_text(index)
    with pytest.raises(og.FileError, match=r"outcomes\.json"):
        og.load_many(tmp_path)


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1, max_size=300).filter(str.strip))
def test_any_name_has_a_safe_file_name_and_a_place_in_the_formula(name):
    safe = safe_name(name)
    assert safe.isascii() and safe.replace("_", "").replace("-", "").isalnum() and len(safe) < 100
    assert name == name.swapcase() or safe.lower() != safe_name(name.swapcase()).lower()
    response = parse_formula(fill_expression("log({y})", name) + " ~ 1", response=True).response
    assert response.columns == (name,)


def test_charts_of_many_outcomes_are_those_of_single_charts(table):
    options = {"x": "age", "site": "site", "family": "NO"}
    fits = og.chart_many(table.drop(ODD, "lh_a"), outcomes="*", seed=1, **options)
    assert (list(fits), list(fits.failures)) == (["lh_b"], ["lh_flat"])
    alone = og.chart(table, y="lh_b", seed=seed_for("lh_b", 1), **options)
    assert fits["lh_b"].summary().equals(alone.summary())

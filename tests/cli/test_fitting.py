import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ogive as og

FILES = ["centiles.csv", "chart.png", "model.ogive", "report.html"]


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_the_demo_writes_everything_with_a_small_model(run, refusal):
    result = run("demo")
    assert result.status == 0
    assert "BCPE" in result.out
    assert names_in("ogive-demo") == FILES
    assert Path("ogive-demo/model.ogive").stat().st_size < 2_000_000
    assert Path("ogive-demo/chart.png").read_bytes().startswith(b"\x89PNG")
    curves = pl.read_csv("ogive-demo/centiles.csv")
    men = og.datasets.growth().filter(pl.col("age").is_between(35, 45), sex="M")
    median = curves.filter(age=40, sex="M", centile=50)["estimate"].item()
    assert median == pytest.approx(men["weight"].median(), rel=0.04)
    assert curves["age"].max() < 80
    assert "--force" in refusal("demo")


def test_two_commands_go_from_nhanes_files_to_a_patients_score(run, data_dir):
    people, measures = (data_dir / "nhanes" / f"{name}_L.xpt" for name in ("DEMO", "BMX"))
    rows = ["--join", measures, "--on", "SEQN", "--where", "RIDAGEYR >= 2 and RIDAGEYR < 80"]
    columns = ["--y", "BMXWT", "--x", "RIDAGEYR", "--by", "RIAGENDR"]
    assert run("chart", people, *rows, *columns, "--out", "weight").status == 0
    assert names_in("weight") == FILES
    assert "BMXWT" in Path("weight/report.html").read_text(encoding="utf-8")
    earlier_cycle = og.datasets.growth().filter(pl.col("age").is_between(2, 79))
    sex = pl.col("sex").replace_strict({"M": 1, "F": 2})
    earlier_cycle.select(RIDAGEYR="age", RIAGENDR=sex, BMXWT="weight").write_csv("new.csv")
    assert run("score", "weight/model.ogive", "new.csv", "--out", "scored.csv").status == 0
    z = pl.read_csv("scored.csv")["z"]
    assert z.null_count() == 0
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.08)


def test_fit_passes_on_its_options(run):
    rng = np.random.default_rng(1)
    data = pl.DataFrame({"x": rng.normal(size=300), "years": rng.uniform(1, 3, 300)})
    data.with_columns(n=rng.poisson(2 * data["years"])).write_csv("claims.csv")
    options = [
        "--centiles",
        "5,95",
        "--title",
        "Claims by x",
        "--family",
        "PO",
        "--exposure",
        "years",
        "--where",
        "x > -1",
        "--seed",
        7,
    ]
    result = run("fit", "claims.csv", "n ~ x", *options, "--out", "a/b", "--json")
    expected = og.fit("n ~ x", "claims.csv", family="PO", exposure="years", where="x > -1", seed=7)
    summary = json.loads(result.out)
    assert summary["rows"] == (data["x"] > -1).sum()
    assert_frame_equal(pl.DataFrame(summary["summary"]), expected.summary())
    assert names_in("a/b") == FILES
    assert set(pl.read_csv("a/b/centiles.csv")["centile"]) == {5, 95}
    assert "Claims by x" in Path("a/b/report.html").read_text(encoding="utf-8")


def test_a_subset_of_a_survey_keeps_the_whole_design(run):
    rng, unit = np.random.default_rng(1), np.arange(240) % 12
    design = {"stratum": unit // 2, "psu": unit % 2, "w": rng.uniform(1, 3, 240)}
    data = pl.DataFrame(design | {"y": rng.normal(size=240), "wanted": (unit != 3).astype(int)})
    data.write_csv("survey.csv")
    survey = ["--weights", "w", "--strata", "stratum", "--psu", "psu"]
    assert run("fit", "survey.csv", "y ~ 1", *survey, "--where", "wanted", "--out", "s").status == 0
    blanked = data.with_columns(y=pl.when(wanted=1).then("y"))
    expected = og.fit("y ~ 1", blanked, survey=og.Survey("w", "stratum", "psu"), seed=1)
    assert_frame_equal(og.load("s/model.ogive").summary(), expected.summary())


def test_the_destination_is_checked_before_the_fit(refusal, children, monkeypatch):
    monkeypatch.setattr("ogive.api.fitting.fit", lambda *_, **__: pytest.fail("It began to fit."))
    Path("file").touch()
    Path("data").mkdir()
    Path("data/centiles.csv").write_bytes(children.read_bytes())
    fit = ("fit", "data/centiles.csv", "weight ~ age", "--out")
    assert "is the input" in refusal(*fit, "data", "--force")
    assert "not a folder" in refusal(*fit, "file/inside")
    assert "--force" in refusal("fit", children, "weight ~ age", "--out", "data")
    assert "--weights" in refusal(*fit, "new", "--psu", "id")


def test_an_interrupt_is_quiet_and_leaves_earlier_results(run, children, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("ogive.report.render_report", interrupt)
    Path("out").mkdir()
    Path("out/model.ogive").write_text("earlier")
    result = run("fit", children, "weight ~ age", "--out", "out", "--force")
    assert (result.status, result.out, result.err) == (130, "", "")
    assert names_in("out") == ["model.ogive"]
    assert Path("out/model.ogive").read_text() == "earlier"


def test_many_outcomes_are_fitted_resumed_and_adapted(run, refusal):
    rng, site = np.random.default_rng(1), np.arange(400) % 8
    shift = np.array([-1, 0.5, 0, 1, -0.5, 0.2, -0.2, 2])[site]
    outcomes = {name: shift + rng.normal(size=400) for name in ("lh_a", "lh_b")}
    data = pl.DataFrame({"site": [f"s{each}" for each in site], "lh_flat": 1.0} | outcomes)
    data.filter(site < 7).write_csv("norms.csv")
    data.filter(site == 7).write_csv("controls.csv")
    command = ("fit", "norms.csv", "~ (1 | site)", "--y", "lh_*", "--sigma", 1, "--out", "norms")
    result = run(*command)
    assert result.status == 1
    assert pl.read_csv(result.out.encode())["status"].to_list() == ["failed", "fitted", "fitted"]
    written = {path: path.stat().st_mtime_ns for path in Path("norms").glob("*.ogive")}
    assert run(*command).out == result.out
    assert "--force" in refusal(*command, "--seed", 2)
    assert written == {path: path.stat().st_mtime_ns for path in Path("norms").glob("*.ogive")}
    score = ("score", "norms", "controls.csv")
    assert pl.read_csv(run(*score).out.encode())["lh_a_z"].mean() > 1
    adapted = pl.read_csv(run(*score, "--adapt", "controls.csv").out.encode())
    assert abs(adapted["lh_a_z"].mean()) < 0.25
    common = pl.read_csv(run("score", "norms", "norms.csv", "--harmonise").out.encode())
    means = common.group_by("site").agg(pl.mean("lh_a", "lh_a_harmonised"))
    assert means["lh_a_harmonised"].std() < 0.2 * means["lh_a"].std()
    assert "is the input" in refusal(*score, "--out", next(iter(written)), "--force")


def test_a_scheduler_gives_the_same_models_as_local_cores(run, children):
    from distributed import LocalCluster

    command = ("chart", children, "--y", "height", "--y", "bmi", "--x", "age", "--family", "NO")
    assert run(*command, "--out", "local").status == 0
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **settings) as cluster:
        assert run(*command, "--scheduler", cluster.scheduler_address, "--out", "far").status == 0
    for outcome in ("height", "bmi"):
        local, far = (og.load_many(folder).path(outcome) for folder in ("local", "far"))
        assert local.read_bytes() == far.read_bytes()

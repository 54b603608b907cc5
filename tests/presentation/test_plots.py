import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import ogive as og
from ogive.drawing import figure_bytes
from ogive.plots import plot_fit


def curves(axes):
    return [line.get_xydata() for line in axes.get_lines() if line.get_marker() == "None"]


def points(axes, marker="o"):
    found = [line.get_xydata() for line in axes.get_lines() if line.get_marker() == marker]
    return np.concatenate([np.empty((0, 2)), *found])


def titles(figure):
    return [axes.get_title("left") for axes in figure.axes]


def texts(axes):
    return [text.get_text() for text in axes.texts]


def test_each_panel_has_its_groups_rows_and_labelled_centiles(chart, people):
    figure = chart.plot(centiles=[97, 3, 50])
    assert titles(figure) == ["sex = F", "sex = M"]
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()
    for axes, sex, shift in zip(figure.axes, "FM", (0, 5), strict=True):
        assert texts(axes) == ["3rd", "50th", "97th"]
        assert len(axes.collections) == 3
        assert np.array_equal(points(axes), people[7:].filter(sex=sex)["age", "y"])
        for curve, p in zip(curves(axes), (0.03, 0.5, 0.97), strict=True):
            truth = stats.norm(10 + curve[:, 0] + shift, 2).ppf(p)
            assert curve[:, 1] == pytest.approx(truth, abs=0.9)


@pytest.mark.parametrize("kind", [pl.Boolean, pl.Int64])
def test_a_yes_or_no_covariate_gets_a_panel_and_rows_for_each_value(people, kind):
    table = people.with_columns(male=(pl.col("sex") == "M").cast(kind))
    fit = og.fit("y ~ age + male", table, family="NO", sigma="1", seed=1)
    figure = fit.plot(centiles=[50])
    assert titles(figure) == ["male = 0", "male = 1"]
    for axes, sex in zip(figure.axes, "FM", strict=True):
        assert np.array_equal(points(axes), people.filter(sex=sex)["age", "y"])
    medians = fit.centiles(centiles=50).filter(age=10)
    assert medians["male"].to_list() == [0, 1]
    assert medians["estimate"].to_list() == pytest.approx([20, 25], abs=0.4)
    assert fit.check().precision["group"].unique().sort().to_list() == ["male 0", "male 1"]
    assert "male = 1" in fit.report()
    with pytest.raises(og.DataError, match="neither 0 nor 1 in row 1"):
        fit.plot(points={"age": 4, "male": 0.5, "y": 15})


def test_a_lone_yes_or_no_covariate_gives_two_histograms_and_a_share_stays_a_number(people):
    table = people.with_columns(male=pl.col("sex") == "M", share=(pl.col("z") - 2.5).clip(0, 1))
    fit = og.fit("y ~ male", table, family="NO", seed=1)
    assert titles(fit.plot()) == ["male = 0", "male = 1"]
    assert fit.centiles(centiles=50)["male"].to_list() == [0, 1]
    assert "male = 1" in fit.report()
    assert og.fit("y ~ share", table, family="NO", seed=1).centiles()["share"].n_unique() > 2


def test_a_loaded_fit_draws_the_same_curves_with_no_rows(chart, loaded):
    before, after = chart.plot().axes[1], loaded.plot().axes[1]
    assert np.array_equal(curves(before), curves(after))
    assert len(curves(after)) == 7
    assert not points(after).size


def test_a_patient_goes_in_the_right_panel_and_always_shows(loaded):
    women, men = loaded.plot(points={"AGE": [4, 25], "sex": "M", "y": ["19", ">500"]}).axes
    assert not points(women).size
    assert points(men).tolist() == [[4, 19]]
    assert points(men, "^").tolist() == [[25, 500]]
    assert men.get_xlim()[1] > 25 and men.get_ylim()[1] > 500


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"points": {"age": [4], "sex": ["X"], "y": [1]}}, "'X'"),
        ({"points": {"age": [4], "y": [1]}}, "sex"),
        ({"points": {"age": [4, None], "sex": "F", "y": 1}}, "row 2"),
        ({"centiles": [0, 50]}, "above 0"),
        ({"x": "sex"}, "numeric"),
        ({"prob": 90}, "prob"),
        ({"kind": "pie"}, "kind"),
        ({"kind": "effects", "centiles": [50]}, "effects"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_bad_options_are_named(chart, options, message):
    with pytest.raises(og.OgiveError, match=message):
        chart.plot(**options)


def test_censored_rows_are_marked_at_their_limit(censored, people):
    marked = points(censored.plot().axes[0], "v")
    assert len(marked) == len(people.filter(pl.col("y") < 14, sex="F"))
    assert set(marked[:, 1]) == {14}


def test_a_million_rows_make_a_small_file_and_a_wild_one_is_counted(chart):
    many = chart.observations.take(np.arange(1_000_000) % chart.observations.y.size)
    figure = plot_fit(chart.posterior, many)
    assert len(figure_bytes(figure, "svg")) < 1_000_000
    assert "random 20,000" in figure.get_supxlabel()

    wild = replace(chart.observations, y=np.append(chart.observations.y[:-1], 30_000))
    figure = plot_fit(chart.posterior, wild)
    assert figure.axes[0].get_ylim()[1] < 50
    assert "Off the scale: 1 point." in figure.get_supxlabel()


def test_with_no_covariate_the_density_lies_over_a_weighted_histogram():
    y = np.linspace(-3, 3, 241)
    table = {"y": y, "n": np.rint(200 * stats.norm.pdf(y))}
    (axes,) = og.fit("y ~ 1", table, family="NO", frequency="n", seed=1).plot().axes
    x, density = curves(axes)[0].T
    assert density == pytest.approx(stats.norm.pdf(x), abs=0.015)
    for bar in axes.patches:
        assert bar.get_height() == pytest.approx(stats.norm.pdf(bar.get_center()[0]), abs=0.07)
    assert texts(axes) == ["3rd", "50th", "97th"]


def test_a_count_is_drawn_at_the_rows_own_trials(coin):
    x, shares = points(coin.plot().axes[0]).T
    assert shares == pytest.approx(stats.betabinom(50, 22, 42).pmf(x), abs=0.001)


def test_a_rate_is_drawn_per_unit_of_exposure(people):
    fit = og.fit("claims ~ age", people, family="PO", exposure="years", seed=1)
    (axes,) = fit.plot().axes
    age, years, claims = people["age", "years", "claims"].to_numpy().T
    best = optimize.minimize(
        lambda b: -stats.poisson.logpmf(claims, years * np.exp(b[0] + b[1] * age)).mean(), [0, 0]
    ).x
    for (x, rate), tolerance in ((curves(axes)[0].T, 0.01), (points(axes).T, 0.3)):
        assert rate == pytest.approx(np.exp(best[0] + best[1] * x), rel=tolerance)
    assert not points(fit.plot(centiles=[50]).axes[0]).size


def test_an_offset_is_held_and_its_rows_are_left_out(people):
    figure = og.fit("claims ~ offset(log(years))", people, family="PO", seed=1).plot()
    assert "At years = " in figure.get_supxlabel()
    assert not figure.axes[0].patches


def test_a_yes_or_no_is_drawn_as_a_probability(people):
    table = people.with_columns(high=(pl.col("y") > 22).cast(int))
    probability = curves(og.fit("high ~ age", table, family="BI", seed=1).plot().axes[0])[0][:, 1]
    assert 0 < probability[0] < 0.05 and 0.95 < probability[-1] < 1


def test_several_covariates_give_each_terms_effect(rated):
    figure = rated.plot()
    assert titles(figure) == ["mu: age", "mu: z", "mu: sex", "mu: (1 | site)"]
    assert np.polyfit(*curves(figure.axes[0])[1].T, 1)[0] == pytest.approx(1 / 20, abs=0.006)
    assert len(points(figure.axes[3])) == 30
    assert "At z = " in rated.plot(x="age").get_supxlabel()


def test_surfaces_and_curves_by_level_have_effects(people):
    fit = og.fit("y ~ te(age, z) + z:sex", people, family="NO", sigma="1", seed=1)
    panels = dict(zip(titles(figure := fit.plot()), figure.axes, strict=True))
    assert (panels["mu: te(age, z)"].get_xlabel(), panels["mu: te(age, z)"].get_ylabel()) == (
        "age",
        "z",
    )
    assert [text.get_text() for text in panels["mu: z:sex"].get_legend().texts] == [
        "sex = F",
        "sex = M",
    ]


def test_a_trace_has_every_chain_of_the_quantities_named(chart):
    figure = chart.plot_trace(["sigma", "mu.sd(*"])
    assert titles(figure)[::2] == ["sigma", "mu.sd(s(age):sex[F])", "mu.sd(s(age):sex[M])"]
    chains = curves(figure.axes[1])
    assert len(chains) == 4
    assert np.mean(chains, axis=(0, 1))[1] == pytest.approx(2, abs=0.15)
    with pytest.raises(og.ModelError, match="'sigma'"):
        chart.plot_trace("tau")


def test_the_coins_posterior_has_its_exact_interval_and_tail(coin):
    (axes,) = coin.plot_posterior(prob=0.94, kind="hdi", reference=0.5).axes
    above = stats.beta(22, 42).sf(0.5)
    assert texts(axes) == [
        "mean 0.344, interval 0.234 to 0.455",
        f"{1 - above:.1%} below 0.5, {above:.1%} above",
    ]
    with pytest.raises(og.ModelError, match="reference"):
        coin.plot_posterior(reference="half")


def test_a_sampled_posterior_is_a_density(chart):
    (axes,) = chart.plot_posterior(reference={"sigma": 100}).axes
    x, density = curves(axes)[0].T
    assert np.trapezoid(density, x) == pytest.approx(1, abs=0.01)
    assert texts(axes)[1] == "100.0% below 100, 0.0% above"


def test_a_check_has_a_worm_for_each_part(chart, rated):
    for fit, first in ((chart, "Rows below each centile"), (rated, "Rootogram")):
        check = fit.check()
        assert titles(check.plot()) == [first, *check.worm["label"].unique(maintain_order=True)]


def test_a_reference_is_drawn_by_its_formula():
    table = {"age": [0, 10] * 2, "sex": list("FFMM"), "L": 1, "M": [10, 20, 30, 40], "S": 0.1}
    reference = og.Reference.from_lms(table, x="age", y="weight", by="sex")
    men = reference.plot(centiles=[97], points={"age": 5, "sex": "M", "weight": 33}).axes[1]
    assert curves(men)[0][-1] == pytest.approx([10, 40 * (1 + 0.1 * stats.norm.ppf(0.97))])
    assert points(men).tolist() == [[5, 33]]
    with pytest.raises(og.DataError, match="'X'"):
        reference.plot(points={"age": 5, "sex": "X", "weight": 33})


def test_names_stay_text_even_when_the_user_saves_the_figure(hostile):
    fit = hostile.fit
    chart = fit.plot(title="$\\bad{$")
    assert chart.axes[0].get_ylabel() == hostile.y
    for figure in (chart, fit.plot(kind="effects"), fit.plot_trace(), fit.check().plot()):
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=30)
        assert buffer.getvalue().startswith(b"\x89PNG")

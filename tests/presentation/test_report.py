import html
import re
from dataclasses import replace

import polars as pl
import pytest
from msgspec import structs
from scipy import stats

import ogive as og
from ogive.model.posterior import Choice
from ogive.report import render_report


def sections(page):
    """Each section's text, with a bar after each table cell."""
    found = re.findall(r'<section id="(\w+)"[^>]*>(.*?)</section>', page, re.DOTALL)
    cells = {name: re.sub(r"</td>|<small>", " | ", body) for name, body in found}
    return {n: " ".join(html.unescape(re.sub("<[^>]*>", " ", t)).split()) for n, t in cells.items()}


@pytest.fixture(scope="module")
def page(chart, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    chart.report(path, centiles=[2.5, 50, 97.5])
    return sections(path.read_text("utf-8"))


def test_the_verdict_comes_first(page):
    assert " ".join(page) == "verdict chart centiles checks convergence exclusions model methods"
    assert page["verdict"].startswith("Passed")


def test_the_tables_hold_the_fits_centiles(page, chart):
    men = page["centiles"].partition("sex = M")[2]
    assert men.startswith(" age 2.5th 50th 97.5th")
    shown = [float(each) for each in re.findall(r"[\d.]+", men.partition("| 10 |")[2])[:9]]
    fitted = chart.centiles({"age": [10], "sex": "M"}, [2.5, 50, 97.5])
    assert shown == pytest.approx(
        fitted["estimate", "lower", "upper"].to_numpy().ravel(), abs=0.051
    )
    assert shown[::3] == pytest.approx(stats.norm(25, 2).ppf([0.025, 0.5, 0.975]), abs=0.5)


def test_the_methods_are_those_of_this_fit(page, chart):
    draws = chart.posterior.coefficients.shape[1]
    for phrase in (
        "y in 793 observations",
        "normal (NO)",
        "excluded 7 (missing y)",
        "(mu, identity link) depended on a smooth of age",
        "for each level of sex (8 basis functions)",
        "(sigma, log link) was constant",
        f"{draws:,} draws from each of 4 chains",
        "(seed 1)",
        f"Ogive {og.__version__}",
    ):
        assert phrase in page["methods"]
    assert not re.search("censor|survey|exposure|andom|chosen|held-out", page["methods"])
    assert "Given | 800 | Excluded: missing y | 7 | Fitted | 793" in page["exclusions"]


def test_a_wrong_model_fails_at_the_top(people):
    skewed = people.select(y=(pl.col("y") / 5).exp())
    page = sections(og.fit("y ~ 1", skewed, family="NO", seed=1).report())
    assert page["verdict"].startswith("Failed")
    assert "showed misfit" in page["methods"]


def test_a_loaded_fit_claims_no_check_until_it_has_rows(loaded, people):
    page = sections(loaded.report())
    assert page["verdict"].startswith("Not checked")
    assert "checks" not in page and "Worm" not in page["methods"]
    assert "on 60 held-out observations" in sections(loaded.report(data=people.head(60)))["methods"]


def test_an_unconverged_fit_and_the_candidates_tried_are_shown(loaded):
    choices = (Choice("BCT", "did not converge"), Choice("NO", "chosen", -12.34, 0.0, chosen=True))
    record = structs.replace(loaded.posterior.record, converged=False, choices=choices)
    page = sections(render_report(replace(loaded.posterior, record=record), None))
    assert page["verdict"].startswith("Do not use")
    assert "unreliable" in page["methods"]
    assert "BCT | did not converge" in page["choices"]
    assert "NO | chosen | -12.3" in page["choices"]


def test_an_exact_fit_claims_no_sampler(coin):
    page = sections(coin.report())
    assert f"The prior was {og.priors.Beta(7, 7)} on mu." in page["methods"]
    assert f"{og.priors.Beta(22, 42)}, is exact" in page["methods"]
    assert "Monte Carlo" not in page["methods"]
    assert "Mean per trial all rows | 0.34" in page["centiles"]


def test_counts_get_effects_means_and_their_own_checks(rated):
    page = sections(rated.report())
    assert page["chart"].startswith("Effects")
    assert "Dispersion and zeros" in page["checks"]
    assert "random intercepts for site (30 levels)" in page["methods"]
    assert "proportional to the exposure, years" in page["methods"]


def test_censoring_and_a_survey_reach_the_methods(people):
    table = people.with_columns(side=-(pl.col("z") < 0.1).cast(int))
    survey = og.Survey(weights="years", psu="site")
    fit = og.fit("y ~ age", table, family="NO", censored="side", survey=survey, seed=1)
    methods = sections(fit.report())["methods"]
    assert f"{-table['side'].sum()} values as left-censored" in methods
    assert "weights (years) and sampling units (site), which has 29 degrees" in methods


def test_an_unknown_option_is_refused(loaded):
    with pytest.raises(og.ModelError, match="colour"):
        loaded.report(colour="red")

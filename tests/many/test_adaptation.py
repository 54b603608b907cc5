import numpy as np
import polars as pl
import pytest
from scipy import stats

import ogive as og
from ogive.results.new_groups import EffectPrior

FORMULA = "y ~ s(age) + (1 | site)"


@pytest.fixture(scope="module")
def fit(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("adapt") / "norm.ogive"
    og.fit(FORMULA, study, family="NO", seed=1).save(path)
    return og.load(path)


def middle(scan, rng, *arguments, **effects):
    """Rows well inside the fitted ages."""
    return scan(rng, *arguments, **effects).filter(pl.col("age").is_between(21, 79))


def width(scores):
    return (scores["z_upper"] - scores["z_lower"]).mean()


def draws_of(fit, name):
    return fit.posterior.coefficients[
        ..., fit.posterior.model.coefficient_names.index(name)
    ].ravel()


def test_a_shifted_site_is_centred_and_its_intervals_narrow(fit, scan):
    rng = np.random.default_rng(1)
    people, controls = (middle(scan, rng, "new", n, 1.0, 1.3) for n in (2000, 120))
    scores = [fit.adapt(controls.head(n), seed=1).score(people) for n in (5, 20, 100)]
    before = fit.score(people)
    assert before["z"].mean() > 0.8
    assert abs(scores[-1]["z"].mean()) < 0.25
    assert scores[-1]["z"].std() == pytest.approx(1, abs=0.15)
    assert width(before) > width(scores[0]) > 1.3 * width(scores[1]) > 2 * width(scores[2])
    assert scores[-1]["note"].str.contains("site").sum() == 0


@pytest.mark.parametrize(
    ("count", "shift", "stretch"), [(5, 1, 1.3), (20, 1, 1.3), (100, 1, 1.3), (20, 6, 1)]
)
def test_it_agrees_with_a_full_refit(fit, study, scan, count, shift, stretch):
    rng = np.random.default_rng(2)
    people = middle(scan, rng, "new", 300, shift, stretch)
    controls = middle(scan, rng, "new", 2 * count, shift, stretch).head(count)
    adapted = fit.adapt(controls, seed=1).score(people)
    refitted = og.fit(FORMULA, pl.concat([study, controls]), family="NO", seed=1).score(people)
    assert (adapted["z"] - refitted["z"]).abs().mean() < 0.1
    assert width(adapted) == pytest.approx(width(refitted), rel=0.15)


@pytest.mark.parametrize(("count", "limit"), [(2, -np.inf), (12, 10.5)])
def test_effects_match_quadrature(study, scan, count, limit):
    """Each draw's rank in its own conditional posterior, found on a grid, must be uniform."""
    fit = og.fit("y ~ (1 | site)", study.with_columns(side=0), family="NO", censored="side", seed=1)
    y = scan(np.random.default_rng(3), "new", count, 1.0, 1.5)["y"].to_numpy()
    below = y < limit
    controls = {"site": "new", "y": np.maximum(y, limit), "side": -1 * below}
    adapted = fit.adapt(controls, seed=1)
    grids = np.linspace(-5, 6, 111)[:, None], np.linspace(-1.5, 2, 71)[None, :]
    log_prior = 0
    for grid, sd in zip(grids, fit.posterior.scales.reshape(-1, 2).T, strict=True):
        prior = EffectPrior.matching(sd[:, None, None] ** 2)
        log_prior = log_prior + stats.t.logpdf(grid, prior.freedom, scale=prior.root[0, 0])
    names = ("mu.Intercept", "sigma.Intercept", "mu.(1|site)[new]", "sigma.(1|site)[new]")
    ranks = []
    for mu, log_sigma, *effects in np.array([draws_of(adapted, n) for n in names]).T[::4]:
        normal = stats.norm(mu + grids[0], np.exp(log_sigma + grids[1]))
        log_density = log_prior + normal.logpdf(y[~below, None, None]).sum(axis=0)
        density = np.exp(log_density + (below.sum() * normal.logcdf(limit) if below.any() else 0))
        margins = density.sum(axis=1) / density.sum(), density.sum(axis=0) / density.sum()
        triples = zip(effects, grids, margins, strict=True)
        ranks.append([np.interp(e, grid.ravel(), p.cumsum() - p / 2) for e, grid, p in triples])
    assert stats.kstest(ranks, "uniform").pvalue.min() > 0.005


def test_the_prior_is_the_t_that_an_inverse_gamma_variance_gives():
    variances = stats.invgamma(10, scale=10 * 0.3**2).rvs(200_000, random_state=0)
    prior = EffectPrior.matching(variances[:, None, None])
    assert (prior.freedom, prior.root[0, 0]) == pytest.approx((20, 0.3), rel=0.02)


def test_several_sites_save_load_and_leave_known_sites_alone(fit, study, scan, tmp_path):
    rng = np.random.default_rng(4)
    controls = pl.concat([middle(scan, rng, "high", 80, 1.5), middle(scan, rng, "low", 80, -1.5)])
    adapted = fit.adapt(controls, seed=1)
    adapted.save(tmp_path / "adapted.ogive")
    scores = og.load(tmp_path / "adapted.ogive").score(controls)
    assert scores.equals(fit.adapt(controls, seed=1).score(controls))
    assert scores.group_by("site").agg(pl.col("z").mean())["z"].abs().max() < 0.15
    np.testing.assert_allclose(adapted.score(study)["z"], fit.score(study)["z"], atol=1e-9)


def test_a_slope_of_the_sites_own(scan):
    rng = np.random.default_rng(5)
    sites = (scan(rng, f"s{k}", 100, rng.normal(), slope=rng.normal(0, 0.03)) for k in range(10))
    fit = og.fit("y ~ s(age) + (age | site)", pl.concat(sites), family="NO", sigma="1", seed=1)
    controls, people = (middle(scan, rng, "new", 200, 1.0, slope=0.06) for _ in range(2))
    scores = fit.adapt(controls, seed=1).score(people)
    assert (scores["z"] - scores["truth"]).abs().mean() < 0.2


def test_subjects_within_a_new_site(scan):
    rng = np.random.default_rng(6)

    def visits(site, subjects, shift):
        rows = scan(rng, site, 3 * subjects, shift + rng.normal(size=subjects).repeat(3))
        return rows.with_columns(subject=np.repeat([f"{site}-{k}" for k in range(subjects)], 3))

    data = pl.concat(visits(f"s{k}", 15, rng.normal()) for k in range(8))
    fit = og.fit("y ~ age + (1 | site) + (1 | subject)", data, family="NO", sigma="1", seed=1)
    controls = visits("new", 30, 1.5)
    adapted = fit.adapt(controls, seed=1)
    refitted = og.fit(
        "y ~ age + (1 | site) + (1 | subject)", pl.concat([data, controls]), sigma="1", seed=1
    )
    ours, theirs = adapted.score(controls), refitted.score(controls)
    assert (ours["z"] - theirs["z"]).abs().mean() < 0.1
    assert width(ours) == pytest.approx(width(theirs), rel=0.1)
    with pytest.raises(og.ModelError, match="group= must be one of 'site', 'subject'"):
        adapted.harmonise(controls)
    moved = adapted.harmonise(controls, group="site").select(pl.col("y") - pl.col("harmonised"))
    assert moved["y"].std() < 1e-6
    assert moved["y"].mean() == pytest.approx(
        np.median(draws_of(adapted, "mu.(1|site)[new]")), abs=0.1
    )


def test_unusable_controls_are_left_out_with_a_notice(fit, scan, capsys):
    good = middle(scan, np.random.default_rng(7), "new", 20).select("site", "age", "y")
    bad = pl.DataFrame({"site": ["new", "new", None], "age": [50.0, 200, 50], "y": [None, 9.0, 9]})
    adapted = fit.adapt(pl.concat([bad, good]), seed=1)
    assert "rows 1, 2, 3" in capsys.readouterr().err
    assert adapted.score(good).equals(fit.adapt(good, seed=1).score(good))


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"site": ["new", "s3"], "age": 50, "y": [9, 11]}, r"already knows site 's3' \(row 2\)"),
        ({"site": "S3", "age": 50, "y": [9, 11]}, "letter case"),
        ({"age": 50, "y": [9, 11]}, "no column 'site'"),
        ({"site": "new", "age": 50, "y": [None, None]}, "No control can be used"),
        ({"site": [], "age": [], "y": []}, "No control can be used"),
        ({"site": "new", "age": [30, 40, 50], "y": 0}, "has the value 0"),
    ],
)
def test_bad_controls_are_refused(fit, controls, message):
    with pytest.raises(og.DataError, match=message):
        fit.adapt(controls)


@pytest.mark.parametrize("method", ["adapt", "harmonise"])
def test_a_model_without_groups_is_refused(study, method):
    with pytest.raises(og.ModelError, match=r"\(1 \| site\)"):
        getattr(og.fit("y ~ age", study, seed=1), method)(study)


def test_harmonised_values_are_those_of_the_common_reference(fit, study):
    found = fit.harmonise(study).with_columns(right=pl.col("common") + pl.col("truth"))
    assert (found["y"] - found["right"]).abs().mean() > 0.3
    assert (found["harmonised"] - found["right"]).abs().mean() < 0.12
    covered = found["right"].is_between(found["harmonised_lower"], found["harmonised_upper"])
    assert covered.mean() > 0.9


def test_harmonising_notes_missing_values_limits_and_new_sites(fit):
    rows = {"site": ["s1", "s1", "s1", "other"], "age": 50, "y": ["9", None, "<9", "9"]}
    known, missing, limit, unseen = fit.harmonise(rows).to_dicts()
    assert missing["harmonised"] is None
    assert "missing" in missing["note"]
    assert (limit["harmonised"], limit["harmonised_lower"]) == (known["harmonised"], -np.inf)
    assert "new site" in unseen["note"]
    assert unseen["harmonised_lower"] < 8.5 < 9.5 < unseen["harmonised_upper"]

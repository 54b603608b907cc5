import numpy as np
import polars as pl
import pytest
from scipy import stats

from ogive.errors import ModelError
from ogive.families.links import LINKS
from ogive.maths.evaluate import Function
from ogive.priors import Beta, Gamma, HalfNormal, Normal, StudentT, Uniform
from ogive.terms.algebra import dense

RICH = "y ~ age * sex + I(age^2) + s(z, by=sex) + (age | site) + (z | code)"


def test_default_priors_have_the_documented_sizes(build, people):
    draws = build("y ~ z + (1 | site)", people).prior_draws()
    y, z = people["y"].to_numpy(), people["z"].to_numpy()
    centre = draws["mu.Intercept"] + z.mean() * draws["mu.z"]
    assert centre.mean() == pytest.approx(y.mean(), abs=0.15 * y.std())
    assert centre.std() == pytest.approx(2.5 * y.std(), rel=0.05)
    assert draws["mu.z"].std() == pytest.approx(2.5 * y.std() / z.std(), rel=0.05)
    assert draws["sigma.z"].std() == pytest.approx(1.5 / z.std(), rel=0.05)
    assert stats.kstest(draws["mu.sd(1|site)"], "expon", (0, 2 * y.std())).pvalue > 0.01


@pytest.mark.parametrize("terms", [RICH[4:], "te(age, z)", "s(age, monotone=True)"])
def test_field_case_18_priors_follow_the_units_of_y_and_x(build, people, terms):
    other = people.with_columns(y=pl.col("y") * 1e6, age=pl.col("age") * 12 + 2000)
    expected = build(f"y ~ {terms}", people).prior_curves()
    np.testing.assert_allclose(
        build(f"y ~ {terms}", other).prior_curves() / 1e6, expected, atol=1e-5
    )


def test_field_case_19_a_frequency_gives_the_prior_of_repeated_rows(build, people):
    steep = people.with_columns(y=pl.col("y") + 40 * (pl.col("age") - 17.9).log())
    counted = build(RICH + " + s(age)", steep.with_columns(n="code"), frequency="n")
    repeated = build(RICH + " + s(age)", steep[np.repeat(np.arange(400), steep["code"])])
    np.testing.assert_allclose(
        counted.prior_curves(people), repeated.prior_curves(people), atol=1e-6
    )


def test_the_sampler_and_the_user_see_the_same_predictor(build, people):
    built = build(RICH, people, priors={"mu.age": HalfNormal(1)})
    problem, rng = built.problem, np.random.default_rng(0)
    theta, hypers = rng.normal(size=len(problem.prior.sd)), np.zeros(len(problem.hyperparameters))
    beta, coefficients = problem.coefficients(theta), built.layout.unpack(theta, hypers)[0]
    for eta, designs in problem.parts[0].predictors.items():
        seen = sum(dense(design, beta.size) for design in designs) @ beta
        np.testing.assert_allclose(seen, built.matrix(parameter=eta.detail[4:]) @ coefficients)
    assert (problem.levels, problem.effects) == (9, 4)
    last = np.array(built.model.coefficient_names)[np.argsort(built.layout.positions)][-4:]
    assert list(last) == [f"{p}.({e}|site)[s8]" for p in ("mu", "sigma") for e in ("1", "age")]


@pytest.mark.parametrize("group", ["site", "code"])
def test_random_effects_have_the_covariance_that_their_scales_report(build, people, group):
    built = build("y ~ (age + z | site) + (age + z | code)", people, sigma="1")
    coefficients, scales = built.layout.prior_draws(np.random.default_rng(0), 5000)
    placed = next(p for p in built.model.placed() if getattr(p.term, "group", "") == group)
    roots = np.linalg.cholesky(placed.term.covariance(scales[:, placed.scales]))
    white = np.linalg.solve(roots, coefficients[:, placed.coefficients][:, -3:, None])[..., 0]
    np.testing.assert_allclose(np.cov(white.T), np.eye(3), atol=0.06)


def test_many_groups_make_nothing_dense(build):
    rng = np.random.default_rng(0)
    data = {"y": rng.normal(size=40_000), "g": np.arange(40_000) // 2}
    problem = build("y ~ (1 | g)", data).problem
    assert (problem.levels, problem.coefficients.linear.shape) == (20_000, (2, 2))


def test_each_curve_is_centred_on_its_own_rows(build, people):
    built = build("y ~ s(age, by=sex) + te(age, z) + s(z, by=sex, monotone=True)", people)
    coefficients = built.layout.prior_draws(np.random.default_rng(0), 5)[0]
    for placed in built.model.placed()[2:7]:
        curves = built.matrix()[:, placed.coefficients] @ coefficients[:, placed.coefficients].T
        rows = (people["sex"] == "M").to_numpy() | (placed.term.by is None)
        np.testing.assert_allclose(curves[rows].mean(axis=0), 0, atol=1e-9)


@pytest.mark.parametrize(("direction", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_every_draw_of_a_monotone_curve_is_monotone(build, people, direction, sign):
    built = build(f"y ~ s(age, by=sex, monotone='{direction}')", people)
    curves = built.prior_curves(pl.DataFrame({"age": np.linspace(16, 62, 300), "sex": "M"}), 200)
    assert (sign * np.diff(curves, axis=0) > -1e-9).all()


@pytest.mark.parametrize(
    ("name", "prior", "expected", "options"),
    [
        ("mu.age", StudentT(4, 1, 2), stats.t(4, 1, 2), {}),
        ("mu.age", HalfNormal(2), stats.halfnorm(0, 2), {}),
        ("mu.age", Uniform(-3, -1), stats.uniform(-3, 2), {}),
        ("mu.Intercept", Normal(0, 10), stats.norm(0, 10), {}),
        ("sigma", Gamma(shape=3, rate=2), stats.gamma(3, scale=0.5), {}),
        ("sigma", Normal(1, 2), stats.truncnorm(-0.5, np.inf, 1, 2), {}),
        ("sigma", Uniform(0, 4), stats.uniform(0, 4), {}),
        ("sigma", Beta(3, 2), stats.beta(3, 2), {}),
        ("sigma", HalfNormal(3), stats.halfnorm(0, 3), {"links": {"sigma": "identity"}}),
        ("sigma", HalfNormal(3), stats.halfnorm(0, 3), {"links": {"sigma": "sqrt"}}),
        ("sigma", Uniform(1, 9), stats.uniform(1, 8), {"links": {"sigma": "inverse"}}),
        ("sigma", HalfNormal(3), stats.halfnorm(0, 3), {"links": {"sigma": "inverse"}}),
    ],
)
def test_a_stated_prior_is_the_density_that_the_sampler_sees(
    build, people, name, prior, expected, options
):
    built = build("y ~ age", people, sigma="1", priors={name: prior}, **options)
    (flat,), part = built.layout.flats, built.problem.parts[-1]
    theta = np.zeros((100_001, 3))
    theta[:, flat.parameter] = np.sinh(np.linspace(-5, 5, len(theta)))
    ((u, (design,)),) = part.predictors.items()
    entry = built.problem.coefficients(theta)[:, design.columns[0, 0]]
    log_density = np.nan_to_num(
        Function([u], [part.log_density]).interpreted(entry)[0], nan=-np.inf
    )
    assert np.isfinite(log_density[len(theta) // 2])
    mass = np.exp(log_density) * np.gradient(theta[:, flat.parameter])
    column = built.model.coefficient_names.index(name if "." in name else f"{name}.Intercept")
    values = built.layout.unpack(theta, np.zeros((len(theta), 0)))[0][:, column]
    values = flat.stated.link.invert(values)
    for p in (0.1, 0.5, 0.9):
        assert mass[values < expected.ppf(p)].sum() / mass.sum() == pytest.approx(p, abs=2e-3)
    drawn = flat.stated.link.invert(built.prior_draws()[built.model.coefficient_names[column]])
    assert stats.kstest(drawn, expected.cdf).pvalue > 0.001


def test_normal_priors_on_coefficients_hold_in_the_users_units(build, people):
    priors = {"mu.Intercept": Normal(60, 3), "mu.age": Normal(0, 2), "mu.code": Normal(1, 0.5)}
    built = build("y ~ age * C(code)", people, priors=priors | {"mu.code[3]": Normal(0, 4)})
    draws = built.prior_draws()
    wanted = {"Intercept": (60, 3), "age": (0, 2), "code[2]": (1, 0.5), "code[3]": (0, 4)}
    for name, normal in wanted.items():
        assert stats.kstest(draws[f"mu.{name}"], stats.norm(*normal).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("prior", "expected"),
    [(HalfNormal(2), stats.halfnorm(0, 2)), (Uniform(1, 3), stats.uniform(1, 2))],
)
def test_a_prior_on_a_scale_has_its_jacobian(build, people, prior, expected):
    built = build("y ~ s(age, by=sex)", people, sigma="1", priors={"mu.sd(s(age,by=sex))": prior})
    hyper, grid = built.problem.hyperparameters[1], np.linspace(-15, 5, 40_001)
    mass = np.exp(Function([hyper.variable], [hyper.log_prior]).interpreted(grid)[0])
    theta = np.zeros(len(built.problem.prior.sd))
    scales = built.layout.unpack(theta, np.column_stack([grid, grid]))[1][:, 1]
    np.testing.assert_allclose(np.cumsum(mass) / mass.sum(), expected.cdf(scales), atol=2e-3)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"mu.agee": Normal()}, r"Did you mean 'mu.age'.*mu.sd\(1\|site\)"),
        ({"mu": Normal()}, "varies between rows"),
        ({"sigma": Uniform(-2, -1)}, "no weight"),
        ({"sigma": HalfNormal(), "sigma.Intercept": Normal()}, "only one"),
    ],
)
def test_a_misplaced_prior_is_refused(build, people, priors, message):
    with pytest.raises(ModelError, match=message):
        build("y ~ age + (1 | site)", people, sigma="1", priors=priors)


@pytest.mark.parametrize("link", ["log", "identity", "sqrt", "inverse"])
def test_the_start_is_near_the_data_on_any_link(build, people, link):
    built = build("y ~ age + s(z) + offset(0 * z + 0.001)", people, family="GA", links={"mu": link})
    start = built.layout.unpack(np.zeros(len(built.problem.prior.sd)), np.zeros(2))[0]
    mu = LINKS[link].invert(built.matrix() @ start + 0.001)
    np.testing.assert_allclose(mu, people["y"].mean(), rtol=0.01)


@pytest.mark.parametrize("lone", ["a", "c"])
def test_a_level_with_one_row_has_nearly_the_spread_of_the_commonest(build, people, lone):
    built = build("y ~ g", people.with_columns(g=pl.Series([lone] + ["b"] * 299 + ["d"] * 100)))
    rows = built.matrix(pl.DataFrame({"g": [lone, "b", "d"]}), "sigma")
    values = rows @ built.layout.prior_draws(np.random.default_rng(0), 4000)[0].T
    np.testing.assert_allclose((values[[0, 2]] - values[1]).std(axis=1), [0.3, 1.5], rtol=0.05)


def test_a_vague_prior_does_not_move_the_start_out_of_bounds(build):
    options = {"links": {"mu": "identity"}, "priors": {"mu.Intercept": Normal(0, 100)}}
    built = build("y ~ 1", {"y": [0, 0, 1, 0, 1]}, family="PO", **options)
    assert 0.2 < built.layout.unpack(np.zeros(1), np.zeros(0))[0][0] < 0.6

import time

import msgspec
import numpy as np
import polars as pl
import pytest

from ogive.errors import DataError, FormulaError, ModelError
from ogive.families import FAMILIES
from ogive.model.learning import resolve_formulas
from ogive.model.structure import Model


def mu_names(built):
    return [name[3:] for name in built.model.coefficient_names if name.startswith("mu.")]


@pytest.mark.parametrize(
    ("terms", "names"),  # the columns of R's model.matrix
    [
        ("age * sex", "Intercept age sex[M] age:sex[M]"),
        ("age:sex", "Intercept age:sex[F] age:sex[M]"),
        ("sex + age:sex", "Intercept sex[M] age:sex[F] age:sex[M]"),
        ("0 + sex + C(code)", "sex[F] sex[M] code[2] code[3]"),
        ("sex*C(code)", "Intercept sex[M] code[2] code[3] sex[M]:code[2] sex[M]:code[3]"),
        ("C(code, reference=2)", "Intercept code[1] code[3]"),
        ("code", "Intercept code"),
    ],
)
def test_factors_are_coded_as_in_r(build, people, terms, names):
    built = build(f"y ~ {terms}", people)
    assert mu_names(built) == names.split()
    assert np.linalg.matrix_rank(built.matrix()) == len(names.split())


def test_a_design_holds_the_users_own_values(build, people):
    matrix = build("y ~ log(age) * sex", people).matrix()[:, :4]
    x, male = np.log(people["age"].to_numpy()), (people["sex"] == "M").to_numpy()
    np.testing.assert_allclose(matrix, np.column_stack([x * 0 + 1, x, male, x * male]))


def test_a_boolean_is_a_number(build, people):
    assert mu_names(build("y ~ old", people.with_columns(old=pl.col("age") > 40)))[1] == "old"


@pytest.mark.parametrize("stated", ["", "+ code", "+ C(code)"])
def test_by_gives_each_level_an_intercept_and_a_scale_even_for_numeric_codes(build, people, stated):
    built = build(f"y ~ s(age, by=code, k=5) {stated}", people, sigma="1")
    assert mu_names(built)[:4] == ["Intercept", "code[2]", "code[3]", "s(age):code[1][1]"]
    assert built.model.scale_names == [f"mu.sd(s(age):code[{level}])" for level in "123"]


def test_a_surface_brings_its_main_curves_once(build, people):
    model = build("y ~ s(age, k=7) + te(age, z)", people, sigma="1").model
    sizes = {placed.term.label: placed.term.size for placed in model.placed()}
    assert sizes == {"Intercept": 1, "s(age)": 7, "te(age, z)": 36, "s(z)": 24}


def test_unstated_parameters_follow_the_location_by_role():
    text = "y ~ 0 + g + s(x, k=30, monotone=True, power=0.5) + (1 | h) + offset(t)"
    formulas = {name: f.text for name, f in resolve_formulas(FAMILIES["BCT"], text, {}).items()}
    assert formulas["sigma"] == "g + s(x, power=0.5) + (1 | h)"
    assert (formulas["nu"], formulas["tau"]) == ("s(x, power=0.5)", "1")
    assert resolve_formulas(FAMILIES["NBI"], text, {})["sigma"].text == "1"


def powers(model):
    return {s.axis.power for p in model.placed() for s in getattr(p.term, "splines", ())}


def test_a_power_is_chosen_only_on_clear_evidence_and_is_shared(build, people):
    assert powers(build("y ~ s(age)", people).model) == {1}
    steep = people.with_columns(y=pl.col("y") + 40 * (pl.col("age") - 17.9).log())
    (chosen,) = powers(build("y ~ s(age)", steep).model)
    assert chosen < 0.6
    days = steep.with_columns(age=pl.col("age") * 365.25 - 1e5)
    assert powers(build("y ~ s(age)", days).model) == {chosen}
    assert powers(build("y ~ s(age, power=2)", steep, sigma="s(age)").model) == {2}


@pytest.mark.parametrize(
    ("formula", "error", "message"),
    [
        ("y ~ log(age - 18)", DataError, "rows 1, 3"),
        ("y ~ I(age * 0)", DataError, "is 0 in every fitted row"),
        ("y ~ s(I(age > 99))", DataError, "is 0 in every fitted row"),
        ("y ~ I(sex == 'male')", DataError, "only 'F', 'M'"),
        ("y ~ s(sex)", DataError, "should hold numbers"),
        ("y ~ s(z, power=0.5)", DataError, "0 or more"),
        ("y ~ s(age, k=5) + s(age, k=6)", FormulaError, r"sd\(s\(age\)\)"),
        ("y ~ (1 | site) + (age | site)", FormulaError, "uncorrelated"),
        ("y ~ 0 + s(age)", FormulaError, "needs an intercept"),
        ("y ~ age + s(AGE)", FormulaError, "same column"),
        ("y ~ s(y)", FormulaError, "is the response"),
        ("y ~ age + I(2 * age + 1)", ModelError, "repeats"),
        ("y ~ I(age + 1e5) + I((age + 1e5)^2) + I((age + 1e5)^3)", ModelError, "centre"),
        ("y ~ C(age)", ModelError, r"\(1 \| age\)"),
        ("y ~ s(age, by=z)", ModelError, "too many"),
        ("y ~ s(age, k=200, by=site) + s(z, k=200)", ModelError, "limit is 2,000"),
        ("y ~ te(age, z, k=200)", ModelError, "40,000"),
        ("y ~ (site * C(code) | sex)", ModelError, "20 effects"),
    ],
)
def test_an_impossible_model_is_refused_with_its_cause(build, people, formula, error, message):
    with pytest.raises(error, match=message):
        build(formula, people)


def test_rows_are_named_as_in_the_users_table(build):
    data = {"y": [1.0, None, *range(20)], "x": [1, 2, 3, 0, *range(1, 19)]}
    with pytest.raises(DataError, match=r"row 4\."):
        build("y ~ log(x)", data)


@pytest.mark.parametrize("terms", ["id", "a:b:c:d"])
def test_too_many_coefficients_are_refused_quickly(build, terms):
    rng, n = np.random.default_rng(0), 200_000
    data = pl.DataFrame({name: rng.integers(0, 1500, n) for name in "abcd"} | {"id": range(n)})
    data = data.with_columns(pl.format("p{}", name).alias(name) for name in data.columns)
    started = time.process_time()
    with pytest.raises(ModelError, match=r"too many|limit"):
        build(f"y ~ {terms}", data.with_columns(y=rng.normal(size=n)))
    assert time.process_time() - started < 3


def test_a_model_survives_json_and_damage_is_noticed(build, people):
    model = build("y ~ age:sex + te(age, z, by=sex) + (z | site) + offset(z)", people).model
    saved = msgspec.json.encode(model)
    assert msgspec.json.decode(saved, type=Model) == model
    for old, new in [(b'"knots":[0.0', b'"knots":[0.9'), (b'"M"', b'"F"'), (b'"log"', b'"logit"')]:
        with pytest.raises(msgspec.ValidationError):
            msgspec.json.decode(saved.replace(old, new), type=Model)

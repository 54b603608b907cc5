import subprocess
import sys
import time

import pytest

from ogive.errors import FormulaError
from ogive.formula import parse_formula, quote


def right_side(text):
    return parse_formula(text, response=False).text


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("1", "1"),
        ("~ a", "a"),
        ("a*b", "a + b + a:b"),
        ("a*b - a:b", "a + b"),
        ("a:b + b:a + a:a", "a:b + a"),
        ("(a + b):c", "a:c + b:c"),
        ("a*(b + c)", "a + b + c + a:b + a:c"),
        ("(a + b + c)^2", "a + b + c + a:b + a:c + b:c"),
        ("a - 1", "0 + a"),
        ("-1 + a", "0 + a"),
        ("(0 + a)", "0 + a"),
        ("0 + a + 1", "a"),
        ("a + b - (a + c)", "b"),
        ("I(a**2) + exp(-a/2)", "I(a^2) + exp(-a / 2)"),
        ("I(sex=='M')", 'I(sex == "M")'),
        ("C(g, reference='b')", 'C(g, reference="b")'),
        ("offset(log(t)) + a", "a + offset(log(t))"),
        ("s(log(x),by=g,k=8,power=1/2)", "s(log(x), k=8, by=g, power=0.5)"),
        ("s(x, monotone=True)", 's(x, monotone="increasing")'),
        ("s(x, monotone='decreasing', cyclic=FALSE)", 's(x, monotone="decreasing")'),
        ("s(x, cyclic=True) + s(z, cyclic=(-1, 24))", "s(x, cyclic=True) + s(z, cyclic=(-1, 24))"),
        ("te(x, z, k=5, by=C(g))", "te(x, z, k=(5, 5), by=g)"),
        (
            "(1|g) + (1 + x|h) + (0 + x|g) + (x - 1|h)",
            "(1 | g) + (x | h) + (0 + x | g) + (0 + x | h)",
        ),
        ("`Weight (kg)` + größe + a.b + order", "`Weight (kg)` + größe + a.b + order"),
    ],
)
def test_a_formula_means_what_it_does_in_r(text, meaning):
    assert right_side(text) == meaning
    assert right_side(meaning) == meaning


def test_columns_are_all_those_named():
    formula = parse_formula("log(y) ~ s(x, by=g) + (z | h) + offset(t)", response=True)
    assert set(formula.columns) == {"y", "x", "g", "z", "h", "t"}
    assert (formula.response.text, formula.response.column) == ("log(y)", None)


@pytest.mark.parametrize("name", ["age", "Weight (kg)", "a`b", "2nd", "and", "x\n", "s", "a~b"])
def test_any_column_can_be_quoted(name):
    assert parse_formula(f"{quote(name)} ~ 1", response=True).response.column == name


@pytest.mark.parametrize(
    ("text", "token", "advice"),
    [
        ("y ~ s(age", "(age", "never closed"),
        ("y ~ age sex", "sex", "backticks"),
        ("y ~ age + $", "$", "no meaning"),
        ("y ~ `age", "`age", "never closed"),
        ("y = age", "= age", "~"),
        ("age + sex", "age", "response"),
        ("y ~ age^2", "^2", "I(age^2)"),
        ("y ~ dose/10", "/10", "I("),
        ("y ~ bs(age)", "bs(", "no function"),
        ("y ~ s(age, df=3)", "df", "k, by, power"),
        ("y ~ s(age, k=5, k=6)", "k=6", "twice"),
        ("y ~ s(age, height)", "s(", "te(x, z)"),
        ("y ~ s(age, k=2.5)", "2.5", "whole number"),
        ("y ~ s(age):sex", "s(", "by="),
        ("y ~ s(age, cyclic=True, monotone=True)", "True,", "cyclic"),
        ("y ~ 1 | site", "|", "brackets"),
        ("y ~ (x || site)", "| site", "uncorrelated"),
        ("y ~ (1 | a/b)", "/b", "one column"),
        ("y ~ 0", "0", "No term"),
        ("y ~ __import__('os')", "__import__", "no function"),
    ],
)
def test_an_error_points_at_its_token(text, token, advice):
    with pytest.raises(FormulaError) as caught:
        parse_formula(text, response=True)
    message, shown, caret = str(caught.value).splitlines()
    assert advice in message
    assert shown[caret.index("^") :].startswith(token)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("a + " * 1_000_000 + "a", "10,000 characters"),
        ("(" * 4000 + "a" + ")" * 4000, "20 deep"),
        ("I(" + "-" * 9000 + "a)", "100 operations"),
        ("I(" + "a^" * 4000 + "a)", "100 operations"),
        (":".join("a" * 4000), "100 operations"),
        ("*".join(f"x{n}" for n in range(60)), "500 terms"),
        ("+".join(f"x{n}" for n in range(1500)), "500 terms"),
        ("(" + "+".join(f"x{n}" for n in range(400)) + ")^4", "500 terms"),
        ("s(x, k=1e9)", "4 to 200"),
    ],
    ids=lambda value: value[:20],
)
def test_a_limit_is_refused_quickly(text, limit):
    started = time.process_time()
    with pytest.raises(FormulaError, match=limit):
        right_side(text)
    assert time.process_time() - started < 2


def test_a_long_formula_within_the_limits_is_read():
    assert len(parse_formula("+".join(f"x{n}" for n in range(499)), response=False).terms) == 500


def test_a_model_needs_no_parser_to_predict():
    code = "import sys, ogive.model.structure; sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

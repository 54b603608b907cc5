import msgspec
import numpy as np
import polars as pl
import pytest

from ogive.errors import DataError, FormulaError
from ogive.formula import Expression, evaluate, parse_expression

FRAME = pl.DataFrame({"x": [1.0, 4.0, None], "Z": [2, 0, 3], "sex": ["M", None, "F"]})
NAN = np.nan


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", [-1, -16, NAN]),
        ("2^z^2", [16, 1, 512]),
        ("x - (z - 1) / 2 * 4", [-1, 6, NAN]),
        ("sqrt(x) + log(exp(z))", [3, 2, NAN]),
        ("x > 2", [0, 1, NAN]),
        ("x^0", [1, 1, NAN]),
        ("sex == 'M'", [1, NAN, 0]),
        ("'M' != sex", [0, NAN, 1]),
        ("x > 2 or z > 2", [0, 1, 1]),
        ("x < 2 and z < 3", [1, 0, 0]),
        ("!(x > 2) & z > 0", [1, 0, NAN]),
        ("z > 0 and log(z) > 1", [0, 0, 1]),
    ],
)
def test_arithmetic_follows_the_usual_rules(text, expected):
    np.testing.assert_allclose(evaluate(parse_expression(text), FRAME), expected)


@pytest.mark.parametrize("text", ["log(z)", "1 / z", "log(z) > 0", "sqrt(z - 1)"])
def test_an_undefined_value_names_its_row(text):
    with pytest.raises(DataError, match="no finite value in row 2"):
        evaluate(parse_expression(text), FRAME)


def test_a_tilde_is_not_taken_for_nothing():
    with pytest.raises(FormulaError, match="write not"):
        parse_expression("~(x > 2)")


@pytest.mark.parametrize("saved", ['{"op": "eval", "name": "1"}', '{"op": "log"}'])
def test_a_saved_expression_holds_only_known_operations(saved):
    with pytest.raises(msgspec.ValidationError):
        msgspec.json.decode(saved, type=Expression)

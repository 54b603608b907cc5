"""Set OGIVE_FUZZ_SECONDS for a longer run."""

import os
import random
import time

from hypothesis import given, settings
from hypothesis import strategies as st

from ogive.errors import OgiveError
from ogive.formula import parse_expression, parse_formula

SEEDS = [
    "y ~ s ( x , k = 5 , by = g , power = 1 / 3 , monotone = True ) + ( 1 + x | g ) - 1",
    "log ( y ) ~ ( a + b + c ) ^ 2 * C ( g , reference = 'a' ) + offset ( log ( t ) )",
    "y ~ te ( x , z , k = ( 4 , 5 ) ) + I ( x ^ 2 > 3 & g == 'a' ) : b + s ( h , cyclic = 24 )",
]
PIECES = sorted(
    {*" ".join(SEEDS).split(), "0", "1e999", "`", '"', "not", "or", "\0", "\ud800", "."}
)


def mutated(rng):
    pieces = rng.choice(SEEDS).split()
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(pieces) + 1)
        pieces[start : start + rng.choice([0, 1, 1, 2, 5])] = rng.choices(
            PIECES, k=rng.randint(0, 2)
        )
    return " ".join(pieces)


def read_or_refuse(text):
    try:
        formula = parse_formula(text, response=True)
    except OgiveError:
        return False
    assert parse_formula(formula.text, response=True).text == formula.text
    return True


def test_damaged_formulas_are_read_or_refused():
    rng, outcomes = random.Random(1), []
    end = time.process_time() + float(os.environ.get("OGIVE_FUZZ_SECONDS", 2))
    while time.process_time() < end or len(outcomes) < 500:
        outcomes.append(read_or_refuse(mutated(rng)))
    assert set(outcomes) == {True, False}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text())
def test_any_text_is_read_or_refused(text):
    read_or_refuse(f"y ~ {text}")


def _combine(parts):
    operators = st.sampled_from(["+", "-", "*", "/", "^", "<", "==", "&", "|"])
    return st.one_of(
        st.builds("({}) {} ({})".format, parts, operators, parts),
        st.builds("{}({})".format, st.sampled_from(["-", "log", "not "]), parts),
    )


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.recursive(st.sampled_from(["x", "2", "1e-7", "`a b`", "g == 'M'"]), _combine))
def test_an_expression_prints_as_text_that_reads_back(text):
    expression = parse_expression(f"x + ({text})")
    assert parse_expression(expression.text) == expression

"""Exponentials, logarithms and series on vectors, without branches."""

import math
from collections.abc import Callable
from typing import Any

from ogive.maths.machine.jit import inlined
from ogive.maths.machine.vectors import (
    any_set,
    exponent,
    floor,
    mantissa,
    power_of_two,
    select,
    splat,
)
from ogive.maths.series import MOST_TERMS, TOLERANCE, Series

# log(2) in two parts; whole multiples of the first are exact.
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, 1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(21, 1, -2))


@inlined
def exp_less(x: Any, offset: float) -> Any:
    """e^x - offset, exact for an offset of 0 or 1."""
    x = select(x < -746.0, -746.0, select(x > 710.0, 710.0, x))
    k = floor(x * (1 / math.log(2)) + 0.5)
    r = x - k * _LOG2_HIGH - k * _LOG2_LOW
    series = splat(_EXP_SERIES[0])
    for term in range(1, 12):
        series = series * r + _EXP_SERIES[term]
    excess = series * r * r + r
    # Two factors, since 2^k alone may overflow or be subnormal.
    half = floor(0.5 * k)
    first, second = power_of_two(half), power_of_two(k - half)
    return (first * excess + (first - offset * power_of_two(half - k))) * second


@inlined
def log(x: Any) -> Any:
    small = x < 1e-300
    scaled = select(small, x * 2.0**100, x)
    fraction = mantissa(scaled)
    high = fraction > math.sqrt(2.0)
    fraction = select(high, 0.5 * fraction, fraction)
    k = exponent(scaled) + high - 100.0 * small
    s = (fraction - 1.0) / (fraction + 1.0)
    square = s * s
    series = splat(_ATANH_SERIES[0])
    for term in range(1, 10):
        series = series * square + _ATANH_SERIES[term]
    result = k * _LOG2_HIGH + (s * (series * square + 2.0) + k * _LOG2_LOW)
    return select(x > 0.0, select(x < math.inf, result, x), select(x == 0.0, -math.inf, math.nan))


@inlined
def log1p(x: Any) -> Any:
    rounded = 1.0 + x
    return log(rounded) + select(abs(x) < 1.0, (x - (rounded - 1.0)) / rounded, 0.0)


def summation(series: Series) -> Callable[..., Any]:
    first, step = inlined(series.first), inlined(series.step)

    @inlined
    def total_of(p: Any, q: Any, r: Any, s: Any) -> Any:
        carry = term = total = first(p, q, r, s)
        for k in range(1, MOST_TERMS):
            carry, ratio = step(float(k), carry, p, q, r, s)
            term = term * ratio
            total = total + term
            if not any_set(abs(term) > TOLERANCE * abs(total)):
                return total
        return select(abs(term) > TOLERANCE * abs(total), math.nan, total)

    return total_of

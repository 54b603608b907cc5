"""Exponentials, logarithms and series on vectors. Extreme values take a slower branch."""

import math
from collections.abc import Callable
from typing import Any

from numpy.polynomial import Chebyshev, Polynomial

from ogive.maths.machine.jit import inlined
from ogive.maths.machine.vectors import (
    any_set,
    exponent,
    floor,
    power_of_two,
    select,
    splat,
)
from ogive.maths.series import MOST_TERMS, TOLERANCE, Series

# log(2) in two parts; whole multiples of the first are exact.
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10


def _economised(taylor: list[float], low: float, high: float, terms: int) -> tuple[float, ...]:
    """Nearly the best polynomial of this many terms over the range, highest power first."""
    shortened = Polynomial(taylor).convert([low, high], Chebyshev).truncate(terms)
    return tuple(shortened.convert(kind=Polynomial).coef[::-1].tolist())


_EXP_SERIES = _economised([1 / math.factorial(k) for k in range(2, 18)], -0.347, 0.347, 10)
_ATANH_SERIES = _economised([2 / k for k in range(3, 29, 2)], 0, 0.0295, 7)


@inlined
def exp_less(x: Any, offset: float) -> Any:
    """e^x - offset, exact for an offset of 0 or 1."""
    is_extreme = any_set(abs(x) > 700.0)
    if is_extreme:
        x = select(x < -746.0, -746.0, select(x > 710.0, 710.0, x))
    k = floor(x * (1 / math.log(2)) + 0.5)
    r = x - k * _LOG2_HIGH - k * _LOG2_LOW
    series = splat(_EXP_SERIES[0])
    for term in range(1, 10):
        series = series * r + _EXP_SERIES[term]
    excess = series * r * r + r
    if is_extreme:  # 2^k alone may overflow or be subnormal
        rest = select(abs(x) > 700.0, floor(0.5 * k), 0.0)
        scale = power_of_two(k - rest)
        return (scale * excess + (scale - offset * power_of_two(-rest))) * power_of_two(rest)
    scale = power_of_two(k)
    return scale * excess + (scale - offset)


@inlined
def log(x: Any) -> Any:
    is_extreme = any_set(select(x > 1e-300, x > 1e300, 1.0))
    scaled = x
    if is_extreme:
        scaled = x * power_of_two(100.0 * ((x < 1e-300) - (x > 1e300)))
    k = exponent(scaled * math.sqrt(2.0))
    fraction = scaled * power_of_two(-k)
    if is_extreme:
        k = k - 100.0 * ((x < 1e-300) - (x > 1e300))
    s = (fraction - 1.0) / (fraction + 1.0)
    square = s * s
    series = splat(_ATANH_SERIES[0])
    for term in range(1, 7):
        series = series * square + _ATANH_SERIES[term]
    result = k * _LOG2_HIGH + (s * (series * square + 2.0) + k * _LOG2_LOW)
    if is_extreme:
        return select(
            x > 0.0, select(x < math.inf, result, x), select(x == 0.0, -math.inf, math.nan)
        )
    return result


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

"""The gamma function and the tails of the normal, gamma and beta distributions, in logs.

A pair of `Tails` is (log P(X <= x), log P(X > x)). The smaller is computed directly, so it is
exact far beyond the point where the probability itself underflows.
"""

import math
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev
from numpy.polynomial import polynomial as monomial

from ogive.maths import ops as m
from ogive.maths.graph import Expr, Value, apply, as_expr

type Tails = tuple[Expr, Expr]

_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510]
_SHIFT = 8  # Stirling's series is exact to rounding from here up
_RISING = monomial.polyfromroots(-np.arange(1.0, _SHIFT))  # (x + 1) ... (x + 7)


def _stirling_series(inverse: Expr) -> Expr:
    terms = [b / ((2 * k + 2) * (2 * k + 1)) for k, b in enumerate(_BERNOULLI)]
    return inverse * m.polynomial(inverse * inverse, terms)


def _shifted(x: Expr) -> tuple[Expr, Expr, Expr]:
    """Whether x is small, x moved into Stirling's range, and the product that undoes the move."""
    small = x < _SHIFT
    return small, x + _SHIFT * small, m.where(small, x * m.polynomial(x, list(_RISING)), 1)


def digamma(x: Expr) -> Expr:
    small, z, product = _shifted(x)
    inverse = 1 / z
    square = inverse * inverse
    series = m.polynomial(square, [b / (2 * k + 2) for k, b in enumerate(_BERNOULLI)])
    product_slope = m.polynomial(x, [(k + 1) * c for k, c in enumerate(_RISING)])
    return m.log(z) - 0.5 * inverse - square * series - m.where(small, product_slope / product, 0)


@m.with_slopes(lambda result, x: [digamma(x)])
def lgamma(x: Expr) -> Expr:
    """log Gamma(x) for x > 0."""
    _, z, product = _shifted(x)
    return (z - 0.5) * m.log(z) - z + m.LOG_ROOT_2PI + _stirling_series(1 / z) - m.log(product)


def log_factorial(n: Expr) -> Expr:
    return m.where(n > 1, lgamma(n + 1), 0)


def stirling_error(inverse: Value) -> Expr:
    """log Gamma(x) less Stirling's formula, from 1/x so that x may be infinite."""
    inverse = as_expr(inverse)
    x = 1 / inverse
    direct = lgamma(x) + (x - 0.5) * m.log(inverse) + x - m.LOG_ROOT_2PI
    return m.where(inverse > 1 / _SHIFT, direct, _stirling_series(inverse))


def log_rising(inverse: Expr, n: Value) -> Expr:
    """log(Gamma(x + n) / (Gamma(x) x^n)) from 1/x. It tends to zero, exactly, as x grows."""
    growth = n * inverse
    errors = stirling_error(inverse / (1 + growth)) - stirling_error(inverse)
    return (1 / inverse + (n - 0.5)) * m.log1p(growth) - n + errors


def _scaled_mills(z: float) -> float:
    """(1 + z) P(Z > z) / density(z), by the error function or by Laplace's fraction."""
    if z < 2:
        return (1 + z) * math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2) * math.sqrt(math.pi / 2)
    fraction = z
    for k in range(200, 0, -1):
        fraction = z + k / fraction
    return (1 + z) / fraction


@cache
def _mills_coefficients() -> list[float]:
    of_mapped = np.vectorize(lambda t: _scaled_mills(5 * (1 + t) / (1 - t)))
    return list(chebyshev.cheb2poly(chebyshev.chebinterpolate(of_mapped, 23)))


def mills_ratio(z: Expr) -> Expr:
    """P(Z > z) / density(z) for z >= 0, which is a smooth function of (z - 5) / (z + 5)."""
    return m.polynomial(1 - 10 / (z + 5), _mills_coefficients()) / (1 + z)


def normal_log_density(z: Expr) -> Expr:
    return -0.5 * (z * z) - m.LOG_ROOT_2PI


@m.with_slopes(lambda result, z: [-1 / mills_ratio(z)])
def normal_log_tail(z: Expr) -> Expr:
    """log P(Z > z) for z >= 0."""
    return m.log(mills_ratio(z)) + normal_log_density(z)


def tails_from(log_tail: Expr, is_upper: Value) -> Tails:
    return m.swap_if(is_upper, log_tail, m.log1mexp(log_tail))


def normal_tails(z: Expr) -> Tails:
    return tails_from(normal_log_tail(abs(z)), z >= 0)


@m.with_slopes(lambda z, log_tail: [-mills_ratio(z)])
def normal_distance(log_tail: Expr) -> Expr:
    """The z >= 0 whose upper tail this is: Hastings's approximation, then Halley's method."""
    t = m.sqrt(-2 * log_tail)
    bounded = m.minimum(t, 1e50)
    numerator = m.polynomial(bounded, [2.515517, 0.802853, 0.010328])
    z = t - numerator / m.polynomial(bounded, [1, 1.432788, 0.189269, 0.001308])
    for _ in range(2):
        ratio = mills_ratio(z)
        excess = m.log(ratio) + normal_log_density(z) - log_tail
        z = z + excess * ratio / (1 + 0.5 * excess * (1 - z * ratio))
    return m.where(t > 1e9, t, m.where(log_tail >= -m.LOG_2, 0, z))


def normal_quantile(log_lower: Expr, log_upper: Expr) -> Expr:
    distance = normal_distance(m.where(log_lower < log_upper, log_lower, log_upper))
    return m.where(log_lower < log_upper, -distance, distance)


def gamma_tail(a: Expr, x: Expr, log_kernel: Expr) -> tuple[Expr, Expr]:
    """One log tail of Gamma(a) at x, and whether it is the upper. Kernel: x^a e^-x / Gamma(a)."""
    x = m.minimum(m.maximum(x, m.TINY), 1 / m.TINY)
    upper = x > a + 3
    return log_kernel + m.log(apply("gamma_series", a, x, upper, 0)), upper


def beta_tail(a: Value, b: Value, x: Expr, y: Expr, log_kernel: Expr) -> tuple[Expr, Expr]:
    """One log tail of Beta(a, b) at x = 1 - y, and whether it is the upper.

    The kernel is x^a y^b / B(a, b).
    """
    x, y = m.maximum(x, m.TINY), m.maximum(y, m.TINY)
    upper = x * (b + 1) > y * (a + 1)
    total = apply("beta_series", *m.swap_if(upper, a, b), *m.swap_if(upper, x, y))
    return log_kernel + m.log(total), upper

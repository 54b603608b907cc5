"""The sums behind tail probabilities, as plain arithmetic that any evaluator can loop over.

Each has four arguments, a first term, and a step that gives the ratio of term k to term k - 1.
A continued fraction 1/(b0 + a1/(b1 + ...)) is summed by Steed's method: with the carry
d(k) = 1/(b(k) + a(k) d(k-1)), that ratio is -a(k) d(k-1) d(k).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

TOLERANCE = 5e-17
MOST_TERMS = 2_000_000


class Series(NamedTuple):
    first: Callable[..., Any]
    step: Callable[..., tuple[Any, Any]]


def _gamma_first(a: Any, x: Any, upper: Any, unused: Any) -> Any:
    return 1.0 / (upper * (x - a + 1.0) + (1.0 - upper) * a)


def _gamma_step(k: float, carry: Any, a: Any, x: Any, upper: Any, unused: Any) -> tuple[Any, Any]:
    # Legendre's fraction for the upper tail; the power series for the lower one.
    carried = upper * k * (a - k) * carry
    carry = 1.0 / (upper * (x - a + 1.0) + (1.0 - upper) * a + (1.0 + upper) * k + carried)
    return carry, ((1.0 - upper) * x - carried) * carry


def _beta_first(a: Any, b: Any, x: Any, y: Any) -> Any:
    return (a + 1.0) / (a * (a * y - b * x + 1.0))


def _beta_step(k: float, carry: Any, a: Any, b: Any, x: Any, y: Any) -> tuple[Any, Any]:
    # The fraction of DiDonato and Morris, which takes y = 1 - x to stay exact at large a.
    inverse = 1.0 / (a + (2.0 * k - 1.0))
    shared = k * (b - k) * x * inverse
    carried = (a + (k - 1.0)) * inverse * (a + b + (k - 1.0)) * x * shared * carry
    slope = (a + k) / (a + (2.0 * k + 1.0))
    carry = 1.0 / (k + shared + slope * (a * y - b * x + 1.0 + k * (1.0 + y)) + carried)
    return carry, -carried * carry


def _beta_binomial_first(a: Any, b: Any, y: Any, n: Any) -> Any:
    return 1.0 + 0.0 * a


def _beta_binomial_step(k: float, carry: Any, a: Any, b: Any, y: Any, n: Any) -> tuple[Any, Any]:
    # P(y - k) / P(y - k + 1). `above` stops at zero, which ends the sum.
    above = 0.5 * (y - k + 1.0 + abs(y - k + 1.0))
    return carry, above * (n - above + b) / ((n - above + 1.0) * (abs(above - 1.0) + a))


SERIES = {
    # A gamma tail over x^a e^-x / Gamma(a).
    "gamma_series": Series(_gamma_first, _gamma_step),
    # The lower beta tail over x^a y^b / B(a, b), for x at most (a + 1) / (a + b + 2).
    "beta_series": Series(_beta_first, _beta_step),
    # The beta-binomial P(Y <= y) over P(Y = y).
    "beta_binomial_series": Series(_beta_binomial_first, _beta_binomial_step),
}

"""Elementary functions of expressions. Families are written against these."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import wraps

from ogive.maths.graph import Expr, Value, apply, rewrite

INF = math.inf
LOG_2 = math.log(2)
LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
TINY = 1e-300

type Slopes = Callable[..., Sequence[Value]]

DEFINITIONS: dict[str, Callable[..., Expr]] = {}
SLOPES: dict[str, Slopes] = {}


def with_slopes(slopes: Slopes) -> Callable[[Callable[..., Expr]], Callable[..., Expr]]:
    """Keep a function as one node whose partial derivatives are `slopes(result, *arguments)`."""

    def decorate(definition: Callable[..., Expr]) -> Callable[..., Expr]:
        DEFINITIONS[definition.__name__] = definition
        SLOPES[definition.__name__] = slopes
        return wraps(definition)(lambda *values: apply(definition.__name__, *values))

    return decorate


def expand(outputs: Sequence[Expr], native: Collection[str] = ()) -> list[Expr]:
    """The same expressions in primitives, and in those functions that an evaluator has `native`."""

    def define(node: Expr) -> Expr:
        if node.op not in DEFINITIONS or node.op in native:
            return node
        body = DEFINITIONS[node.op](*node.args)
        return rewrite([body], define, known=node.args)[0]

    return rewrite(outputs, define)


def exp(x: Value) -> Expr:
    return apply("exp", x)


def expm1(x: Value) -> Expr:
    return apply("expm1", x)


def log(x: Value) -> Expr:
    return apply("log", x)


def log1p(x: Value) -> Expr:
    return apply("log1p", x)


def sqrt(x: Value) -> Expr:
    return apply("sqrt", x)


def floor(x: Value) -> Expr:
    return apply("floor", x)


def minimum(a: Value, b: Value) -> Expr:
    return apply("minimum", a, b)


def maximum(a: Value, b: Value) -> Expr:
    return apply("maximum", a, b)


def where(condition: Value, chosen: Value, otherwise: Value) -> Expr:
    """The branch that is not taken may be NaN: it harms neither the value nor its derivatives."""
    return apply("where", condition, chosen, otherwise)


def swap_if(condition: Value, a: Value, b: Value) -> tuple[Expr, Expr]:
    return where(condition, b, a), where(condition, a, b)


def polynomial(x: Value, coefficients: Sequence[float]) -> Expr:
    """Coefficients run from the constant term up."""
    return apply("polynomial", x, detail=tuple(map(float, coefficients)))


@with_slopes(lambda result, x: [expit(x)])
def softplus(x: Expr) -> Expr:
    return maximum(x, 0) + log1p(exp(-abs(x)))


@with_slopes(lambda result, x: [result * (1 - result)])
def expit(x: Expr) -> Expr:
    return 1 / (1 + exp(-x))


def log1mexp(x: Expr) -> Expr:
    """log(1 - e^x): the log of the complement of a log probability."""
    return where(x > -LOG_2, log(-expm1(minimum(x, 0))), log1p(-exp(x)))


def logaddexp(a: Expr, b: Expr) -> Expr:
    high, low = swap_if(a < b, a, b)
    return where(low > -INF, high + log1p(exp(low - high)), high)


def _exprel_slope(result: Expr, x: Expr) -> list[Expr]:
    series = [(k + 1) / math.factorial(k + 2) for k in range(4)]
    return [where(abs(x) < 1e-3, polynomial(x, series), result + (1 - result) / x)]


@with_slopes(_exprel_slope)
def exprel(x: Expr) -> Expr:
    """(e^x - 1) / x, smooth through zero."""
    return where(abs(x) < TINY, 1, expm1(x) / x)


def exprel2(x: Expr) -> Expr:
    """2 (e^x - 1 - x) / x^2, smooth through zero."""
    series = [2 / math.factorial(k + 2) for k in range(8)]
    return where(abs(x) < 0.05, polynomial(x, series), 2 * (expm1(x) - x) / (x * x))


def log1p_rel(x: Expr) -> Expr:
    """log(1 + x) / x, smooth through zero."""
    return where(abs(x) < 1e-4, polynomial(x, [1, -1 / 2, 1 / 3, -1 / 4]), log1p(x) / x)


def log1p_square(x: Expr) -> Expr:
    """log(1 + x^2), even where x^2 overflows."""
    size = abs(x)
    huge = size > 1e150
    return where(huge, 2, 1) * log1p(size * where(huge, 1, size))


def sinh(x: Expr) -> Expr:
    return 0.5 * (expm1(x) - expm1(-x))


@with_slopes(lambda result, x: [1 / sqrt(1 + x * x)])
def asinh(x: Expr) -> Expr:
    size = abs(x)
    excess = where(size > 1e100, size, size * size / (1 + sqrt(1 + size * size)))
    return where(x < 0, -1, 1) * log1p(size + excess)

"""Reverse-mode differentiation of expression graphs."""

from collections.abc import Mapping, Sequence

from ogive.maths import ops
from ogive.maths.graph import ONE, ZERO, Expr, Value, apply, as_expr, ordered


def _difference(result: Expr, position: int) -> Expr:
    """A series has no closed derivative in its shapes; a forward difference is good to 1e-7."""
    args = list(result.args)
    step = 1e-7 * args[position] / ops.sqrt(1 + args[position])
    args[position] = args[position] + step
    return (apply(result.op, *args) - result) / (args[position] - result.args[position])


def _gamma_slopes(total: Expr, a: Expr, x: Expr, upper: Expr, unused: Expr) -> list[Value]:
    return [_difference(total, 0), (ops.where(upper, -1, 1) + total * (x - a)) / x, 0, 0]


def _beta_slopes(total: Expr, a: Expr, b: Expr, x: Expr, y: Expr) -> list[Value]:
    # x and y move together, so the smaller one, which is the more exact, takes the whole slope.
    slope = (1 - total * (a * y - b * x)) / (x * y)
    by_x = x < y
    slopes = [ops.where(by_x, slope, 0), ops.where(by_x, 0, -slope)]
    return [_difference(total, 0), _difference(total, 1), *slopes]


def _where_slopes(result: Expr, condition: Expr, a: Expr, b: Expr) -> list[Value]:
    # A sum of comparisons stands for "or", and may exceed 1.
    taken = condition if condition.op in ("less", "less_equal") else ops.where(condition, 1, 0)
    return [0, taken, 1 - taken]


def _polynomial_slope(result: Expr, x: Expr) -> list[Value]:
    return [ops.polynomial(x, [k * c for k, c in enumerate(result.detail)][1:] or [0])]


_SLOPES: dict[str, ops.Slopes] = {
    "add": lambda result, a, b: [1, 1],
    "sub": lambda result, a, b: [1, -1],
    "mul": lambda result, a, b: [b, a],
    "chain": lambda result, a, b: [b, a],
    "div": lambda result, a, b: [1 / b, -(result / b)],
    "neg": lambda result, x: [-1],
    "abs": lambda result, x: [ops.where(x < 0, -1, 1)],
    "floor": lambda result, x: [0],
    "sqrt": lambda result, x: [0.5 / result],
    "exp": lambda result, x: [result],
    "expm1": lambda result, x: [result + 1],
    "log": lambda result, x: [1 / x],
    "log1p": lambda result, x: [1 / (1 + x)],
    "less": lambda result, a, b: [0, 0],
    "less_equal": lambda result, a, b: [0, 0],
    "minimum": lambda result, a, b: [a <= b, a > b],
    "maximum": lambda result, a, b: [a >= b, a < b],
    "where": _where_slopes,
    "polynomial": _polynomial_slope,
    "gamma_series": _gamma_slopes,
    "beta_series": _beta_slopes,
    "beta_binomial_series": lambda total, *args: [*(_difference(total, k) for k in (0, 1)), 0, 0],
}
_SWITCHES = ("where", "minimum", "maximum")


def backpropagate(seeds: Mapping[Expr, Expr], inputs: Sequence[Expr]) -> list[Expr]:
    """The derivative, in each input, of the sum of each key of `seeds` times its (fixed) value."""
    order = ordered(seeds, known=inputs)
    varying = set(inputs)
    for node in order:
        if not varying.isdisjoint(node.args):
            varying.add(node)
    adjoints = dict(seeds)
    for node in reversed(order):
        adjoint = adjoints.get(node, ZERO)
        if adjoint is ZERO or node not in varying:
            continue
        slopes = (_SLOPES.get(node.op) or ops.SLOPES[node.op])(node, *node.args)
        for arg, slope in zip(node.args, map(as_expr, slopes), strict=True):
            if arg in varying:
                pair = (slope, adjoint) if node.op in _SWITCHES else (adjoint, slope)
                adjoints[arg] = adjoints.get(arg, ZERO) + apply("chain", *pair)
    return [adjoints.get(node, ZERO) for node in inputs]


def gradient(output: Expr, inputs: Sequence[Expr]) -> list[Expr]:
    return backpropagate({output: ONE}, inputs)

"""Expression graphs: the one text from which NumPy, compiled and PyTensor code all come.

Equal expressions are one object, so shared work is done once. Truth values are 0 and 1.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ogive.maths.primitives import NUMPY_OPS


class Expr:
    """An operation on other expressions. `detail` is a name, a constant or coefficients."""

    __slots__ = ("__weakref__", "args", "detail", "op")
    __array_ufunc__ = None  # so that NumPy scalars defer to the operators below

    def __init__(self, op: str, args: tuple[Expr, ...], detail: Any) -> None:
        self.op, self.args, self.detail = op, args, detail

    def __add__(self, other: Value) -> Expr:
        return apply("add", self, other)

    def __radd__(self, other: Value) -> Expr:
        return apply("add", other, self)

    def __sub__(self, other: Value) -> Expr:
        return apply("sub", self, other)

    def __rsub__(self, other: Value) -> Expr:
        return apply("sub", other, self)

    def __mul__(self, other: Value) -> Expr:
        return apply("mul", self, other)

    def __rmul__(self, other: Value) -> Expr:
        return apply("mul", other, self)

    def __truediv__(self, other: Value) -> Expr:
        return apply("div", self, other)

    def __rtruediv__(self, other: Value) -> Expr:
        return apply("div", other, self)

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __lt__(self, other: Value) -> Expr:
        return apply("less", self, other)

    def __gt__(self, other: Value) -> Expr:
        return apply("less", other, self)

    def __le__(self, other: Value) -> Expr:
        return apply("less_equal", self, other)

    def __ge__(self, other: Value) -> Expr:
        return apply("less_equal", other, self)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value; use where()")


type Value = Expr | float

_nodes: WeakValueDictionary[tuple[object, ...], Expr] = WeakValueDictionary()


def _node(op: str, args: tuple[Expr, ...] = (), detail: Any = None) -> Expr:
    return _nodes.setdefault((op, *map(id, args), repr(detail)), Expr(op, args, detail))


def variable(name: str) -> Expr:
    return _node("variable", detail=name)


def as_expr(value: Value) -> Expr:
    return value if isinstance(value, Expr) else _node("constant", detail=float(value) + 0.0)


ZERO, ONE = as_expr(0), as_expr(1)


def apply(op: str, *values: Value, detail: Any = None) -> Expr:
    """The simplest node that computes `op` of the values."""
    args = tuple(map(as_expr, values))
    if op in NUMPY_OPS and all(arg.op == "constant" for arg in args):
        numbers = [np.float64(arg.detail) for arg in args]
        with np.errstate(all="ignore"):
            return as_expr(NUMPY_OPS[op](*numbers, *([] if detail is None else [detail])))
    simpler = _simplify(op, args)
    return _node(op, args, detail) if simpler is None else simpler


def _simplify(op: str, args: tuple[Expr, ...]) -> Expr | None:
    first, last = args[0], args[-1]
    if op in ("add", "sub"):
        if last is ZERO:
            return first
        if first is ZERO:
            return last if op == "add" else -last
        if last.op == "neg":
            return first - last.args[0] if op == "add" else first + last.args[0]
        if op == "add" and first.op == "neg":
            return last - first.args[0]
        if op == "sub" and first is last:
            return ZERO
        if op == "sub" and first is ONE and last.op == "expit":
            return apply("expit", -last.args[0])
    elif op in ("mul", "chain", "div"):
        if first is ZERO or (last is ZERO and op != "div"):
            return ZERO
        if last is ONE:
            return first
        if first is ONE and op != "div":
            return last
        if last.op == "constant" and last.detail == -1:
            return -first
        # Signs move outwards, where a sum absorbs them.
        if first.op == "neg":
            return -apply(op, first.args[0], last)
        if last.op == "neg":
            return -apply(op, first, last.args[0])
    elif (op, first.op) in (("neg", "neg"), ("log", "exp")):
        return first.args[0]
    elif op == "log" and first.op == "expit":
        return -apply("softplus", -first.args[0])
    elif op == "log1p" and first.op == "neg" and first.args[0].op == "expit":
        return apply("log", 1 + first)
    elif op == "where" and (first.op == "constant" or args[1] is last):
        return args[1] if first.detail else last
    return None


def ordered(outputs: Iterable[Expr], known: Iterable[Expr] = ()) -> list[Expr]:
    """Every node that the outputs need beyond those `known`, each after its arguments."""
    seen, order = set(known), []
    stack = [(output, False) for output in reversed(list(outputs))]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return order


def rewrite(
    outputs: Sequence[Expr], change: Callable[[Expr], Expr], known: Sequence[Expr] = ()
) -> list[Expr]:
    """Rebuild the graph up from its leaves and `known` nodes, passing the rest through `change`."""
    new = {node: node for node in known}
    for node in ordered(outputs, known):
        args = [new[arg] for arg in node.args]
        new[node] = change(apply(node.op, *args, detail=node.detail) if args else node)
    return [new[output] for output in outputs]


def largest_parts(outputs: Sequence[Expr], variables: Sequence[Expr]) -> list[Expr]:
    """The subexpressions of these variables alone that the rest of the graph reads."""
    nodes, own = ordered(outputs), set(variables)
    for node in nodes:
        if node.args and all(arg in own or arg.op == "constant" for arg in node.args):
            own.add(node)
    read = [*outputs, *(arg for node in nodes if node not in own for arg in node.args)]
    return [node for node in dict.fromkeys(read) if node in own]

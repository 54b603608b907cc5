"""Expression graphs as PyTensor operations.

A whole formula is one `Op`, and so is its gradient. PyTensor's algebra and fast-math would undo
the care that the formulas take in the tails, and its gradient of a switch lets NaN through from
the branch that was not taken.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op, Variable
from pytensor.graph.replace import _vectorize_node
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key
from pytensor.tensor import TensorVariable

from ogive.maths.derivatives import backpropagate
from ogive.maths.evaluate import Function
from ogive.maths.graph import ZERO, Expr, apply, as_expr, largest_parts, ordered, variable
from ogive.maths.ops import expand

# Steps as (operation, positions of its arguments, detail), and the positions of the results.
# Unlike expressions, this compares by value and pickles, as an Op must.
type Program = tuple[tuple[tuple[str, tuple[int, ...], Any], ...], tuple[int, ...]]

_WORTH_SHARING = 30  # operations that are the same in every row


def _encode(inputs: Sequence[Expr], outputs: Sequence[Expr]) -> Program:
    nodes = ordered(outputs, known=inputs)
    place = {node: k for k, node in enumerate([*inputs, *nodes])}
    steps = [("variable", (), f"input {k}") for k in range(len(inputs))] + [
        (node.op, tuple(place[arg] for arg in node.args), node.detail) for node in nodes
    ]
    return tuple(steps), tuple(place[output] for output in outputs)


@cache
def _decode(program: Program) -> tuple[list[Expr], list[Expr]]:
    steps, results = program
    nodes: list[Expr] = []
    for op, args, detail in steps:
        if args:
            nodes.append(apply(op, *(nodes[k] for k in args), detail=detail))
        else:
            nodes.append(variable(detail) if op == "variable" else as_expr(detail))
    count = sum(op == "variable" for op, _, _ in steps)
    return nodes[:count], [nodes[k] for k in results]


@cache
def _function(program: Program) -> Function:
    return Function(*_decode(program))


def as_doubles(value: Any) -> Any:
    """Python's numbers go through NumPy, or PyTensor may round them to single precision."""
    array = value if isinstance(value, Variable) else np.asarray(value, dtype=float)
    return pt.as_tensor(array).astype("float64")


def _is_single(tensor: Any) -> bool:
    return all(tensor.type.broadcastable)


class Broadcasting(Op):
    """An elementwise operation on floats. Each input is a single value or has the full shape."""

    result_count = 1

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [as_doubles(each) for each in inputs]
        ndim = max(each.ndim for each in tensors)
        tensors = [pt.atleast_Nd(each, n=ndim) for each in tensors]
        arrays = [k for k, each in enumerate(tensors) if not _is_single(each)]
        if len({tensors[k].type.broadcastable for k in arrays}) > 1:
            for k, full in zip(
                arrays, pt.broadcast_arrays(*(tensors[k] for k in arrays)), strict=True
            ):
                tensors[k] = full
        kind = pt.TensorType("float64", pt.add(*tensors, 0.0).type.shape)
        return Apply(self, tensors, [kind() for _ in range(self.result_count)])

    def infer_shape(self, node: Apply, shapes: Any) -> list[Any]:
        full = next((k for k, each in enumerate(node.inputs) if not _is_single(each)), 0)
        return [shapes[full]] * self.result_count

    @staticmethod
    def unbroadcast(inputs: Sequence[Any], slopes: Sequence[Any]) -> list[Any]:
        """A single value's gradient is the sum over the elements that share it."""
        return [
            slope.sum(keepdims=True) if _is_single(each) and not _is_single(slope) else slope
            for each, slope in zip(inputs, slopes, strict=True)
        ]


@_vectorize_node.register(Broadcasting)
def _vectorize(op: Broadcasting, node: Apply, *inputs: Any) -> Apply:
    return op.make_node(*inputs)


class Formula(Broadcasting):
    __props__ = ("program",)

    def __init__(self, program: Program) -> None:
        self.program, self.result_count = program, len(program[1])

    def __str__(self) -> str:
        return f"OgiveFormula{{{len(self.program[0])} steps}}"

    def perform(self, node: Apply, inputs: Any, storage: Any) -> None:
        for cell, result in zip(storage, _function(self.program)(*inputs), strict=True):
            cell[0] = result

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        variables, results = _decode(self.program)
        given = dict(zip(variables, inputs, strict=True))
        seeds: dict[Expr, Expr] = {}
        for k, (result, cotangent) in enumerate(zip(results, cotangents, strict=True)):
            if not isinstance(cotangent.type, DisconnectedType):
                seed = variable(f"cotangent {k}")
                given[seed], seeds[result] = cotangent, seeds.get(result, ZERO) + seed
        return self.unbroadcast(inputs, _as_one_op(backpropagate(seeds, variables), given))


@register_funcify_and_cache_key(Formula)
def _compile(op: Formula, node: Apply, **options: Any) -> tuple[Any, str]:
    from ogive.pymc.lowering import lower

    return lower(_function(op.program), [_is_single(each) for each in node.inputs])


def _as_one_op(outputs: Sequence[Expr], given: Mapping[Expr, Any]) -> list[Any]:
    return Formula(_encode(list(given), outputs)).make_node(*given.values()).outputs


def to_pytensor(outputs: Sequence[Expr], given: Mapping[Expr, Any]) -> list[TensorVariable]:
    """The expressions as tensors, given a tensor for each variable. These broadcast together."""
    tensors = {key: as_doubles(value) for key, value in given.items()}
    singles = {key: tensor for key, tensor in tensors.items() if _is_single(tensor)}
    # What depends on single values alone, such as a normaliser, is computed once for all rows.
    border = [node for node in largest_parts(outputs, list(singles)) if node.args]
    if len(singles) < len(tensors) and len(ordered(expand(border))) > _WORTH_SHARING:
        tensors |= zip(border, _as_one_op(border, singles), strict=True)
    return _as_one_op(outputs, tensors)

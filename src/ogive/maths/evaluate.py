"""Evaluate expressions on arrays: by NumPy when they are small, else by the vector machine."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.maths.graph import Expr, ordered
from ogive.maths.ops import expand
from ogive.maths.primitives import NUMPY_OPS

if TYPE_CHECKING:
    from ogive.maths.machine.elementwise import Elementwise

_BLOCK = 8192  # values at a time, so that intermediate arrays stay in the cache
# Below this many operations NumPy finishes before the machine would have loaded.
_WORTH_LOADING = 100_000_000
# A small call stays with NumPy, so that its last digits are the same in every process.
_WORTH_CALLING, _MANY_VALUES = 200_000, 3_000
_CALL_VALUES = 500  # that take NumPy as long as a call does


class Function:
    """Expressions, as a function of arrays that broadcast."""

    _work_done = 0  # by all functions

    def __init__(self, inputs: Sequence[Expr], outputs: Sequence[Expr]) -> None:
        self.inputs, self.outputs = list(inputs), expand(outputs)
        self._nodes = ordered(self.outputs, known=inputs)
        last_use = {arg: node for node in self._nodes for arg in node.args}
        self._spent: dict[Expr, list[Expr]] = {}
        for arg, node in last_use.items():
            if arg not in self.outputs:
                self._spent.setdefault(node, []).append(arg)
        self._cost = sum(200 if node.op.endswith("series") else 1 for node in self._nodes)

    @staticmethod
    def use_machine() -> None:
        """From now on, size alone chooses the evaluator, so earlier work changes no last digit."""
        Function._work_done += _WORTH_LOADING

    def __call__(self, *values: ArrayLike) -> list[np.ndarray]:
        arrays = [np.asarray(value, dtype=float) for value in values]
        size = np.broadcast(0, *arrays).size
        Function._work_done += self._cost * (size + _CALL_VALUES)
        is_large = size > _MANY_VALUES or self._cost * size > _WORTH_CALLING
        if is_large and Function._work_done > _WORTH_LOADING:
            return self.compiled(*arrays)
        return self.interpreted(*arrays)

    @cached_property
    def compiled(self) -> Elementwise:
        from ogive.maths.machine.elementwise import Elementwise

        return Elementwise(self.inputs, self.outputs)

    def interpreted(self, *values: ArrayLike) -> list[np.ndarray]:
        arrays = [np.asarray(value, dtype=float) for value in values]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        flat = [a.reshape(()) if a.size == 1 else np.broadcast_to(a, shape).ravel() for a in arrays]
        results = np.empty((len(self.outputs), int(np.prod(shape))))
        with np.errstate(all="ignore"):
            for start in range(0, results.shape[1], _BLOCK):
                block = slice(start, start + _BLOCK)
                known = self._run([array[block] if array.ndim else array for array in flat])
                for result, output in zip(results, self.outputs, strict=True):
                    result[block] = known[output]
        return [result.reshape(shape) for result in results]

    def _run(self, arrays: list[np.ndarray]) -> dict[Expr, Any]:
        known: dict[Expr, Any] = dict(zip(self.inputs, arrays, strict=True))
        for node in self._nodes:
            if node.op == "constant":
                known[node] = np.float64(node.detail)
                continue
            details = () if node.detail is None else (node.detail,)
            known[node] = NUMPY_OPS[node.op](*(known[arg] for arg in node.args), *details)
            for spent in self._spent.get(node, ()):
                del known[spent]
        return known

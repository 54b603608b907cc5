"""Evaluate expressions over rows and draws, with what varies along one axis worked out once."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ogive.maths.evaluate import Function
from ogive.maths.graph import Expr, largest_parts, ordered
from ogive.maths.ops import expand


class Hoisted:
    """Expressions of variables that vary by draw alone, by row alone, or by both.

    A constant tau, say, needs its gamma functions once for each draw and not for each row.
    """

    def __init__(
        self, outputs: Sequence[Expr], by_draw: Mapping[Expr, np.ndarray], by_row: Sequence[Expr]
    ) -> None:
        outputs = expand(outputs)
        of_draws, of_rows = (largest_parts(outputs, list(each)) for each in (by_draw, by_row))
        self._draw_values = Function(list(by_draw), of_draws)(*by_draw.values()) if of_draws else []
        self._row_function = Function(by_row, of_rows) if of_rows else None
        rest = ordered(outputs, known=[*of_draws, *of_rows])
        self._others = [node for node in rest if node.op == "variable"]
        self._function = Function([*of_draws, *of_rows, *self._others], outputs)

    def __call__(
        self, by_row: Sequence[np.ndarray], value_of: Callable[[Expr], np.ndarray]
    ) -> list[np.ndarray]:
        """`value_of` is asked only for those other variables that the outputs need."""
        row_values = self._row_function(*by_row) if self._row_function else []
        return self._function(*self._draw_values, *row_values, *map(value_of, self._others))

"""The operations that every evaluator provides, as NumPy defines them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ogive.maths.series import MOST_TERMS, SERIES, TOLERANCE, Series


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _sum_series(series: Series, *values: Any) -> Any:
    args = np.broadcast_arrays(*values)
    result = np.full(args[0].size, np.nan)
    unfinished = np.arange(result.size)
    flat = [arg.ravel().astype(float) for arg in args]
    carry = term = total = series.first(*flat)
    for k in range(1, MOST_TERMS):
        carry, ratio = series.step(float(k), carry, *flat)
        term = term * ratio
        total = total + term
        if k % 4 == 0:
            going = np.abs(term) > TOLERANCE * np.abs(total)
            if 2 * np.count_nonzero(going) <= going.size:
                result[unfinished] = total
                if not going.any():
                    break
                unfinished, carry, term, total, *flat = (
                    each[going] for each in (unfinished, carry, term, total, *flat)
                )
    return result.reshape(args[0].shape)


NUMPY_OPS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    # The chain rule's product: a branch that was not taken adds zero, even if it is not finite.
    "chain": lambda adjoint, slope: np.where(adjoint == 0, 0.0, adjoint * slope),
    "neg": np.negative,
    "abs": np.abs,
    "floor": np.floor,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "less": lambda a, b: (a < b) * 1.0,
    "less_equal": lambda a, b: (a <= b) * 1.0,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "where": np.where,
    "polynomial": _polynomial,
    **{name: partial(_sum_series, series) for name, series in SERIES.items()},
}

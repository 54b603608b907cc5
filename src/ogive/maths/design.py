"""A sparse design matrix whose repeated rows are stored once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Design:
    """Row i has `values[index[i]]` in `columns[index[i]]`, and zeros elsewhere.

    Work is shared between rows with the same index, and is quickest when neighbouring
    distinct rows have the same columns, as a spline's do when they are sorted by x.
    """

    index: np.ndarray  # (rows,) integers
    columns: np.ndarray  # (distinct rows, width) integers
    values: np.ndarray  # (distinct rows, width)

    def take(self, rows: np.ndarray | slice) -> Design:
        return replace(self, index=self.index[rows])

    def only(self, rows: np.ndarray) -> Design:
        """A few rows, each stored once, without the distinct rows that they do not use."""
        chosen = self.index[rows]
        return Design(np.arange(chosen.size), self.columns[chosen], self.values[chosen])

    def times(self, coefficients: Any) -> Any:
        """(..., distinct rows), for coefficients along the last axis of an array or a tensor."""
        return (self.values * coefficients[..., self.columns]).sum(axis=-1)

    def renumbered(self, positions: np.ndarray) -> Design:
        """The same matrix with column j moved to `positions[j]`."""
        return replace(self, columns=positions[self.columns])


def joint_index(first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    """Number from 0, in sorted order, the values or pairs of values that occur. None is below 0."""
    key = first if second is None else first * (second.max(initial=0) + np.int64(1)) + second
    size = int(key.max(initial=0)) + 1
    if size > 8 * key.size:
        return np.unique(key, return_inverse=True)[1]
    present = np.zeros(size, dtype=bool)
    present[key] = True
    return key if present.all() else (np.cumsum(present) - 1)[key]


def representatives(index: np.ndarray) -> np.ndarray:
    """For each number in a `joint_index`, one position where it occurs."""
    positions = np.empty(index.max(initial=-1) + 1, dtype=np.intp)
    positions[index] = np.arange(index.size)
    return positions

"""A sparse design matrix whose repeated rows are stored once."""

from dataclasses import dataclass, replace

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

    def take(self, rows: np.ndarray | slice) -> "Design":
        return replace(self, index=self.index[rows])

    def renumbered(self, positions: np.ndarray) -> "Design":
        """The same matrix with column j moved to `positions[j]`."""
        return replace(self, columns=positions[self.columns])

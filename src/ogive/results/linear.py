"""Sparse designs times many draws of their coefficients."""

from collections.abc import Callable, Sequence

import numpy as np

from ogive.maths.design import Design, joint_index, representatives


def multiply(
    designs: Sequence[Design],
    rows: np.ndarray,
    draws_of: Callable[[np.ndarray], np.ndarray],
    out: np.ndarray | None = None,
) -> np.ndarray:
    """(rows, draws): the sum of the designs' rows times `draws_of(columns)`, (columns, draws).

    Only the columns that these rows touch are made dense, so the cost does not grow with the
    number of groups in the model.
    """
    picked = [(design, design.index[rows]) for design in designs]
    nothing = np.empty((rows.size, 0), dtype=int)
    columns = np.hstack([nothing, *(design.columns[index] for design, index in picked)])
    values = np.hstack([nothing, *(design.values[index] for design, index in picked)])
    place = joint_index(columns.ravel())
    used = columns.ravel()[representatives(place)]
    cells = place.reshape(columns.shape) + used.size * np.arange(rows.size)[:, None]
    dense = np.bincount(cells.ravel(), values.ravel(), rows.size * used.size)
    return np.dot(dense.reshape(rows.size, used.size), draws_of(used), out=out)


def distinct_rows(keys: Sequence[np.ndarray], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of `rows` for each combination of keys, in the keys' order, and each row's place."""
    place = np.zeros(rows.size, dtype=int)
    for key in keys:
        if place.max(initial=-1) == rows.size - 1:
            break
        codes = key[rows]
        if (codes != codes[:1]).any():
            numbered = codes if codes.dtype.kind == "i" else np.unique_inverse(codes)[1]
            place = joint_index(place, numbered - numbered.min())
    return rows[representatives(place)], place

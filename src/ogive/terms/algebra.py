"""Sums and products of designs, row by row, that keep repeated rows stored once."""

import numpy as np

from ogive.maths.design import Design, joint_index, representatives


def constant(rows: int) -> Design:
    return Design(np.zeros(rows, dtype=np.intp), np.zeros((1, 1), dtype=np.intp), np.ones((1, 1)))


def indicators(codes: np.ndarray, count: int, skipped: int = 0) -> Design:
    """A column for each code but the first `skipped`. A code of -1 gives a row of zeros."""
    known = np.arange(count + bool((codes < 0).any()))[:, None]
    active = (known >= skipped) & (known < count)
    index = np.where(codes < 0, count, codes)
    return Design(index, np.where(active, known - skipped, 0), active.astype(float))


def _paired(first: Design, second: Design) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's place among the pairs that occur, and the two distinct rows of each pair."""
    counts = len(first.values), len(second.values)
    if first is second:
        return first.index, np.arange(counts[0]), np.arange(counts[0])
    if min(counts) == 1:
        left, right = np.indices(counts).reshape(2, -1)
        return (second if counts[0] == 1 else first).index, left, right
    index = joint_index(first.index, second.index)
    rows = representatives(index)
    return index, first.index[rows], second.index[rows]


def crossed(first: Design, second: Design, second_columns: int) -> Design:
    """Every product of a column of each, the second's running fastest."""
    index, left, right = _paired(first, second)
    columns = first.columns[left, :, None] * second_columns + second.columns[right, None, :]
    values = first.values[left, :, None] * second.values[right, None, :]
    shape = len(left), first.values.shape[1] * second.values.shape[1]
    return Design(index, columns.reshape(shape), values.reshape(shape))


def beside(first: Design, second: Design, first_columns: int) -> Design:
    """The first's columns, and then the second's."""
    index, left, right = _paired(first, second)
    columns = np.hstack([first.columns[left], second.columns[right] + first_columns])
    return Design(index, columns, np.hstack([first.values[left], second.values[right]]))


def column_sums(design: Design, weights: np.ndarray, columns: int) -> np.ndarray:
    totals = np.bincount(design.index, weights, len(design.values))
    return np.bincount(design.columns.ravel(), (design.values * totals[:, None]).ravel(), columns)


def dense(design: Design, columns: int) -> np.ndarray:
    matrix = np.zeros((len(design.values), columns))
    np.add.at(matrix, (np.arange(len(matrix))[:, None], design.columns), design.values)
    return matrix[design.index]


def squared(design: Design) -> Design:
    return Design(design.index, design.columns, design.values**2)

"""The columns that a model gives a role: response, censoring, exposure, trials and weights."""

import numpy as np
import polars as pl

from ogive.errors import DataError, listing, name_rows
from ogive.formula import Expression, evaluate
from ogive.tables import censored_numbers, find_column, labels, numbers

_SIDES = {"-1": -1, "left": -1, "0": 0, "none": 0, "1": 1, "right": 1}


def read_response(
    response: Expression, censored: str | None, frame: pl.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """The values, and their sides: -1 if the truth lies below, 1 if above, NaN if unknown."""
    if response.column is None:
        y, typed = evaluate(response, frame), np.zeros(frame.height, dtype=np.int8)
    else:
        y, typed = censored_numbers(frame, response.column)
    if censored is None:
        return y, typed.astype(float)
    stated = _read_sides(frame, censored)
    if (clash := np.flatnonzero(stated * typed < 0)).size:
        raise DataError(
            f"Column {censored!r} and the < or > in {response.text!r} name opposite sides in "
            f"{name_rows(clash)}. -1 or 'left' means below the value, and 1 or 'right' above it."
        )
    return y, np.where(typed != 0, typed, stated)


def _read_sides(frame: pl.DataFrame, name: str) -> np.ndarray:
    words = labels(frame, name).str.to_lowercase()
    sides = words.replace_strict(_SIDES, default=None, return_dtype=pl.Float64)
    if (unknown := words.is_not_null() & sides.is_null()).any():
        found = frame[find_column(frame, name)].filter(unknown).unique(maintain_order=True)
        raise DataError(
            f"Column {name!r} has {listing(map(repr, found), 5)} in "
            f"{name_rows(unknown.arg_true())}, which does not say on which side a value is "
            "censored. Use -1, 0 and 1, or 'left', 'none' and 'right'."
        )
    # A column that marks only the censored rows leaves the others empty.
    return (sides if (sides == 0).any() else sides.fill_null(0)).to_numpy()


def read_amounts(frame: pl.DataFrame, name: str, role: str, *, whole: bool = False) -> np.ndarray:
    """Numbers of 0 or more, with NaN for missing."""
    values = numbers(frame, name)
    if (wrong := np.flatnonzero((values < 0) | (whole & (values % 1 > 0)))).size:
        hint = " For sampling weights, give survey= instead." if role == "frequency" else ""
        raise DataError(
            f"Column {name!r} gives the {role}, so it must hold {'whole ' * whole}numbers of 0 or "
            f"more, but it is {values[wrong[0]]:g} in {name_rows(wrong)}. Correct those cells or "
            f"leave them empty.{hint}"
        )
    return values


def read_trials(frame: pl.DataFrame, trials: str | int | None) -> np.ndarray:
    if isinstance(trials, str):
        return read_amounts(frame, trials, "trials", whole=True)
    return np.full(frame.height, float(trials or 1))


def kish_weights(weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Counts times weights, scaled to sum to Kish's effective number of rows."""
    if not (counts * weights).any():
        return np.zeros(weights.size)
    # Single precision forgets the rounding that a change of the weights' unit leaves behind.
    relative = (weights / weights.max()).astype(np.float32).astype(float)
    return counts * relative * (np.sum(counts * relative) / np.sum(counts * relative**2))

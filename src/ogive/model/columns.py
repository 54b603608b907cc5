"""The columns that a model gives a role: response, censoring, exposure, trials and weights."""

import numpy as np
import polars as pl

from ogive.errors import DataError, name_rows
from ogive.formula import Expression, evaluate
from ogive.formula.expressions import evaluate_leniently
from ogive.tables import censored_numbers, find_column, is_numeric, labels, numbers
from ogive.tables.cells import name_cells

_SIDES = {"-1": -1, "left": -1, "0": 0, "none": 0, "1": 1, "right": 1}


def read_response(
    response: Expression, censored: str | None, frame: pl.DataFrame, *, lenient: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The values, and their sides: -1 if the truth lies below, 1 if above, NaN if unknown.

    An undefined value, such as the log of 0, is an error, or NaN if `lenient`.
    """
    if response.column is None:
        y, typed = _transformed(response, frame, lenient)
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


def _transformed(
    response: Expression, frame: pl.DataFrame, lenient: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A limit carries through: `<0.17` bounds log(y) from above, and 1 / y from below."""
    names = [find_column(frame, name) for name in response.columns]
    read = {name: censored_numbers(frame, name) for name in names if is_numeric(frame, name)}
    limits = {name: each for name, each in read.items() if each[1].any()}
    frame = frame.with_columns(pl.Series(name, values) for name, (values, _) in limits.items())
    y = evaluate_leniently(response, frame)[0] if lenient else evaluate(response, frame)
    sides = np.zeros(frame.height)
    for name, (values, side) in limits.items():
        beyond = pl.Series(name, values + 1e-6 * side * np.abs(values))
        shifted, _ = evaluate_leniently(response, frame.with_columns(beyond))
        moved = np.nan_to_num(np.sign(shifted - y))
        unclear = (side != 0) & ~np.isnan(y) & ((moved == 0) | (moved * sides < 0))
        if unclear.any():
            raise DataError(
                f"The limits in {name!r} do not say on which side {response.text} lies, in "
                f"{name_rows(np.flatnonzero(unclear))}. Leave those rows out, or work out the "
                "response yourself and give censored=."
            )
        sides = np.where(side != 0, moved, sides)
    return y, sides


def _read_sides(frame: pl.DataFrame, name: str) -> np.ndarray:
    words = labels(frame, name).str.to_lowercase()
    sides = words.replace_strict(_SIDES, default=None, return_dtype=pl.Float64)
    if (unknown := words.is_not_null() & sides.is_null()).any():
        raise DataError(
            f"Column {name!r} has {name_cells(frame[find_column(frame, name)], unknown)}, which "
            "does not say on which side a value is censored. Use -1, 0 and 1, or 'left', 'none' "
            "and 'right'."
        )
    # A column that marks only the censored rows leaves the others empty.
    return (sides if (sides == 0).any() else sides.fill_null(0)).to_numpy()


def read_amounts(frame: pl.DataFrame, name: str, role: str, *, whole: bool = False) -> np.ndarray:
    """Numbers of 0 or more, with NaN for missing."""
    values = numbers(frame, name)
    refuse_huge(values, name, np.arange(frame.height), whole=whole)
    if (wrong := np.flatnonzero((values < 0) | (whole and values > np.floor(values)))).size:
        hint = " For sampling weights, give survey= instead." if role == "frequency" else ""
        raise DataError(
            f"Column {name!r} gives the {role}, so it must hold {'whole ' * whole}numbers of 0 or "
            f"more, but it is {values[wrong[0]]:g} in {name_rows(wrong)}. Correct those cells or "
            f"leave them empty.{hint}"
        )
    return values


def refuse_huge(values: np.ndarray, name: str, rows: np.ndarray, *, whole: bool) -> None:
    """Past these sizes a count is no longer exact, and a square can overflow."""
    most = 1e15 if whole else 1e100
    if (wrong := np.flatnonzero(np.abs(values) > most)).size:
        raise DataError(
            f"{name!r} is {values[wrong[0]]:g} in {name_rows(rows[wrong])}, and the limit is "
            f"{most:g}. If that is a code for missing, leave the cell empty; else change the unit."
        )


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

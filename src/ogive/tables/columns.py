"""A column as numbers."""

import numpy as np
import polars as pl

from ogive.errors import DataError, name_rows
from ogive.tables.cells import BOUND, NUMBER, mostly, name_cells, standard_numbers, without_gaps
from ogive.tables.names import find_column

# 12.5 kg, $40, (3.1) and 31/01/2024: measurements if they vary much, groups if they do not.
_DRESSED_NUMBER = r"^[-+$€£(~<>]*\s*\d[\d.,]*\s*[^\d]*$|^\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}\b"
_MOST_DRESSED_GROUPS = 12


def is_numeric(frame: pl.DataFrame, name: str) -> bool:
    """Whether a formula should treat the column as a number.

    Also true of dates and of numbers mixed with text, so that `numbers` gets to refuse them
    before they can become a factor unnoticed.
    """
    column = frame[find_column(frame, name)]
    if column.dtype != pl.String:
        return column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Null
    spellings = column.unique().str.strip_chars()
    varied = len(spellings) > _MOST_DRESSED_GROUPS
    pattern = f"{NUMBER}|{_DRESSED_NUMBER}" if varied else NUMBER
    if not spellings.str.contains(pattern).any():
        return False
    # Many different numbers among many copies of "not done" are still a measurement.
    return (varied and mostly(spellings, pattern)) or mostly(column.str.strip_chars(), pattern)


def numbers(frame: pl.DataFrame, name: str) -> np.ndarray:
    """The column as float64, with NaN for missing."""
    return _read(frame[find_column(frame, name)], allow_bounds=False)[0]


def censored_numbers(frame: pl.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The column as float64, and a side: -1 for `<0.17`, 1 for `>1000`, and otherwise 0."""
    return _read(frame[find_column(frame, name)], allow_bounds=True)


def _read(column: pl.Series, *, allow_bounds: bool) -> tuple[np.ndarray, np.ndarray]:
    side = np.zeros(len(column), dtype=np.int8)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column, side = _parse(column.cast(pl.String), allow_bounds)
    elif not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        _refuse_unless_empty(column)
        column = pl.Series(column.name, np.full(len(column), np.nan))
    values = column.cast(pl.Float64).to_numpy(writable=True)
    infinite = np.flatnonzero(np.isinf(values))
    if infinite.size:
        raise DataError(
            f"Column {column.name!r} is infinite ({values[infinite[0]]}) in "
            f"{name_rows(infinite)}. Correct those cells or leave them empty."
        )
    return values, side


def _refuse_unless_empty(column: pl.Series) -> None:
    rows = column.is_not_null().arg_true()
    if rows.is_empty():
        return
    kind, remedy = (
        ("dates or times", "Turn it into a number first, such as an age in years.")
        if column.dtype.is_temporal()
        else (f"values of type {column.dtype}", "Give each row one number.")
    )
    raise DataError(
        f"Column {column.name!r} holds {kind}, such as {column[rows[0]]} in "
        f"{name_rows(rows[:1])}, where numbers are needed. {remedy}"
    )


def _parse(given: pl.Series, allow_bounds: bool) -> tuple[pl.Series, np.ndarray]:
    text = without_gaps(given)
    values = text.cast(pl.Float64, strict=False)
    side = np.zeros(len(text), dtype=np.int8)
    if values.count() == text.count():
        return values, side
    (text,) = standard_numbers([text])
    values = text.str.replace(rf"^{BOUND}\s*", "").cast(pl.Float64, strict=False)
    if (stray := text.is_not_null() & values.is_null()).any():
        raise _not_numbers(
            given,
            stray,
            "Correct those cells or leave them empty. If the column names groups, write "
            f"C({given.name}) in the formula.",
        )
    side[text.str.contains("^[<≤]").arg_true()] = -1
    side[text.str.contains("^[>≥]").arg_true()] = 1
    if side.any() and not allow_bounds:
        raise _not_numbers(
            given, pl.Series(side != 0), "Only a model's response can hold limits. Give numbers."
        )
    return values, side


def _not_numbers(given: pl.Series, where: pl.Series, remedy: str) -> DataError:
    return DataError(
        f"Column {given.name!r} should hold numbers, but has {name_cells(given, where)}. {remedy}"
    )

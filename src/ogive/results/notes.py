"""The remarks that go with each row of a result."""

from typing import Any

import numpy as np
import polars as pl

type Columns = dict[str, Any]

INVALID = "the model gives no valid distribution here"


def add_note(notes: pl.Series, where: np.ndarray, text: str | pl.Series) -> pl.Series:
    """The notes with `text` appended in the rows marked."""
    if not where.any():
        return notes
    joined = pl.concat_str(pl.lit(notes), pl.lit(text), separator="; ", ignore_nulls=True)
    return pl.select(pl.when(pl.Series(where)).then(joined).otherwise(notes)).to_series()


def with_any_notes(columns: Columns, notes: pl.Series) -> Columns:
    """The columns, followed by `note` if any row has one."""
    return columns | {"note": notes} if notes.count() else columns

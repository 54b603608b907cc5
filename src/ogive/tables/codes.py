"""Labels against a known list of levels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ogive.errors import DataError, listing
from ogive.tables.cells import name_cells


def label_codes(labels: pl.Series, levels: Sequence[str]) -> np.ndarray:
    """Each row's place in `levels`, or -1."""
    places = labels.cast(pl.Enum(levels), strict=False).to_physical()
    return places.cast(pl.Int64).fill_null(-1).to_numpy()


def refuse_unknown(labels: pl.Series, levels: Sequence[str], owner: str) -> None:
    """A missing label passes. `owner` is what knows the levels, such as "the model"."""
    if (unknown := ~labels.is_in(list(levels)).fill_null(True)).any():
        raise DataError(
            f"Column {labels.name!r} has {name_cells(labels, unknown)}, which {owner} has never "
            f"seen. It knows {listing(map(repr, levels), 20)}. Recode those rows or leave them out."
        )

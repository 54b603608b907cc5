"""Take a table from any library, and hand results back in the same kind of table."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence, Sized
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import DataError, listing
from ogive.forks import require_working_polars
from ogive.tables.names import distinct, folded
from ogive.tables.reading import read_table

_ONE_COLUMN = ("Series", "ChunkedArray")


def is_pandas(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def as_polars(data: Any, columns: Iterable[str] | None = None) -> pl.DataFrame:
    """A pandas, Polars or Arrow table, a dict or a file as a Polars frame, with NaN as null.

    Given `columns`, only those are converted. Case is ignored, and so are absent names.
    """
    require_working_polars()
    wanted = None if columns is None else {folded(name) for name in columns}

    def is_wanted(name: object) -> bool:
        return wanted is None or folded(str(name)) in wanted

    if is_pandas(data):
        given = [(n, data.iloc[:, i]) for i, n in enumerate(data.columns) if is_wanted(n)]
        return _assemble(given, len(data))
    if isinstance(data, Mapping):
        return _assemble([item for item in data.items() if is_wanted(item[0])], _height(data))
    frame = _native(data)
    kept = [column for column in frame if is_wanted(column.name)]
    return _assemble([(column.name, column) for column in kept], frame.height)


def _native(data: Any) -> pl.DataFrame:
    if isinstance(data, str | os.PathLike):
        return read_table(data)
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if hasattr(data, "__arrow_c_stream__") and type(data).__name__ not in _ONE_COLUMN:
        return pl.DataFrame(data)
    raise DataError(
        f"Expected a table, but got {type(data).__name__}. Give a pandas, Polars or Arrow table, "
        "a dict of columns such as {'age': [5, 6]}, or the path of a file."
    )


def _is_scalar(values: Any) -> bool:
    if isinstance(values, str | bytes) or getattr(values, "ndim", 1) == 0:
        return True
    return not isinstance(values, Sized)


def _height(data: Mapping[Any, Any]) -> int:
    lengths = {name: len(values) for name, values in data.items() if not _is_scalar(values)}
    if len(set(lengths.values())) > 1:
        raise DataError(
            f"The columns differ in length: {listing(f'{k!r} has {n}' for k, n in lengths.items())}"
            ". Give each column a value for every row, or one bare value for all rows."
        )
    return next(iter(lengths.values()), 1)


def _assemble(given: list[tuple[Any, Any]], height: int) -> pl.DataFrame:
    columns = {}
    for name, (_, values) in zip(distinct([str(name) for name, _ in given]), given, strict=True):
        if name.startswith("^") and name.endswith("$"):
            raise DataError(f"Polars takes the column name {name!r} for a pattern. Rename it.")
        if _is_scalar(values):
            value = values[()] if isinstance(values, np.ndarray) else values
            column = _series(name, [value]).new_from_index(0, height)
        else:
            column = _series(name, values)
        columns[name] = column.fill_nan(None) if column.dtype.is_float() else column
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, Mapping | set | frozenset):
        raise DataError(
            f"Column {name!r} is a {type(values).__name__}. Give a list with a value for each row."
        )
    if isinstance(values, Iterable) and not isinstance(values, Sized):
        values = list(values)
    if type(values).__module__.startswith("pandas"):
        return _from_pandas(name, sys.modules["pandas"].Series(values))
    if getattr(values, "ndim", 1) != 1:
        raise DataError(f"Column {name!r} has shape {values.shape}. Give each row one value.")
    if isinstance(values, np.ma.MaskedArray):
        return _from_objects(values.tolist())
    if hasattr(values, "__array__"):
        values = np.asarray(values)
        if values.dtype.kind in "fiub":
            kind = np.float64 if values.dtype.kind == "f" and values.itemsize != 4 else None
            return pl.Series(values.astype(kind or values.dtype.newbyteorder("="), copy=False))
        if values.dtype.kind in "Mm":
            return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
        values = values.tolist()
    return _from_objects(list(values))


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Through NumPy, because Polars' own conversion needs pyarrow."""
    if column.dtype.name == "category":
        names = _series(name, column.cat.categories).cast(pl.String)
        if column.cat.categories.dtype == bool:
            names = names.str.to_titlecase()
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return names.cast(pl.Enum(names.drop_nulls().unique(maintain_order=True))).gather(codes)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _series(name, column.to_numpy())
    if column.dtype.kind in "fiub":
        present = _series(name, column.to_numpy(dtype=column.dtype.type, na_value=0))
        return present.scatter(np.flatnonzero(column.isna()), None)
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column.array.__arrow_array__())
    return _from_objects(column.to_numpy(dtype=object, na_value=None).tolist())


def _from_objects(values: Sequence[Any]) -> pl.Series:
    """A mixture that is not all numbers becomes text, so that no value is lost."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} and float in kinds:
        return pl.Series(values, dtype=pl.Float64)
    if kinds in ({str}, {bool}, set()):
        return pl.Series(values)
    present = [None if _is_missing(value) else value for value in values]
    present = [value.item() if isinstance(value, np.generic) else value for value in present]
    kinds = set(map(type, present)) - {type(None)}
    if len(kinds) == 1:
        try:
            column = pl.Series(present)
            if column.dtype != pl.Object:
                return column
        except TypeError, ValueError, OverflowError, pl.exceptions.PolarsError:
            pass
    elif all(issubclass(kind, Real) for kind in kinds):
        return pl.Series([None if v is None else float(v) for v in present], dtype=pl.Float64)
    return pl.Series([None if v is None else str(v) for v in present], dtype=pl.String)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def to_pandas(frame: pl.DataFrame) -> Any:
    """As `frame.to_pandas()`, without the need for pyarrow."""
    import pandas

    return pandas.DataFrame(
        {column.name: _pandas_values(column) for column in frame},
        index=pandas.RangeIndex(frame.height),
    )


def _pandas_values(column: pl.Series) -> Any:
    import pandas

    if isinstance(column.dtype, pl.Enum):
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pandas.Categorical.from_codes(codes, column.dtype.categories.to_list())
    return column.to_list() if column.dtype.is_nested() else column.to_numpy(writable=True)


def with_results(
    data: Any,
    frame: pl.DataFrame,
    results: Mapping[str, np.ndarray | pl.Series | list[Any]],
    rows: np.ndarray | None = None,
) -> Any:
    """The user's table, at positions `rows` if given, followed by the result columns.

    `frame` is `as_polars(data)`. pandas in gives pandas out, and anything else gives Polars.
    """
    added = pl.DataFrame(
        {name: _series(name, values) for name, values in results.items()}
    ).fill_nan(None)
    added = added.cast({pl.Null: pl.String})  # a list of notes is text even when all are None
    if not is_pandas(data):
        table = frame.rename(_names_for_clashes(frame.columns, added.columns))
        if rows is not None:
            table = pl.DataFrame({column.name: column.gather(rows) for column in table})
        return pl.DataFrame([*table, *added]) if table.width else added
    result = data.rename(columns=_names_for_clashes(list(data.columns), added.columns))
    if rows is not None:
        result = result.iloc[rows].reset_index(drop=True)
    return sys.modules["pandas"].concat([result, to_pandas(added).set_axis(result.index)], axis=1)


def _names_for_clashes(given: list[Any], added: list[str]) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for name in added:
        if name in given:
            free = name
            while free in (*given, *added, *renamed.values()):
                free += "_input"
            renamed[name] = free
    return renamed

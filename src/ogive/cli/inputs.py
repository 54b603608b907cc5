"""The table that a command's files and options describe."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ogive.errors import DataError, listing, name_rows
from ogive.progress import notify
from ogive.tables import find_column, has_column, labels, read_table


def read_file(path: Path, options: Namespace) -> pl.DataFrame:
    names = ("sheet", "decimal", "encoding", "separator")
    return read_table(path, **{name: getattr(options, name) for name in names})


def read_joined(options: Namespace) -> pl.DataFrame:
    """Every row of DATA, in order, with the columns of each joined file."""
    if bool(options.join) != bool(options.on):
        raise DataError("--join and --on go together, as in --join BMX_L.xpt --on SEQN.")
    table = read_file(options.data, options)
    others = {path: read_file(path, options) for path in options.join}
    keys = list(dict.fromkeys(options.on))
    for key in keys:
        if sum(has_column(each, key) for each in (table, *others.values())) < 2:
            _refuse_key(key, {options.data: table, **others})
    for path, other in others.items():
        shared = [key for key in keys if has_column(table, key) and has_column(other, key)]
        if not shared:
            _refuse_key(keys[0], {options.data: table, path: other})
        table = _join(table, other, shared, path)
    return table


def condition(options: Namespace) -> str | None:
    """Every --where at once."""
    tests = options.where
    return " and ".join(f"({test})" if len(tests) > 1 else test for test in tests) or None


def _refuse_key(key: str, tables: dict[Path, pl.DataFrame]) -> None:
    for path, table in tables.items():
        try:
            find_column(table, key)
        except DataError as error:
            raise DataError(f"Cannot join {path} on {key!r}. {error}") from None


def _keys(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """As labels, so that 17 in one format matches 17.0 in another."""
    return pl.DataFrame([labels(table, name).alias(str(i)) for i, name in enumerate(names)])


def _join(table: pl.DataFrame, other: pl.DataFrame, on: Sequence[str], path: Path) -> pl.DataFrame:
    left = _keys(table, on)
    right = _keys(other, on).with_row_index("row").drop_nulls()
    repeated = right.filter(right.drop("row").is_duplicated()).join(
        left, left.columns, "semi", maintain_order="left"
    )
    if repeated.height:
        first = repeated.join(repeated.head(1), left.columns, "semi", maintain_order="left")
        key = ", ".join(f"{n} = {v}" for n, v in zip(on, first.row(0)[1:], strict=True))
        raise DataError(
            f"{path} has {key} in {name_rows(first['row'])}, so joining it would repeat rows. "
            "Remove the copies, add a second --on, or give this file as DATA and join the other."
        )
    rows = left.join(right, left.columns, "left", maintain_order="left")["row"]
    if not rows.count():
        raise DataError(
            f"No row of {path} matches on {listing(map(repr, on))}. "
            "Check that both files spell the key's values alike."
        )
    if rows.has_nulls():
        notify(f"{path} has no match for {rows.null_count():,} of {len(rows):,} rows.")
    for column in other.drop({find_column(other, key) for key in on}):
        table = _with_column(table, column.gather(rows), rows.is_not_null(), path)
    return table


def _with_column(
    table: pl.DataFrame, column: pl.Series, matched: pl.Series, path: Path
) -> pl.DataFrame:
    name = column.name
    if has_column(table, name):
        if (
            labels(table, name)
            .filter(matched)
            .equals(labels(column.to_frame(), name).filter(matched))
        ):
            return table
        while has_column(table, name):
            name += f"_{path.stem}"
        notify(f"{path} has different values of {column.name!r}, so its own are named {name!r}.")
    return table.with_columns(column.alias(name))

"""A column as the labels of groups."""

from collections.abc import Iterable

import polars as pl

from ogive.errors import DataError, name_rows
from ogive.tables.cells import blank_out
from ogive.tables.names import find_column, folded

_SLIGHT = "letter case, spacing, leading zeros or a full stop"


def labels(frame: pl.DataFrame, name: str) -> pl.Series:
    """Each row's group as text, or null. The same group reads alike whatever its type."""
    column = _groups(frame, name)
    values = column.unique().drop_nulls()
    if values.is_empty():
        return pl.Series(column.name, dtype=pl.String).extend_constant(None, len(column))
    spelled = _spell(values)
    if column.dtype == pl.String and spelled.equals(values):
        return column
    return column.replace_strict(values, spelled, default=None, return_dtype=pl.String)


def levels(frame: pl.DataFrame, name: str) -> tuple[str, ...]:
    """The labels that occur: in an Enum's order, in numeric order, or else sorted."""
    column = _groups(frame, name)
    found = _spell(column.unique().drop_nulls().sort()).drop_nulls().unique(maintain_order=True)
    if column.dtype == pl.String:
        found = found.sort()
        as_numbers = found.cast(pl.Float64, strict=False)
        if not as_numbers.has_nulls():
            found = found.gather(as_numbers.arg_sort())
    first_spelling: dict[str, str] = {}
    for level in found:
        twin = first_spelling.setdefault(_gist(level), level)
        if twin != level:
            rows = labels(frame, name)
            raise DataError(
                f"Column {column.name!r} has both {twin!r} ({name_rows((rows == twin).arg_true())})"
                f" and {level!r} ({name_rows((rows == level).arg_true())}), which differ only in "
                f"{_SLIGHT}. Spell them alike, or rename one if they are two groups."
            )
    return tuple(found)


def refuse_respellings(given: pl.Series, new: Iterable[str], known: Iterable[str]) -> None:
    """A known group in another spelling must not pass for a new one."""
    spellings = {_gist(level): level for level in known}
    for label in new:
        if label and (twin := spellings.get(_gist(label))):
            raise DataError(
                f"Column {given.name!r} has {label!r} in {name_rows((given == label).arg_true())}, "
                f"which differs from the model's {twin!r} only in {_SLIGHT}. Spell it as the model "
                "does, or rename it if it is a new group."
            )


def _gist(label: str) -> str:
    text = "".join(folded(label).split()).rstrip(".\0")
    return text.lstrip("0") or "0" if text.isdecimal() else text


def _groups(frame: pl.DataFrame, name: str) -> pl.Series:
    column = frame[find_column(frame, name)]
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise DataError(
            f"Column {column.name!r} holds values of type {column.dtype}, which cannot name "
            "groups. Give each row one word or number."
        )
    if column.dtype.is_float():
        return column.fill_nan(None)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Null) else column


def _spell(values: pl.Series) -> pl.Series:
    text = values.cast(pl.String)
    if values.dtype == pl.Boolean:
        return text.str.to_titlecase()
    text = text.str.strip_chars().str.normalize("NFC").str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    return blank_out(text, text == "").replace("-0", "0")

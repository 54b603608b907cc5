"""Read one sheet of a workbook as columns of text, so that no stray cell turns into a null."""

import io
from typing import Any

import polars as pl

from ogive.errors import DataError, listing
from ogive.tables.cells import AMBIGUOUS
from ogive.tables.layout import TOP_ROWS, filled, find_header, is_number, named_table
from ogive.tables.names import folded


def read_workbook(content: bytes, sheet: str | int | None, decimal: str | None) -> pl.DataFrame:
    import fastexcel

    book = fastexcel.read_excel(_errors_as_text(content))
    if sheet is None:
        index, text = _first_table(book)
    else:
        index = _sheet_index(book.sheet_names, sheet)
        text = _load(book, index, "string")
    header = find_header(text.head(TOP_ROWS).rows())
    if header is None:
        raise DataError(f"Sheet {book.sheet_names[index]!r} is empty.")
    grid = pl.DataFrame(list(map(_exact, text, _load(book, index, "float"), strict=True)))
    if decimal == "," or any(column.str.contains("[0-9],[0-9]").any() for column in grid):
        grid = pl.DataFrame(
            list(map(_unmistakable, grid, _load(book, index, "boolean"), strict=True))
        )
    return named_table(grid.row(header), grid.slice(header + 1))


def _errors_as_text(content: bytes) -> bytes:
    """Retype cells such as #DIV/0!, which fastexcel would silently read as empty."""
    import zipfile

    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        if not any(b' t="e"' in archive.read(name) for name in sheets):
            return content
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as retyped:
            for name in archive.namelist():
                part = archive.read(name)
                retyped.writestr(
                    name, part.replace(b' t="e"', b' t="str"') if name in sheets else part
                )
    return copy.getvalue()


def _load(book: Any, index: int, dtype: str) -> pl.DataFrame:
    return pl.DataFrame(book.load_sheet(index, header_row=None, skip_rows=0, dtypes=dtype))


def _sheet_index(names: list[str], sheet: str | int) -> int:
    for index, name in enumerate(names):
        if isinstance(sheet, str) and folded(name) == folded(sheet):
            return index
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return int(sheet) - 1
    raise DataError(
        f"It has no sheet {sheet!r}. Its sheets, counted from 1, are {listing(map(repr, names))}."
    )


def _first_table(book: Any) -> tuple[int, pl.DataFrame]:
    """The first sheet with rows of numbers, since a sheet of notes often comes before it."""
    seen = []
    for index in range(len(book.sheet_names)):
        text = _load(book, index, "string")
        if sum(any(map(is_number, filled(row))) for row in text.head(TOP_ROWS).rows()) > 2:
            return index, text
        seen.append((index, text))
    return max(seen, key=lambda sheet: (sheet[1].width, sheet[1].height))


def _exact(text: pl.Series, values: pl.Series) -> pl.Series:
    """fastexcel rounds to nine decimals when it writes a number as text."""
    rounded = text.cast(pl.Float64, strict=False) != values
    return values.cast(pl.String).zip_with(rounded.fill_null(False), text)


def _unmistakable(text: pl.Series, as_boolean: pl.Series) -> pl.Series:
    """Write a stored number 1.234 as 1.2340, lest decimal commas nearby make it a thousand."""
    stored_as_number = as_boolean.is_not_null()  # text cells have no truth value
    return (text + "0").zip_with(stored_as_number & text.str.contains(AMBIGUOUS), text)

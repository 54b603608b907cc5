"""Find the table among the titles, empty rows and repeated headers that people add."""

import re
from collections.abc import Sequence

import polars as pl

from ogive.errors import DataError, name_rows
from ogive.tables.cells import MISSING_AMONG_WORDS, NUMBER
from ogive.tables.names import distinct

type Row = Sequence[str | None]

TOP_ROWS = 100
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|average):?", re.I)


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


def is_number(cell: str) -> bool:
    return re.match(NUMBER, cell) is not None


def _is_name(cell: str) -> bool:
    return cell not in MISSING_AMONG_WORDS and not is_number(cell)


def find_header(top: Sequence[Row]) -> int | None:
    """The first row, unless a later row of names shows that it was a title or a note."""
    rows = [(position, cells) for position, row in enumerate(top) if (cells := filled(row))]
    if not rows:
        return None
    header, names = rows[0]
    data_seen, led_by_numbers = False, 0
    for index, (position, cells) in enumerate(rows[1:], start=1):
        led_by_numbers += is_number(cells[0])
        if led_by_numbers > 2:
            break
        is_note = len(names) == 1 or names[0].startswith("#") or names[0].endswith(":")
        if all(map(_is_name, cells)):
            below = max((len(later) for _, later in rows[index + 1 :]), default=0)
            wider = len(cells) > len(names) and (is_note or below > len(names))
            set_apart = position > rows[index - 1][0] + 1 and len(cells) >= below
            heads_numbers = below > 0 and any(map(is_number, rows[index + 1][1]))
            takes_over = wider or (set_apart and not data_seen and heads_numbers)
        else:
            # Tables of centiles have numbers for names: age, 3, 50, 97.
            takes_over = _is_name(cells[0]) and len(cells) > 2 * len(names) and not data_seen
        if takes_over and cells != names:
            header, names, data_seen = position, cells, False
        elif not cells[0].endswith(":"):
            data_seen |= any(map(is_number, cells)) and (len(cells) > 2 or not is_note)
    return header


def named_table(header: Row, body: pl.DataFrame) -> pl.DataFrame:
    """Name the text columns of `body`, and drop the rows and columns that hold no data."""
    given = [(cell or "").strip() for cell in header]
    if all(map(is_number, filled(header))):
        raise DataError(
            f"The table starts with numbers ({', '.join(filled(header)[:3])}) and no column "
            "names. Add a row of names above them."
        )
    kept = [
        (name, column)
        for name, column in zip(given, body, strict=True)
        if name or (column.str.strip_chars() != "").any()
    ]
    names = distinct([" ".join(name.split()) or "unnamed" for name, _ in kept])
    table = pl.DataFrame({name: column for name, (_, column) in zip(names, kept, strict=True)})
    table = _without_filler(table, [name for name, _ in kept])
    _refuse_totals(table)
    return table


def _without_filler(table: pl.DataFrame, header: list[str]) -> pl.DataFrame:
    # Joining files end to end leaves a byte-order mark before each repeated header.
    cells = [pl.nth(i).fill_null("").str.strip_chars(" \t\xa0\ufeff") for i in range(table.width)]
    empty = pl.all_horizontal(cell == "" for cell in cells)
    repeated = pl.all_horizontal(cell == name for cell, name in zip(cells, header, strict=True))
    # One column rules out nearly every row, and at a fraction of the cost.
    suspects = table.select(cells[0].is_in(["", header[0]])).to_series()
    if not suspects.any():
        return table
    filler = table.filter(suspects).select(empty | repeated).to_series()
    return table.filter(~suspects.scatter(suspects.arg_true(), filler))


def _refuse_totals(table: pl.DataFrame) -> None:
    """Fitted as a person, a row of totals would pass for an outlier."""
    if table.height < 3:
        return
    for column in table:
        last = column[-1]
        if last and _TOTAL.fullmatch(last.strip()) and (column == last).sum() == 1:
            raise DataError(
                f"The last row ({name_rows([table.height - 1])}) has {last!r} in column "
                f"{column.name!r} and looks like a row of totals. Delete it, or move it up if it "
                "is data."
            )

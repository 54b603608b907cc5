"""Split a CSV or TSV file into columns of text."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import polars as pl

from ogive.errors import DataError, FileError
from ogive.tables.layout import TOP_ROWS, filled, find_header, is_number, named_table

_SAMPLE_CHARACTERS = 1 << 20


def read_delimited(content: bytes, encoding: str | None, separator: str | None) -> pl.DataFrame:
    text = _decode(content, encoding).removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's way to name the separator
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    lines = list(islice(io.StringIO(text[:_SAMPLE_CHARACTERS]), TOP_ROWS))
    separator = separator or _choose_separator(lines)
    top, line_ends = _split_top(lines, separator)
    header = find_header(top)
    if header is None:
        raise DataError("It is empty. Export the table again.")
    skipped = line_ends[header]
    body = text[sum(map(len, lines[:skipped])) :]
    return named_table(top[header], _split_body(body, separator, len(top[header]), skipped))


def _decode(content: bytes, encoding: str | None) -> str:
    if encoding:
        return content.decode(encoding)
    from charset_normalizer import from_bytes

    match = from_bytes(content).best()
    if match is None:
        raise FileError(
            "It is not text, nor a format that Ogive knows. Save it as CSV, or name its encoding "
            "with read_table(path, encoding=...)."
        )
    return str(match)


def _split_top(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    return [row for row, _ in numbered], [line for _, line in numbered]


def _choose_separator(lines: list[str]) -> str:
    """The one that splits most rows as it splits the header. csv.Sniffer trips on titles."""

    def agreement(separator: str) -> int:
        top, _ = _split_top(lines, separator)
        header = find_header(top)
        if header is None or len(top[header]) < 2:
            return 0
        widths = Counter(len(row) for row in top[header:] if filled(row))
        if separator == " " and (len(widths) > 1 or not any(map(is_number, filled(top[-1])))):
            return 0
        return widths[len(top[header])]

    scores = {separator: agreement(separator) for separator in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    # A single column is split at tabs, which leaves its decimal commas alone.
    return best if scores[best] or not agreement(" ") else " "


def _split_body(body: str, separator: str, width: int, skipped: int) -> pl.DataFrame:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    padded = separator == " " or ('"' in body and f'{separator} "' in body)
    if body and not padded:
        try:
            return pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
        except pl.exceptions.PolarsError:
            pass  # Python's reader is slower, but allows loose quoting and knows the line.
    body = re.sub(rf'" +(?=[{re.escape(separator.strip())}\n])', '"', body)
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], skipped + 1
    try:
        for row in reader:
            if extra := filled(row[width:]):
                raise DataError(
                    f"Line {line} has more cells than the {width} in the header: {extra[0]!r} has "
                    f"no column. Name every column, and put quotes around cells that hold "
                    f"{separator!r}."
                )
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"Line {line} has a quotation mark that does not close at the end of a cell. "
            "Close or remove it."
        ) from error
    return pl.DataFrame(rows, schema=schema, orient="row")

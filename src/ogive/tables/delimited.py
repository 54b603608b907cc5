"""Split a CSV or TSV file into columns of text."""

import codecs
import csv
import io
import math
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import polars as pl

from ogive.errors import DataError, FileError
from ogive.tables.layout import TOP_ROWS, filled, find_header, is_number, named_table

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_TEXT = (
    "It is neither a format nor an encoding that Ogive recognises. Save it as CSV in UTF-8, or "
    "name its encoding with read_table(path, encoding=...)."
)


def read_delimited(content: bytes, encoding: str | None, separator: str | None) -> pl.DataFrame:
    content = _as_utf8(content, encoding).removeprefix(codecs.BOM_UTF8)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.startswith(b"```"):  # pasted from Markdown
        content = re.sub(rb"(?m)^```.*$", b"", content)
    lines = [line.decode() for line in islice(io.BytesIO(content), TOP_ROWS)]
    if lines and "\0" in lines[0]:
        raise FileError(_NOT_TEXT)
    if lines and (hint := re.fullmatch(r'"?sep=([ -~\t])"?\n', lines[0])):  # as Excel writes it
        separator, lines[0] = separator or hint[1], "\n"
    separator = separator or _choose_separator(lines)
    top, line_ends = _split_top(lines, separator)
    header = find_header(top)
    if header is None:
        raise DataError("It is empty. Export the table again.")
    body = _split_body(content, separator, len(top[header]), line_ends[header])
    return named_table(top[header], body)


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    if encoding:
        try:
            return content.decode(encoding).encode()
        except (UnicodeError, LookupError) as error:
            raise FileError(f"It is not in {encoding!r} ({error}). Try another encoding.") from None
    from charset_normalizer import from_bytes

    # Tables have too little prose to score, and scoring garbles "µmol/L" and "≤". With a sample of
    # one byte, the first of these that can decode the whole file wins.
    match = from_bytes(
        content, 1, 1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise FileError(_NOT_TEXT)
    return content if match.encoding == "utf_8" else str(match).encode()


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


def _split_body(content: bytes, separator: str, width: int, skipped: int) -> pl.DataFrame:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    padded = separator == " " or (b'"' in content and f'{separator} "'.encode() in content)
    if not padded:
        # Python's reader, below, is slower, but allows loose quoting and knows the line.
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                content, has_header=False, separator=separator, skip_lines=skipped, schema=schema
            )
    body = b"".join(islice(io.BytesIO(content), skipped, None)).decode()
    body = re.sub(rf'" +(?=[{re.escape(separator.strip())}\n])', '"', body)  # "a" ,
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

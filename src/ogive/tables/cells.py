"""Give columns of text their types without losing a cell."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl

from ogive.errors import DataError, listing, name_rows

# Among words, "None", "-" and "Na" are real answers; among numbers they can only be gaps.
MISSING_AMONG_WORDS = ["", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"]
MISSING_AMONG_NUMBERS = [
    *sorted({spelling.lower() for spelling in MISSING_AMONG_WORDS}),
    *["n.a.", "none", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "\\n", "#nv"],
]

BOUND = r"(?:[<>]=?|[≤≥])"
_SIGN = rf"^(?:{BOUND}\s*)?[-+\u2212]?"
_GAP = r"[ '\u2019\u00a0\u202f]"
_LEAD = r"[1-9][0-9]{0,2}"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_UNUSUAL_MARKS = rf"[,\u2212]|[0-9]{_GAP}[0-9]|[.].*[.]"
_OTHER_MARK = {".": ",", ",": "."}


def _written_with(mark: str) -> str:
    grouped = rf"{_LEAD}(?:(?:[{_OTHER_MARK[mark]}]|{_GAP})[0-9]{{3}})+"
    return rf"{_SIGN}(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"


WRITTEN_WITH = {mark: _written_with(mark) for mark in ".,"}
NUMBER = "|".join(WRITTEN_WITH.values())
AMBIGUOUS = rf"{_SIGN}{_LEAD}[.,][0-9]{{3}}$"


def blank_out(text: pl.Series, where: pl.Series) -> pl.Series:
    return text.set(where.fill_null(False), None) if where.any() else text


def without_gaps(text: pl.Series) -> pl.Series:
    """Stripped text, null wherever a number column would be missing."""
    text = text.str.strip_chars()
    return blank_out(text, text.str.to_lowercase().is_in(MISSING_AMONG_NUMBERS))


def mostly(text: pl.Series, pattern: str) -> bool:
    """Whether at least half of the cells that are not gaps match."""
    matches = text.str.contains(pattern)
    return bool(matches.any()) and matches.sum() >= without_gaps(text.filter(~matches)).count()


def _proven_marks(text: pl.Series) -> set[str]:
    """The decimal marks shown by cells that can be read in only one way."""
    point, comma = (text.str.contains(WRITTEN_WITH[mark]) for mark in ".,")
    return {mark for mark, only in [(".", point & ~comma), (",", comma & ~point)] if only.any()}


def _decimal_mark(text: pl.Series, in_column: set[str], in_table: set[str]) -> str:
    """How to read cells such as 1,234. Only their own column can prove a thousands mark."""
    doubtful = text.str.contains(AMBIGUOUS)
    if not doubtful.any():
        return "," if in_column == {","} else "."
    shown = {mark for mark in ".," if (doubtful & text.str.contains(mark, literal=True)).any()}
    likely = in_column or ({","} if in_table == {","} else {"."})
    if len(shown) == 1 and shown <= likely and len(in_column) < 2:
        return shown.pop()
    if len(in_column) == 1:
        (mark,) = in_column
        thousands = rf"[{_OTHER_MARK[mark]}][0-9]{{3}}[.,]"
        if (text.str.contains(thousands) & text.str.contains(WRITTEN_WITH[mark])).any():
            return mark
    rows = doubtful.arg_true()
    raise DataError(
        f"Column {text.name!r} is ambiguous in {name_rows(rows)}: the mark in {text[rows[0]]!r} "
        "could separate decimals or thousands. Save the numbers without thousands marks, or read "
        "the file with read_table(path, decimal=',') or read_table(path, decimal='.')."
    )


def _with_points(text: pl.Series, marks: list[str]) -> pl.Series:
    """Rewrite each number as Python would, by the first of `marks` that can read it."""
    cell = pl.first()
    result = cell
    for mark in reversed(marks):
        old = [_OTHER_MARK[mark], mark, "\N{MINUS SIGN}"]
        plain = cell.str.replace_many(old, ["", ".", "-"]).str.replace_all(
            rf"([0-9]){_GAP}", "${1}"
        )
        result = pl.when(cell.str.contains(WRITTEN_WITH[mark])).then(plain).otherwise(result)
    return text.to_frame().select(result).to_series().alias(text.name)


def standard_numbers(columns: list[pl.Series], decimal: str | None = None) -> list[pl.Series]:
    """Number columns with decimal points and no thousands marks. Other text is untouched."""
    if decimal:
        return [_with_points(text, [decimal]) for text in columns]
    proven = [_proven_marks(text) for text in columns]
    in_table = set().union(*proven)
    marks = [_decimal_mark(text, own, in_table) for text, own in zip(columns, proven, strict=True)]
    return [
        _with_points(text, [mark, *sorted(own - {mark})])
        for text, mark, own in zip(columns, marks, proven, strict=True)
    ]


def _as_numbers(text: pl.Series) -> pl.Series | None:
    """None unless every cell is a number. Identifiers that a number would damage stay text."""
    head = text.head(100)
    if head.cast(pl.Float64, strict=False).count() < head.count():
        return None
    if head.cast(pl.Int64, strict=False).count() == head.count():
        whole = text.cast(pl.Int64, strict=False)
        if whole.count() == text.count():
            padded = text.str.starts_with("0") & (text != "0")
            return text if padded.any() else whole
    values = text.cast(pl.Float64, strict=False)
    if values.count() < text.count():
        return None
    too_long = head.str.contains("^[0-9]+$").all() and text.str.contains("^[0-9]+$").all()
    return text if too_long else values.fill_nan(None)


def _as_words(text: pl.Series) -> pl.Series:
    """Text, unless every cell is a truth value or an ISO date."""
    present = text.drop_nulls()
    if present.is_empty():
        return text.cast(pl.Float64)
    first = present.head(1)
    if first[0].lower() in ("true", "false"):
        lower = text.str.to_lowercase()
        if lower.is_in(["true", "false"]).all():
            return lower == "true"
    if first.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}").all():
        dates = text.str.strip_suffix(" 00:00:00").str.to_date("%Y-%m-%d", strict=False)
        if dates.count() == len(present):
            return dates
    return text


def _typed_column(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The column, and its text if it is mostly numbers, in case its marks need a second look."""
    if text.count() and (values := _as_numbers(text)) is not None:
        return values, text
    spellings = text.unique()  # few, as a rule, so they show cheaply which steps can be skipped
    stripped = spellings.str.strip_chars()
    if not stripped.equals(spellings) or stripped.is_in(MISSING_AMONG_WORDS).any():
        text = text.str.strip_chars()
        text = blank_out(text, text.is_in(MISSING_AMONG_WORDS))
    if not (stripped.str.contains(NUMBER).any() and mostly(text, NUMBER)):
        return _as_words(text), None
    text = without_gaps(text)
    values = _as_numbers(text)
    return (text if values is None else values), text


def typed(frame: pl.DataFrame, decimal: str | None = None) -> pl.DataFrame:
    """Numbers, booleans and dates where every cell allows it, and otherwise stripped text."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        pairs = list(pool.map(_typed_column, frame))
    result = pl.DataFrame([column for column, _ in pairs])
    numeric = [text for column, text in pairs if text is not None and column.dtype != pl.Int64]
    unread = (text for text in numeric if result[text.name].dtype == pl.String)
    if decimal == "," or any(text.str.contains(_UNUSUAL_MARKS).any() for text in unread):
        result = result.with_columns(
            text if (values := _as_numbers(text)) is None else values
            for text in standard_numbers(numeric, decimal)
        )
    return result


def name_cells(column: pl.Series, where: pl.Series) -> str:
    """The marked cells, for a message: 'n/d', 'low' in rows 4, 9."""
    values = column.filter(where).unique(maintain_order=True)
    shown = (repr(value[:60] if isinstance(value, str) else value) for value in values)
    return f"{listing(shown, 5)} in {name_rows(where.arg_true())}"

"""Find a column by the name that a user typed."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence

import polars as pl

from ogive.errors import DataError, listing


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def distinct(names: Sequence[str]) -> list[str]:
    """Number every copy of a repeated name, so that none is silently taken for the other."""
    counts = Counter(names)
    taken = set(names)
    result = []
    for name in names:
        unique, copy = name, 0
        while counts[name] > 1 and unique in taken:
            copy += 1
            unique = f"{name} ({copy})"
        taken.add(unique)
        result.append(unique)
    return result


def _matches(frame: pl.DataFrame, name: str) -> list[str]:
    if name in frame.columns:
        return [name]
    return [column for column in frame.columns if folded(column) == folded(str(name))]


def has_column(frame: pl.DataFrame, name: str) -> bool:
    """True for several matches too, so that `find_column` gets to report them."""
    return bool(_matches(frame, name))


def borrowed_column(frame: pl.DataFrame, name: str, names: Container[str]) -> str | None:
    """The column that `name` would find, if that is really another of these names."""
    return next((c for c in _matches(frame, name) if c != name and c in names), None)


def find_column(frame: pl.DataFrame, name: str) -> str:
    """The exact match, or else the only match that ignores letter case and outer spaces."""
    matches = _matches(frame, name)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise DataError(
            f"{name!r} could mean any of the columns {listing(map(repr, matches))}. "
            "Write the name exactly."
        )
    wanted = folded(str(name))
    close = difflib.get_close_matches(wanted, map(folded, frame.columns))
    near = [c for c in frame.columns if folded(c) in close or folded(c).startswith(f"{wanted} ")]
    hint = f" Did you mean {' or '.join(map(repr, near[:3]))}?" if near else ""
    known = f" The columns are {listing(map(repr, frame.columns), 30)}." if frame.width else ""
    raise DataError(f"The table has no column {name!r}.{hint}{known}")

"""Every error that a user's input can cause. Each names the cause and the remedy."""

from collections.abc import Iterable
from itertools import islice
from typing import Any


class OgiveError(Exception):
    """The base of all of Ogive's errors."""


class DataError(OgiveError, ValueError):
    """A table, a column or a value cannot be used."""


class FormulaError(OgiveError, ValueError):
    """A formula cannot be read."""


class ModelError(OgiveError, ValueError):
    """A family, link, prior or option does not suit the request."""


class FileError(OgiveError):
    """A file cannot be read or written."""


class ConvergenceError(OgiveError):
    """The sampler did not converge. `fit` holds the draws, if there are any, for inspection."""

    def __init__(self, message: str, fit: Any = None) -> None:
        super().__init__(message)
        self.fit = fit


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message."""
    remaining = iter(items)
    shown = ", ".join(str(item) for item in islice(remaining, most))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more:,} more" if more else shown


def name_rows(positions: Iterable[int]) -> str:
    """Zero-based positions as a reader counts them: the first row of data is row 1."""
    numbers = [int(position) + 1 for position in positions]
    return f"{'row' if len(numbers) == 1 else 'rows'} {listing(numbers, 5)}"

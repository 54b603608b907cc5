"""A published reference, with the methods that a fit has for scoring and charting."""

from __future__ import annotations  # so that inspect.signature needs no Matplotlib

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from ogive.errors import DataError
from ogive.families.catalogue.no import NO
from ogive.results.centiles import Curves
from ogive.results.notes import add_note, with_any_notes
from ogive.results.reference import LmsTable, read_lms, score_against
from ogive.tables import as_polars, is_pandas, numbers, to_pandas, with_results

if TYPE_CHECKING:
    from ogive.drawing import Destination, Figure


@dataclass(frozen=True, repr=False, eq=False)
class Reference:
    """Centiles and z-scores from a table of L, M and S, such as WHO's or CDC's.

    A table says nothing of its own uncertainty, so the interval columns of results are missing.
    """

    _table: LmsTable
    _y: str | None
    _plain: bool
    _pandas: bool

    @classmethod
    def from_lms(
        cls,
        table: Any,
        *,
        x: str | None = None,
        by: str | Sequence[str] | None = None,
        y: str | None = None,
        plain: bool = False,
    ) -> Self:
        """Read a table with columns L, M and S, in any letter case.

        Args:
            table: A table, or the path of a file.
            x: The column that the table runs along. New data need it in the same units.
            by: The columns that hold its groups, such as sex.
            y: The column of new data that holds the measurement.
            plain: Use the LMS formula at any z, without WHO's linear extension past 3.
        """
        groups = [by] if isinstance(by, str) else by or []
        return cls(read_lms(as_polars(table), x, groups), y, plain, is_pandas(table))

    def __repr__(self) -> str:
        table = self._table
        x, by = table.frame[table.x].to_numpy(), ", ".join(table.by)
        return (
            f"LMS reference for {table.x} from {x.min():g} to {x.max():g}"
            f"{f' by {by}' if by else ''}, {len(x):,} rows"
        )

    def score(self, new: Any, *, y: str | None = None, plain: bool | None = None) -> Any:
        """The table with z, z_lower, z_upper, centile and note.

        `y` and `plain` override those given to `from_lms`.
        """
        frame = as_polars(new)
        name = self._measurement(y)
        lms, notes = self._table.at(frame, plain=self._plain if plain is None else plain)
        z, notes = score_against(lms, notes, name, numbers(frame, name))
        unknown = np.full(len(z), np.nan)
        results = {"z": z, "z_lower": unknown, "z_upper": unknown, "centile": 100 * NO(0, 1).cdf(z)}
        return with_results(new, frame, results | {"note": notes})

    def centiles(
        self, new: Any = None, centiles: Any = None, *, z: Any = None, plain: bool | None = None
    ) -> Any:
        """A row for each row of `new`, or of the table itself, and each centile or z."""
        if new is None:
            new = to_pandas(self._grid) if self._pandas else self._grid
        frame, curves = as_polars(new), Curves.of(centiles, z)
        scores = NO(0, 1).at_log_tails(*curves.log_tails)
        lms, notes = self._table.at(frame, plain=self._plain if plain is None else plain)
        estimate = lms.y(scores[:, None]).T.ravel()
        rows = np.repeat(np.arange(frame.height), len(scores))
        notes = notes.gather(rows)
        unreached = np.isnan(estimate) & notes.is_null().to_numpy()
        notes = add_note(notes, unreached, "no value reaches this centile")
        unknown = np.full(len(rows), np.nan)
        results = {name: np.tile(values, frame.height) for name, values in curves.columns.items()}
        results |= {"estimate": estimate, "lower": unknown, "upper": unknown}
        return with_results(new, frame, with_any_notes(results, notes), rows)

    def plot(
        self, path: Destination = None, *, centiles: Any = None, points: Any = None, **labels: str
    ) -> Figure:
        """The centile curves, a panel for each group, with a patient's `points` on top if given.

        `labels` are `title`, `xlabel` and `ylabel`.
        """
        from ogive.plots import plot_reference

        table = self._table
        curves = self.centiles(self._grid, centiles).select(
            *self._grid.columns, "centile", "estimate"
        )
        y = self._y or "measurement"
        if points is not None:
            points, y = as_polars(points), self._measurement(None)
        return plot_reference(curves, path, x=table.x, y=y, points=points, **labels)

    @property
    def _grid(self) -> pl.DataFrame:
        return self._table.frame.select(*self._table.by, self._table.x)

    def _measurement(self, y: str | None) -> str:
        if (name := y or self._y) is None:
            raise DataError(
                "Say which column holds the measurement, as in "
                "Reference.from_lms(table, x='age', y='weight')."
            )
        return name

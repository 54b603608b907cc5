"""The share of residuals below each value, by cell: worm plots and the coverage of centiles."""

import numpy as np
import polars as pl
from scipy import sparse, special

from ogive.checks.cells import Cells
from ogive.checks.moments import Moments
from ogive.checks.significance import BAND, is_large, is_sure

CENTILES = np.array([3.0, 10, 25, 50, 75, 90, 97])
_TOLERANCE = 0.15  # on the z scale
_WORM_POINTS = 81
_WORM_REACH = 3.5
_EDGES = np.unique(np.r_[np.linspace(-8, 8, 1601).round(2), special.ndtri(CENTILES / 100)])


class Shares:
    def __init__(self, cells: Cells, z: np.ndarray, moments: Moments) -> None:
        self._cells = cells
        size, columns = z.shape
        bins = np.searchsorted(_EDGES, z.ravel()).clip(1, _EDGES.size - 1)
        in_bin = sparse.csr_array(
            (np.full(z.size, 1 / columns), bins, np.arange(size + 1) * columns),
            shape=(size, _EDGES.size),
        )
        self._below = (cells.shares @ in_bin).toarray().cumsum(axis=1).clip(0, 1)
        self._rows = cells.effective_rows / moments.inflation[:, :2].max(axis=1)

    def worm(self) -> pl.DataFrame:
        """Detrended normal quantile plots (van Buuren and Fredriks, 2001), with 95% bands."""
        panels = []
        described = self._cells.table.select("label", "group", "range", "rows")
        for panel, (label, group, span, rows) in enumerate(described[: self._cells.panels].rows()):
            reach = min(special.ndtri(1 - 0.5 / rows), _WORM_REACH)
            expected = np.linspace(-reach, reach, min(rows, _WORM_POINTS))
            p, below = special.ndtr(expected), self._below[panel]
            above = np.searchsorted(below, p).clip(1, _EDGES.size - 1)
            part = (p - below[above - 1]) / np.maximum(below[above] - below[above - 1], 1e-300)
            observed = _EDGES[above - 1] + part * (_EDGES[above] - _EDGES[above - 1])
            density = np.exp(-(expected**2) / 2) / np.sqrt(2 * np.pi)
            band = BAND * np.sqrt(p * (1 - p) / self._rows[panel]) / density
            names = {"panel": panel, "label": label, "group": group, "range": span}
            curve = {"expected": expected, "deviation": observed - expected}
            panels.append(pl.DataFrame({**names, **curve, "lower": -band, "upper": band}))
        return pl.concat(panels).cast({"panel": pl.Int64})

    def coverage(self) -> pl.DataFrame:
        """Percentages below each centile, with the range that holds 95% of a correct model's."""
        p, n = CENTILES / 100, self._rows[:, None]
        observed = self._below[:, np.searchsorted(_EDGES, special.ndtri(p))]
        # Binomial tails, for a number of rows that need not be whole.
        at_least = special.betainc(np.maximum(n * observed, 1e-9), n * (1 - observed) + 1, p)
        at_most = special.betainc(np.maximum(n * (1 - observed), 1e-9), n * observed + 1, 1 - p)
        z = -special.ndtri(np.clip(np.minimum(at_least, at_most), 1e-300, 0.5))
        error = special.ndtri(observed) - special.ndtri(p)
        flagged = is_sure(self._cells.cases.as_normal(z)) & is_large(error, _TOLERANCE)
        lower, upper = (
            np.clip((special.bdtrik(tail, n, p) + 0.5) / n, 0, 1) * ((1 - p) ** n < tail)
            for tail in (0.025, 0.975)
        )
        return self._cells.table[np.repeat(np.arange(len(n)), p.size)].with_columns(
            centile=np.tile(CENTILES, len(n)),
            observed=100 * observed.ravel(),
            lower=100 * np.nan_to_num(lower).ravel(),
            upper=100 * np.nan_to_num(upper, nan=1).ravel(),
            flagged=flagged.ravel(),
        )

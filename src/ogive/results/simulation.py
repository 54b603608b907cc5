"""Draws of new responses from the posterior predictive distribution, and of their total."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ogive.errors import DataError, ModelError, name_rows
from ogive.model.columns import read_amounts
from ogive.model.posterior import Posterior
from ogive.model.request import require_whole
from ogive.results.draws import BLOCK_VALUES, Predictions
from ogive.tables import has_column
from ogive.threads import in_parallel, one_blas_thread

_MOST_DRAWS = 1_000_000
_MOST_VALUES = 250_000_000  # 2 GB
_HELD_VALUES = 2**20  # subtotals held before they are added up
_SHOWN = (0.05, 0.5, 0.75, 0.95, 0.99, 0.995)


@dataclass(frozen=True, eq=False, repr=False)
class Total:
    """The predictive distribution of a sum of responses, such as next year's claims for a book.

    Attributes:
        draws: The simulated totals. Each holds both chance and the uncertainty of the model.
    """

    draws: np.ndarray

    def mean(self) -> float:
        """The expected total."""
        return float(self.draws.mean())

    def sd(self) -> float:
        """The standard deviation of the total."""
        return float(self.draws.std(ddof=1))

    def quantile(self, p: ArrayLike) -> Any:
        """The total that is not exceeded with probability `p`, such as 0.995."""
        if not np.all((np.asarray(p) >= 0) & (np.asarray(p) <= 1)):
            raise ModelError(f"p must lie between 0 and 1, such as 0.995, not {p!r}.")
        return np.quantile(self.draws, np.asarray(p), method="inverted_cdf")

    def prob_above(self, value: float) -> float:
        """The probability that the total exceeds `value`."""
        return float((self.draws > value).mean())

    def __repr__(self) -> str:
        shown = (f"{p:.1%}: {q:,.6g}" for p, q in zip(_SHOWN, self.quantile(_SHOWN), strict=True))
        return (
            f"Total of {self.draws.size:,} simulations: mean {self.mean():,.6g}, "
            f"sd {self.sd():,.4g}\n  " + "   ".join(shown)
        )


def _responses(
    predictions: Predictions, draws: int, seed: int, *, summed: bool = False
) -> Callable[[np.ndarray, int], np.ndarray]:
    """A function that gives (rows, draws) responses or their sums, on each block's own stream."""
    reused = np.arange(draws) % predictions.size if draws > predictions.size else slice(None)

    def draw(rows: np.ndarray, block: int) -> np.ndarray:
        distribution = predictions.distribution(rows)
        active = ~idle if (idle := predictions.idle(rows)).any() else slice(None)
        given = [argument[active][:, reused] for argument in distribution.arguments]
        rng = np.random.default_rng([seed, block])
        if summed and distribution.draw_sum and not any(np.isnan(each).any() for each in given):
            return np.asarray(distribution.draw_sum(rng, *given), dtype=float)
        values = np.zeros((rows.size, draws))
        values[active] = distribution.unchecked(*given).rvs(seed=rng)
        return values.sum(axis=0) if summed else values

    return draw


def _require_sizes(posterior: Posterior, frame: pl.DataFrame) -> None:
    """Draws have no note in which to say that a size was taken as 1."""
    model = posterior.model
    for role, name in (("exposure", model.exposure), ("trials", model.trials)):
        if isinstance(name, str) and not has_column(frame, name):
            raise DataError(
                f"The table has no column {name!r}, which gives the {role} to simulate. Add it, "
                "with 1 in each row for a single unit."
            )


def simulate(posterior: Posterior, frame: pl.DataFrame, draws: int, seed: int) -> np.ndarray:
    """(draws, rows), with NaN for a row that the model cannot place."""
    _require_sizes(posterior, frame)
    draws = require_whole("draws", draws, 1, _MOST_DRAWS)
    if draws * frame.height > _MOST_VALUES:
        raise ModelError(
            f"{draws:,} draws of {frame.height:,} rows need {draws * frame.height * 8e-9:.1f} GB. "
            "Ask for fewer draws=, or for total=True, which keeps only their sum."
        )
    predictions = Predictions(posterior, frame, draws=draws)
    draw, values = _responses(predictions, draws, seed), np.full((frame.height, draws), np.nan)

    def fill(task: tuple[int, np.ndarray]) -> None:
        block, rows = task
        values[rows] = draw(rows, block)

    with one_blas_thread:
        in_parallel(fill, enumerate(predictions.blocks(width=-(-draws // predictions.size))))
    return values.T


def simulate_total(posterior: Posterior, frame: pl.DataFrame, draws: int, seed: int) -> Total:
    """A row with a frequency of 3 adds three independent responses."""
    _require_sizes(posterior, frame)
    draws = require_whole("draws", draws, 2, _MOST_DRAWS)
    predictions, name = Predictions(posterior, frame, draws=draws), posterior.model.frequency
    counts = np.ones(frame.height)
    if name is not None and has_column(frame, name):
        counts = read_amounts(frame, name, "frequency", whole=True)
    if (unusable := np.flatnonzero(np.isnan(counts) | ~predictions.usable & (counts > 0))).size:
        reason = predictions.notes[int(unusable[0])] or f"{name} is missing"
        raise DataError(
            f"The total would leave out {name_rows(unusable)} ({reason}). "
            "Correct those rows or remove them."
        )
    order = predictions.in_order()
    draw, ends = _responses(predictions, draws, seed, summed=True), np.cumsum(counts[order])
    step, size = max(1, BLOCK_VALUES // draws), int(counts.sum())

    def subtotal(start: int) -> np.ndarray:
        places = np.searchsorted(ends, np.arange(start, min(start + step, size)), side="right")
        return draw(order[places], start // step)

    starts, totals = range(0, size, step), np.zeros(draws)
    at_once = max(2, _HELD_VALUES // draws)
    with one_blas_thread:
        for first in range(0, len(starts), at_once):
            totals += sum(in_parallel(subtotal, starts[first : first + at_once]))
    return Total(totals[~np.isnan(totals)])

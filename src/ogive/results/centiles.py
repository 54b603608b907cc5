"""Centiles of the response, and the speed at which they change."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.errors import ModelError
from ogive.families.catalogue.no import NO
from ogive.model.posterior import Posterior
from ogive.results.draws import Predictions
from ogive.results.grids import numeric_input
from ogive.results.notes import INVALID, Columns, add_note, with_any_notes
from ogive.results.ranks import estimate_columns, median_and_ends
from ogive.tables import find_column, numbers

USUAL_PERCENTS = (3, 10, 25, 50, 75, 90, 97)
_STEP = 1e-5  # of a covariate's range, on each side of a difference


@dataclass(frozen=True)
class Curves:
    """The centiles that are wanted: how the result names them, and their log tails."""

    columns: dict[str, np.ndarray]
    log_tails: np.ndarray  # (2, curves)

    @classmethod
    def of(cls, percents: Any, z: Any) -> Self:
        if z is None:
            wanted = _some_numbers(USUAL_PERCENTS if percents is None else percents, "Centiles")
            are_fractions = wanted.size > 1 and 0.5 < wanted.max() < 1  # such as [0.03, 0.5, 0.97]
            if are_fractions or ((wanted <= 0) | (wanted >= 100)).any():
                raise ModelError(
                    "Centiles are percentages above 0 and below 100, such as [3, 50, 97], not "
                    f"{percents!r}. Give z-scores as z=."
                )
            return cls({"centile": wanted}, np.log(np.array([wanted, 100 - wanted]) / 100))
        if percents is not None:
            raise ModelError("Give centiles as percentages or as z=, not both.")
        scores = _some_numbers(z, "z")
        tails = np.array(NO(0, 1).log_tails_at(scores))
        return cls({"z": scores, "centile": 100 * np.exp(tails[0])}, tails)

    def at(
        self, predictions: Predictions, curve: np.ndarray, rows: np.ndarray, predictors: np.ndarray
    ) -> np.ndarray:
        distribution = predictions.distribution_at(rows, predictors)
        found = distribution.at_log_tails(*self.log_tails[:, curve])
        return np.where(predictions.idle(rows), 0.0, found)

    def values(self, predictions: Predictions, rows: np.ndarray) -> np.ndarray:
        """(rows, curves, draws)."""
        curves, predictors = np.arange(self.shape[0])[:, None], predictions.stacked(rows)
        return self.at(predictions, curves, rows[:, None, None], predictors[:, :, None])

    @property
    def shape(self) -> tuple[int, int]:
        return self.log_tails.shape[1], 3

    def table(self, found: np.ndarray, predictions: Predictions) -> tuple[np.ndarray, Columns]:
        """A row for each row and curve: the position of that row, and the result columns."""
        rows = np.repeat(np.arange(len(found)), self.shape[0])
        columns = {name: np.tile(values, len(found)) for name, values in self.columns.items()}
        failed = predictions.usable & np.isnan(found).any(axis=(1, 2))
        notes = add_note(predictions.notes, failed, INVALID)
        return rows, with_any_notes(columns | estimate_columns(found), notes.gather(rows))


def _some_numbers(given: Any, what: str) -> np.ndarray:
    try:
        values = np.atleast_1d(np.asarray(given, dtype=float))
    except TypeError, ValueError:
        values = np.empty(0)
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise ModelError(f"{what} must be a number or a list of numbers, not {given!r}.")
    return values


def centiles(
    posterior: Posterior,
    frame: pl.DataFrame,
    percents: Any = None,
    prob: float = 0.9,
    *,
    z: Any = None,
) -> tuple[np.ndarray, Columns]:
    curves, predictions = Curves.of(percents, z), Predictions.for_interval(posterior, frame, prob)

    def summarise(rows: np.ndarray) -> np.ndarray:
        if posterior.model.distribution.support.discrete:  # no quadratic follows a staircase
            return median_and_ends(curves.values(predictions, rows), prob)
        values_at = partial(curves.at, predictions)
        return predictions.median_and_ends(values_at, rows, prob, curves.shape[0])

    return curves.table(predictions.each_row(summarise, curves.shape), predictions)


def velocity(
    posterior: Posterior,
    frame: pl.DataFrame,
    percents: Any = None,
    prob: float = 0.9,
    *,
    z: Any = None,
    x: str | None = None,
) -> tuple[np.ndarray, Columns]:
    """The slope of each centile in `x`, by a difference within each draw."""
    model = posterior.model
    if model.distribution.support.discrete:
        raise ModelError(
            f"Centiles of {model.family} are whole numbers, so they have no velocity. "
            "Compare predict(new, 'mean') at two values instead."
        )
    if (along := numeric_input(model, x)) is None:
        raise ModelError("A velocity needs a numeric covariate, such as age, in the formula.")
    curves, predictions = Curves.of(percents, z), Predictions.for_interval(posterior, frame, prob)
    at, step = numbers(frame, along.name), _STEP * (along.high - along.low)
    # Stepping out of the range could reach values at which a log or a power is undefined.
    ends = [np.where(at - step < along.low, at, at - step)]
    ends.append(np.where(at + step > along.high, at, at + step))
    before, after = (
        Predictions.for_interval(
            posterior, frame.with_columns(pl.Series(find_column(frame, along.name), end)), prob
        )
        for end in ends
    )

    def slopes(rows: np.ndarray) -> np.ndarray:
        rise = curves.values(after, rows) - curves.values(before, rows)
        return median_and_ends(rise / (ends[1] - ends[0])[rows, None, None], prob)

    found = predictions.each_row(
        slopes, curves.shape, where=before.usable & after.usable, keys=[at]
    )
    return curves.table(found, predictions)

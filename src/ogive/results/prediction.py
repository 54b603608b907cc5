"""A parameter, or the mean of the response, for each row of a table."""

from functools import partial

import numpy as np
import polars as pl

from ogive.errors import ModelError, listing
from ogive.families.base import Family
from ogive.model.likelihood import arguments
from ogive.model.posterior import Posterior
from ogive.results.draws import Predictions
from ogive.results.notes import INVALID, Columns, add_note, with_any_notes
from ogive.results.ranks import estimate_columns, median_and_ends


def predict(posterior: Posterior, frame: pl.DataFrame, what: str, prob: float = 0.9) -> Columns:
    model = posterior.model
    names = [predictor.parameter for predictor in model.predictors]
    if not isinstance(what, str) or what not in (*names, "mean"):
        raise ModelError(
            f"{model.family} has no {what!r} to predict. Choose from "
            f"{listing(map(repr, [*names, 'mean']))}, or call centiles()."
        )
    sized = what == "mean" or (what == "mu" and model.exposure is not None)
    predictions = Predictions.for_interval(posterior, frame, prob, sized=sized)
    if what == "mean":
        found = predictions.each_row(partial(_summarise_means, predictions, prob), (3,))
    else:
        values = predictions.function([arguments(model)[names.index(what)]])
        found = predictions.each_row(lambda rows: median_and_ends(values(rows)[0], prob), (3,))
    notes = add_note(predictions.notes, predictions.usable & np.isnan(found[:, 0]), INVALID)
    if what == "mean":
        estimate, _, upper = np.isinf(found.T)
        reason = "the tail is too heavy; use the 50th centile"
        notes = add_note(notes, estimate, f"the mean does not exist: {reason}")
        notes = add_note(notes, upper & ~estimate, f"the mean may not exist: {reason}")
    return with_any_notes(estimate_columns(found), notes)


def _summarise_means(predictions: Predictions, prob: float, rows: np.ndarray) -> np.ndarray:
    def means_at(_: np.ndarray, rows: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        return _means(predictions.distribution_at(rows, predictors), predictions.idle(rows))

    every, found = predictions.distribution(rows), np.empty((rows.size, 3))
    screened = np.zeros(rows.size, dtype=bool)
    if every.finite_moments is not None:
        # The mean can jump to infinity between two draws that have one, which screening may miss.
        screened = every.finite_moments(*every.arguments)[0].all(axis=1)
    if screened.any():
        found[screened] = predictions.median_and_ends(means_at, rows[screened], prob)[:, 0]
        every = every.unchecked(*(argument[~screened] for argument in every.arguments))
    if not screened.all():
        means = _means(every, predictions.idle(rows[~screened, None]))
        found[~screened] = median_and_ends(means, prob)
    return found


def _means(distribution: Family, idle: np.ndarray) -> np.ndarray:
    """Infinite for a draw whose distribution has no mean."""
    means = distribution.mean()
    means[np.isnan(means) & ~np.isnan(distribution.mu)] = np.inf
    return np.where(idle, 0.0, means)

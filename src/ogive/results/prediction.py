"""A parameter, or the mean of the response, for each row of a table."""

import numpy as np
import polars as pl

from ogive.errors import ModelError, listing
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
        found = predictions.each_row(lambda r: median_and_ends(_means(predictions, r), prob), (3,))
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


def _means(predictions: Predictions, rows: np.ndarray) -> np.ndarray:
    """Infinite for a draw whose distribution has no mean."""
    distribution = predictions.distribution(rows)
    means = distribution.mean()
    means[np.isnan(means) & ~np.isnan(distribution.mu)] = np.inf
    means[predictions.idle(rows)] = 0
    return means

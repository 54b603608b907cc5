"""Whether a table holds the rows that a model was fitted to. A saved model has only their hash."""

import polars as pl

from ogive.errors import DataError
from ogive.model.learning import resolve_formulas
from ogive.model.observations import Observations, observe, observe_new
from ogive.model.posterior import Posterior
from ogive.model.request import Request, Survey


def rows_to_judge(
    posterior: Posterior, frame: pl.DataFrame, survey: Survey | None = None
) -> tuple[Observations, bool]:
    """The fitted rows if the table has them, or else its own; and whether those are held out."""
    if survey is None and (found := fitted_rows(posterior, frame)) is not None:
        return found, False
    return observe_new(posterior.model, frame, survey or posterior.record.survey), True


def fitted_rows(posterior: Posterior, frame: pl.DataFrame) -> Observations | None:
    """The rows that the model was fitted to, if they are the table's usable rows."""
    model, record = posterior.model, posterior.record
    if frame.height < record.rows:
        return None
    location, *others = model.predictors
    request = Request(
        location.formula,
        model.distribution,
        {each.parameter: each.formula for each in others},
        exposure=model.exposure,
        trials=model.trials,
        frequency=model.frequency,
        censored=model.censored,
        survey=record.survey,
        # A table of just the fitted rows need not have the columns that picked them.
        where=record.where if frame.height > record.rows else None,
    )
    formulas = resolve_formulas(request.family, request.formula, request.formulas)
    try:
        found = observe(request, formulas, frame, informative=False)
    except DataError:  # the model could not have been fitted to this table
        return None
    is_same = found.fingerprint == record.fingerprint and model.rows(found.frame).usable.all()
    return found if is_same else None

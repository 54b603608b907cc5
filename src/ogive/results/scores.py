"""Where observed values lie in their distributions: z-scores, centiles and log densities."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

from ogive.families.base import Family
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.evaluate import Function
from ogive.maths.graph import variable
from ogive.model.likelihood import Y, arguments
from ogive.model.observations import Observations, observe_new
from ogive.model.posterior import Posterior
from ogive.priors import Beta, Gamma
from ogive.results.draws import Predictions
from ogive.results.notes import INVALID, Columns, add_note

_BOUNDS = "z and centile are upper bounds", "z and centile are lower bounds"


@cache
def _from_log_odds() -> Function:
    """The z-score and the centile, from the log odds of lying below a value."""
    odds = variable("odds")
    z = special.normal_quantile(-m.softplus(-odds), -m.softplus(odds))
    z = m.where(abs(odds) < m.INF, z, odds)
    return Function([odds], [z, 100 * m.expit(odds)])


def score(posterior: Posterior, frame: pl.DataFrame, prob: float = 0.9) -> Columns:
    model = posterior.model
    predictions = Predictions.for_interval(posterior, frame, prob)
    observed = observe_new(model, frame)
    y, side = observed.y, observed.side
    notes, scorable = refusals(predictions, observed)

    # z rises with the log odds, so the draws are ranked on those and only three are converted.
    lower, upper = model.distribution.mid_tails(Y, *arguments(model))
    log_odds = predictions.pointwise([lower - upper], Y)

    def values_at(_: np.ndarray, rows: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        return log_odds(rows, predictors, y[rows])[0]

    found = predictions.each_row(
        lambda rows: predictions.median_and_ends(values_at, rows, prob)[:, 0],
        (3,),
        where=scorable,
        keys=[y],
    )
    z, centile = _from_log_odds()(found.T)
    notes = add_note(notes, predictions.usable & scorable & np.isnan(z[0]), INVALID)
    notes = open_censored_ends(z, side, (-np.inf, np.inf), notes, _BOUNDS)
    return {"z": z[0], "z_lower": z[1], "z_upper": z[2], "centile": centile[0], "note": notes}


def open_censored_ends(
    found: np.ndarray,
    side: np.ndarray,
    ends: Sequence[float],
    notes: pl.Series,
    texts: Sequence[str],
) -> pl.Series:
    """A limit gives only a bound, so its interval in `found` (3, rows) runs on to one of `ends`."""
    below, above = (~np.isnan(found[0]) & (side == direction) for direction in (-1, 1))
    found[1, below], found[2, above] = ends
    notes = add_note(notes, below, f"below a limit: {texts[0]}")
    return add_note(notes, above, f"above a limit: {texts[1]}")


def refusals(predictions: Predictions, observed: Observations) -> tuple[pl.Series, np.ndarray]:
    """The notes, with the reason for each value that has no score, and which values have one."""
    model, y = predictions.model, observed.y
    family, response = model.distribution, model.response
    missing = np.isnan(y)
    outside = ~missing & ~family.allows(y)
    reasons = {
        f"{response.text} is missing{'' if response.column else ' or undefined'}": missing,
        f"{response.text} is impossible: {model.family} takes {family.support.text}": outside,
    }
    if predictions.trials is not None:
        reasons[f"{response.text} is more than {model.trials}"] = y > predictions.trials
    for name, size in ((model.exposure, predictions.exposure), (model.trials, predictions.trials)):
        if size is not None:
            reasons[f"{name} is zero"] = size == 0
    notes = predictions.notes
    for text, where in reasons.items():
        notes = add_note(notes, where, text)
    return notes, ~np.any(list(reasons.values()), axis=0)


def log_likelihood(
    predictions: Predictions, observations: Observations, rows: np.ndarray
) -> np.ndarray:
    """(rows, draws): each row's unweighted log density, or log probability if it is censored."""
    y, side = observations.y[rows, None], observations.side[rows]
    (values,) = predictions.log_density(rows, y)
    if (censored := np.flatnonzero(side)).size:
        tails = predictions.distribution(rows[censored]).log_tails_at(y[censored])
        values[censored] = np.where(side[censored, None] < 0, *tails)
    idle = predictions.idle(rows)
    values[idle] = np.where(y[idle] == 0, 0, -np.inf)
    return values


def _exact_predictive(exact: Beta | Gamma, observed: Observations, rows: np.ndarray) -> Family:
    sizes = [each for each in (observed.exposure, observed.trials) if each is not None]
    size = sizes[0][rows] if sizes else 1.0
    if isinstance(exact, Beta):
        return exact.predictive(trials=size)
    return exact.predictive(exposure=np.maximum(size, m.TINY))


def log_mean_exp(log_values: np.ndarray) -> np.ndarray:
    """Over the last axis, leaving out draws that give no valid distribution. NaN if all do."""
    valid = ~np.isnan(log_values)
    peak = np.fmax.reduce(log_values, axis=-1, initial=-1e300)
    with np.errstate(all="ignore"):
        total = np.exp(log_values - peak[..., None]).sum(axis=-1, where=valid)
        return peak + np.log(total / valid.sum(axis=-1))


def log_score(posterior: Posterior, frame: pl.DataFrame) -> np.ndarray:
    """The log posterior predictive density of each row; NaN where `score` has a missing input."""
    predictions, observed = Predictions(posterior, frame), observe_new(posterior.model, frame)

    def log_mean(rows: np.ndarray) -> np.ndarray:
        if (exact := posterior.exact) is not None:
            return _exact_predictive(exact, observed, rows).logpdf(observed.y[rows])
        return log_mean_exp(log_likelihood(predictions, observed, rows))

    keys = [observed.y, observed.side]
    return predictions.each_row(log_mean, (), where=~np.isnan(observed.y), keys=keys)

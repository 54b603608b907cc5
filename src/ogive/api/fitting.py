"""`og.fit` and `og.prior_predictive`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.api.fitted import Fit
from ogive.errors import ConvergenceError
from ogive.families.base import Family
from ogive.model.estimation import estimate, failure_message
from ogive.model.prior_model import draw_from_priors
from ogive.model.request import MOST_DRAWS, Request, Survey, make_request, require_whole
from ogive.priors import Prior
from ogive.progress import progress_bar
from ogive.results.simulation import simulate
from ogive.tables import is_pandas


def fit(
    formula: str,
    data: Any,
    *,
    family: str | type[Family] | None = None,
    sigma: str | None = None,
    nu: str | None = None,
    tau: str | None = None,
    links: Mapping[str, str] | None = None,
    priors: Mapping[str, Prior] | None = None,
    exposure: str | None = None,
    trials: str | int | None = None,
    frequency: str | None = None,
    censored: str | None = None,
    survey: Survey | None = None,
    where: str | None = None,
    exact: bool = True,
    draws: int | None = None,
    chains: int = 4,
    seed: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Fit a distribution whose parameters depend on covariates, and return its posterior.

    Args:
        formula: The response and the terms of mu, such as `"weight ~ s(age, by=sex)"`.
        data: A pandas, Polars or Arrow table, a dict of columns, or the path of a file.
        family: A code or plain name. By default NO; BI with `trials`, and NBI with `exposure`.
        sigma: The terms of sigma. In a continuous family it takes mu's unless stated.
        nu: The terms of nu. A skewness takes mu's smooths unless stated.
        tau: The terms of tau, which is constant unless stated.
        links: A link's name for any parameter, such as `{"mu": "identity"}`.
        priors: Priors by the summary's names, such as `{"mu.age": og.priors.Normal(0, 1)}`.
        exposure: A column that multiplies mu, such as years at risk.
        trials: A column or a number of trials, for BI and BB. Without it each row is one trial.
        frequency: A column that says how many times each row occurs.
        censored: A column of -1, 0 and 1, or of left, none and right. A response typed as
            `<0.17` or `>1000` needs no such column.
        survey: The weights, strata and sampling units of a survey.
        where: A condition that picks the rows to fit, such as `"age >= 20"`. A survey's design
            still comes from all rows.
        exact: False samples a conjugate model, which is otherwise answered exactly.
        draws: The least number of draws in each chain. More are drawn if convergence needs them.
        chains: The number of chains.
        seed: The same seed gives the same draws. None picks one, which the fit shows.
        progress: Whether to show a progress bar. By default it shows in a terminal or notebook.

    Raises:
        ConvergenceError: If the sampler does not converge. Its `fit` holds the draws.
        OgiveError: If the formula, the data or an option cannot be used.
    """
    keywords = dict(locals())
    return fit_request(make_request(**{k: v for k, v in keywords.items() if k != "data"}), data)


def fit_request(request: Request, data: Any) -> Fit:
    with progress_bar(request.progress) as advance:
        posterior, observations, layout = estimate(request, data, advance)
    result = Fit(posterior, observations, layout, is_pandas(data))
    if not posterior.record.converged:
        raise ConvergenceError(failure_message(posterior, observations), result)
    return result


def prior_predictive(formula: str, data: Any, *, draws: int = 1000, **options: Any) -> np.ndarray:
    """Responses that the priors alone expect, with shape (draws, rows).

    It takes the keywords of `fit`. A row that `fit` would drop is NaN. The table needs the response
    only if some prior is a default, because those follow its units.
    """
    request, draws = make_request(formula, **options), require_whole("draws", draws, 1, MOST_DRAWS)
    posterior, observations = draw_from_priors(request, data, draws)
    values = np.full((draws, observations.y.size + sum(observations.dropped.values())), np.nan)
    values[:, observations.rows] = simulate(posterior, observations.frame, draws, request.seed)
    return values

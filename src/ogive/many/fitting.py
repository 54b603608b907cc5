"""`og.fit_many` and `og.chart_many`."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import polars as pl

from ogive.api.charting import chart, first_candidate
from ogive.api.fitted import Fit
from ogive.api.fitting import fit
from ogive.errors import ModelError
from ogive.formula import quote
from ogive.many.collection import Fits
from ogive.many.folder import Entry, Folder, model_file, table_hash
from ogive.many.outcomes import (
    fill_expression,
    options_for,
    select_outcomes,
    split_formula,
)
from ogive.many.running import Job, run_jobs
from ogive.model.learning import resolve_formulas
from ogive.model.observations import used_columns
from ogive.model.request import make_request
from ogive.tables import as_polars, find_column, has_column

# One outcome's keywords, less the data, and the columns that they use.
type Plan = Callable[[str], tuple[dict[str, Any], list[str]]]

_STAND_IN = "the outcome"
_CHART_TERMS = ("by", "site", "monotone", "power")


def fit_many(
    formula: str,
    data: Any,
    *,
    outcomes: str | Iterable[str],
    out: str | os.PathLike[str] | None = None,
    client: Any = None,
    replace: bool = True,
    progress: bool | None = None,
    **options: Any,
) -> Fits:
    """Fit one formula to each of many outcome columns.

    Args:
        formula: As for `og.fit`. Each outcome takes the place of a bare or absent response, or
            of `{y}` in one such as `log({y})`.
        data: Any table that `og.fit` takes. Each outcome keeps its own missing rows.
        outcomes: Column names, or patterns such as `"lh_*"`.
        out: The folder in which each model is saved as it finishes. A second run keeps those made
            from the same data and options. By default it is a temporary folder.
        client: A `dask.distributed.Client` or a scheduler's address. By default, local cores.
        replace: False refuses a folder that has other models of these outcomes.
        progress: Whether to show a progress bar.
        **options: The keywords of `og.fit`. Each outcome's seed follows from `seed` and its name.
            `{y}` stands for its name in `censored`, `exposure`, `trials`, `frequency` and `where`.

    Returns:
        The fits by name. An outcome that fails is in its `failures`, and costs no other.
    """
    response, terms = split_formula(formula)
    _require_keywords(fit, options)

    def plan(outcome: str) -> tuple[dict[str, Any], list[str]]:
        own = options_for(outcome, options)
        own["formula"] = f"{fill_expression(response, outcome)} ~ {terms}"
        return own, _columns_of(**own)

    return _run(
        fit, plan, as_polars(data), outcomes, Folder(out, replace=replace), client, progress
    )


def chart_many(
    data: Any,
    *,
    outcomes: str | Iterable[str],
    x: str,
    out: str | os.PathLike[str] | None = None,
    client: Any = None,
    replace: bool = True,
    progress: bool | None = None,
    **options: Any,
) -> Fits:
    """`og.chart` of each outcome against `x`. The other arguments are as in `og.fit_many`."""
    _require_keywords(chart, options)

    def plan(outcome: str) -> tuple[dict[str, Any], list[str]]:
        own = options_for(outcome, options)
        candidate = first_candidate(outcome, x, *map(own.get, _CHART_TERMS))
        inputs = [x, *candidate.by, *filter(None, [candidate.site])]
        formula = f"{quote(outcome)} ~ {' + '.join(map(quote, inputs))}"
        columns = _columns_of(formula, **{k: v for k, v in own.items() if k not in _CHART_TERMS})
        return own | {"y": outcome, "x": x}, columns

    return _run(
        chart, plan, as_polars(data), outcomes, Folder(out, replace=replace), client, progress
    )


def _require_keywords(function: Callable[..., Fit], options: Mapping[str, Any]) -> None:
    if unknown := options.keys() - (inspect.signature(function).parameters.keys() - {"y"}):
        raise ModelError(f"og.{function.__name__}_many has no keyword {min(unknown)!r}.")


def _columns_of(formula: str, **options: Any) -> list[str]:
    request = make_request(formula, **options)
    return used_columns(request, resolve_formulas(request.family, formula, dict(request.formulas)))


def _run(
    function: Callable[..., Fit],
    plan: Plan,
    frame: pl.DataFrame,
    outcomes: str | Iterable[str],
    folder: Folder,
    client: Any,
    progress: bool | None,
) -> Fits:
    # A fault that every outcome would share is raised here, before the folder is touched.
    columns = plan(_STAND_IN)[1]
    covariates = {find_column(frame, name) for name in columns if _STAND_IN not in name}
    companions = [name for name in columns if _STAND_IN in name and name != _STAND_IN]
    covariates |= {name.replace(_STAND_IN, c) for name in companions for c in frame.columns}
    jobs = []
    for outcome in select_outcomes(frame, outcomes, covariates):
        if outcome in covariates:
            raise ModelError(
                f"{outcome!r} is both an outcome and a covariate. Leave it out of one."
            )
        keywords, names = plan(outcome)
        own = frame[
            list(dict.fromkeys(find_column(frame, n) for n in names if has_column(frame, n)))
        ]
        entry = Entry(outcome, model_file(outcome, (function.__name__, keywords, table_hash(own))))
        jobs.append(Job(entry, partial(function, data=own, **keywords)))
    return Fits(folder, run_jobs(jobs, folder, client, progress))

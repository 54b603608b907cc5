"""The rows that a model is fitted to or judged on, with all that the likelihood needs of them."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive.errors import DataError, listing
from ogive.families.base import Family
from ogive.families.sample import Sample
from ogive.formula import Formula, parse_expression, rows_meeting
from ogive.model import screening
from ogive.model.columns import kish_weights, read_amounts, read_response, read_trials
from ogive.model.learning import missing_covariates
from ogive.model.request import Request, Survey
from ogive.model.survey_design import SurveyDesign, read_design
from ogive.tables import as_polars, find_column, has_column
from ogive.terms.covariates import Covariates

if TYPE_CHECKING:
    from ogive.model.structure import Model

type Sizes = tuple[np.ndarray | None, np.ndarray | None]  # exposure, trials


@dataclass(frozen=True, eq=False)
class Observations:
    family: type[Family]
    covariates: Covariates
    rows: np.ndarray  # positions in the user's table
    y: np.ndarray
    side: np.ndarray  # -1 if the truth lies below y, 1 if above it
    weights: np.ndarray  # frequency times survey weight, scaled to Kish's effective n
    counts: np.ndarray  # frequency alone
    exposure: np.ndarray | None = None
    trials: np.ndarray | None = None
    design: SurveyDesign | None = None
    dropped: dict[str, int] = field(default_factory=dict)

    @property
    def frame(self) -> pl.DataFrame:
        return self.covariates.frame

    @property
    def units(self) -> np.ndarray | float:
        """What each response is counted per: its exposure, its trials, or else 1."""
        return next((each for each in (self.exposure, self.trials) if each is not None), 1.0)

    @cached_property
    def sample(self) -> Sample:
        """The response per unit of exposure or per trial."""
        weights = self.weights * self.units if self.family.support.discrete else self.weights
        y, support = self.y / self.units, self.family.support
        if support.has_zero and (below := self.side < 0).any():
            # A value below a limit may or may not be 0, so it counts half as each.
            weights = np.where(below, weights / 2, weights)
            y, weights = np.append(y, 0 * y[below]), np.append(weights, weights[below])
        return Sample(y, weights, support)

    @property
    def fingerprint(self) -> str:
        """A hash that two fits share when they are of the same responses, weighted alike."""
        digest = hashlib.sha256()
        for values in (self.y + 0.0, self.side, self.weights):
            digest.update(values.tobytes())
        return digest.hexdigest()[:16]

    def take(self, rows: np.ndarray) -> Observations:
        """Those at these positions. A survey keeps its design, and its weights are scaled anew."""
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        is_whole = np.array_equal(rows, np.arange(self.y.size))
        covariates = self.covariates if is_whole else Covariates(self.frame[rows])
        if self.design is None:
            return replace(self, covariates=covariates, **arrays)
        each = arrays["weights"] / np.maximum(arrays["counts"], 1)
        arrays["weights"] = kish_weights(each, arrays["counts"])
        return replace(self, covariates=covariates, design=self.design.take(rows), **arrays)


def used_columns(request: Request, formulas: Mapping[str, Formula]) -> list[str]:
    roles = (request.exposure, request.trials, request.frequency, request.censored)
    names = [name for formula in formulas.values() for name in formula.columns]
    names += [name for name in roles if isinstance(name, str)]
    names += parse_expression(request.where).columns if request.where else ()
    return list(dict.fromkeys([*names, *(request.survey.columns if request.survey else ())]))


def observe(
    request: Request, formulas: Mapping[str, Formula], data: Any, *, informative: bool = True
) -> Observations:
    """The rows to fit, from any table. `informative=False` accepts too little data to fit."""
    whole = _select(data, used_columns(request, formulas))
    counts, weights, design = _weigh(request.frequency, request.survey, whole)
    frame, reasons = whole, {}
    if request.where:
        inside = rows_meeting(request.where, whole)
        reasons[f"not meeting {request.where}"] = ~inside
        # Blanked, so that the other rows are not judged and these keep their numbers.
        frame = whole.select(pl.when(pl.Series(inside)).then(pl.all()).name.keep())
    response = formulas["mu"].response
    assert response is not None
    y, side = read_response(response, request.censored, frame)
    exposure, trials = _sizes(request.family, request.exposure, request.trials, frame)
    covariates, rows, weights = Covariates(frame), np.arange(frame.height), counts * weights
    everything = Observations(
        request.family, covariates, rows, y, side, weights, counts, exposure, trials, design
    )
    for reason, applies in _reasons_to_drop(request, formulas, everything, response.text):
        reasons[reason] = reasons.get(reason, False) | applies
    kept, dropped = _drop(reasons, frame.height)
    side = np.nan_to_num(side).astype(np.int8)
    observations = replace(everything, side=side, dropped=dropped).take(kept)
    screening.require_exposure(observations, response.text, request.exposure)
    screening.require_support(observations, response.text, has_trials=request.trials is not None)
    if informative:
        screening.require_information(observations, response.text)
    return observations


def observe_new(
    model: Model, frame: pl.DataFrame, survey: Survey | None = None, *, response: bool = True
) -> Observations:
    """Every row of a new table. A missing weight or frequency counts as 0.

    Columns of censoring, frequency and survey design are used if the table has them.
    """

    def present(name: str | None) -> str | None:
        return name if name and has_column(frame, name) else None

    y, side = np.full(frame.height, np.nan), np.zeros(frame.height)
    if response:
        y, side = read_response(model.response, present(model.censored), frame, lenient=True)
        side = np.nan_to_num(side)  # unmarked, whatever the other rows say
    if survey is not None and present(survey.weights):
        survey = Survey(survey.weights, present(survey.strata), present(survey.psu))
    else:
        survey = None
    counts, weights, design = _weigh(present(model.frequency), survey, frame)
    counts = np.nan_to_num(counts)
    observations = Observations(
        model.distribution,
        Covariates(frame),
        np.arange(frame.height),
        y,
        side.astype(np.int8),
        counts if survey is None else kish_weights(np.nan_to_num(weights), counts),
        counts,
        *sizes(model, frame, required=response),
        design,
    )
    screening.require_exposure(observations, model.response.text, model.exposure)
    return observations


def sizes(model: Model, frame: pl.DataFrame, *, required: bool = False) -> Sizes:
    """Each row's exposure and trials. An absent column means 1, unless it is `required`."""

    def stated[T](name: T) -> T | int:
        absent = isinstance(name, str) and not required and not has_column(frame, name)
        return 1 if absent else name

    return _sizes(model.distribution, stated(model.exposure), stated(model.trials), frame)


def _sizes(
    family: type[Family], exposure: str | int | None, trials: str | int | None, frame: pl.DataFrame
) -> Sizes:
    times = None if exposure is None else np.ones(frame.height)
    if isinstance(exposure, str):
        times = read_amounts(frame, exposure, "exposure")
    return times, read_trials(frame, trials) if family.has_trials else None


def _weigh(
    frequency: str | None, survey: Survey | None, frame: pl.DataFrame
) -> tuple[np.ndarray, np.ndarray, SurveyDesign | None]:
    counts = ones = np.ones(frame.height)
    if frequency is not None:
        counts = read_amounts(frame, frequency, "frequency", whole=True)
    if survey is None:
        return counts, ones, None
    weights = read_amounts(frame, survey.weights, "survey weight")
    return counts, weights, read_design(survey, frame, np.nan_to_num(counts))


def _select(data: Any, names: list[str]) -> pl.DataFrame:
    frame = as_polars(data, names)
    for name in names:
        if not has_column(frame, name):
            find_column(as_polars(data), name)  # raises, with hints drawn from the whole table
    if frame.height == 0:
        raise DataError("The table has no rows. Check the file, or any filter applied to it.")
    # Numbers may share memory with the user's arrays, which can change after the fit.
    shared = [column for column in frame if column.dtype.is_numeric() and column.n_chunks() == 1]
    rows = pl.int_range(frame.height, dtype=pl.UInt32, eager=True)
    return frame.with_columns(column.gather(rows) for column in shared)


def _reasons_to_drop(
    request: Request, formulas: Mapping[str, Formula], everything: Observations, response: str
) -> Iterator[tuple[str, np.ndarray]]:
    yield f"missing {response}", np.isnan(everything.y)
    for name, missing in missing_covariates(formulas, everything.covariates).items():
        yield f"missing {name}", missing
    for column, values in (
        (request.censored, everything.side),
        (request.exposure, everything.exposure),
        (request.trials, everything.trials),
        (request.frequency, everything.counts),
    ):
        if isinstance(column, str) and values is not None:
            yield f"missing {column}", np.isnan(values)
    yield "zero frequency", everything.counts == 0
    if (survey := request.survey) and (design := everything.design):
        yield f"missing {survey.weights}", np.isnan(everything.weights)
        yield "zero weight", everything.weights == 0
        yield f"missing {survey.strata}", design.strata < 0
        if design.psu is not None:
            yield f"missing {survey.psu}", design.psu < 0
    for name, size in ("exposure", everything.exposure), ("trials", everything.trials):
        if size is not None:  # with an event, such a row stays to be refused
            yield f"zero {name}", (size == 0) & (everything.y == 0)


def _drop(reasons: dict[str, np.ndarray], height: int) -> tuple[np.ndarray, dict[str, int]]:
    """The positions that no reason touches. Each other row counts under its first reason."""
    keep, dropped = np.ones(height, dtype=bool), {}
    for reason, applies in reasons.items():
        if count := int(np.count_nonzero(keep & applies)):
            dropped[reason] = count
            keep &= ~applies
    if not keep.any():
        raise DataError(
            f"No rows are left to fit: {listing(f'{why} ({n:,})' for why, n in dropped.items())}. "
            "Check those columns, or leave them out of the model."
        )
    return np.flatnonzero(keep), dropped

"""`Fit.check`, and the recovery of a loaded fit's rows from the user's table."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive import checks
from ogive.errors import DataError, ModelError
from ogive.model.columns import read_amounts
from ogive.model.observations import Observations, observe_new
from ogive.model.posterior import Posterior
from ogive.model.request import Survey, require_whole
from ogive.tables import as_polars, find_column, has_column, is_pandas, labels, to_pandas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ogive.api.fitted import Fit


@dataclass(frozen=True, repr=False, eq=False)
class Check(checks.Check):
    """A verdict and its tables. `check.coverage` is pandas if the data were; `tables` is Polars."""

    pandas: bool = False

    def __getattr__(self, name: str) -> Any:
        table = super().__getattr__(name)
        return to_pandas(table) if self.pandas else table

    def plot(self, path: Any = None) -> "Figure":
        """Worm plots, and for counts a rootogram. Saved as PNG, SVG or PDF if given a path."""
        from ogive.plots import plot_check

        return plot_check(replace(self, pandas=False), path)


def check_fit(fit: "Fit", data: Any, *, survey: Survey | None = None, seed: int = 0) -> Check:
    posterior, observations, held_out = fit.posterior, fit.observations, False
    seed = require_whole("seed", seed, 0, 2**63 - 1)
    if survey is not None and (data is None or not isinstance(survey, Survey)):
        raise ModelError("survey= takes an og.Survey that describes the table given as data.")
    if data is not None:
        frame = as_polars(data)
        for name in survey.columns if survey else ():
            find_column(frame, name)
        observations = None if survey else fitted_rows(posterior, frame)
        if held_out := observations is None:
            observations = observe_new(posterior.model, frame, survey or posterior.record.survey)
    if observations is None:
        raise DataError("A saved model holds no rows. Give the rows to check: fit.check(data).")
    found = checks.check(posterior, observations, seed=seed, held_out=held_out)
    return Check(**vars(found), pandas=fit.pandas if data is None else is_pandas(data))


def fitted_rows(posterior: Posterior, frame: pl.DataFrame) -> Observations | None:
    """The rows that the model was fitted to, if they are the table's usable rows."""
    model, survey = posterior.model, posterior.record.survey
    found = observe_new(model, frame, survey)
    if found.y.size < posterior.record.rows:
        return None
    keep = model.rows(frame).usable & ~np.isnan(found.y) & (found.weights > 0)
    for size in (found.exposure, found.trials):
        keep &= size is None or size > 0
    for each in model.inputs:
        if each.grouping:
            keep &= (
                has_column(frame, each.name) and labels(frame, each.name).is_not_null().to_numpy()
            )
    if survey is not None and (design := found.design) is not None:
        keep &= (design.strata >= 0) & (design.psu is None or design.psu >= 0)
        # Scaled once, as in fitting, so that the weights agree to the last digit.
        raw = read_amounts(frame, survey.weights, "survey weight")
        found = replace(found, weights=found.counts * raw)
    if keep.sum() != posterior.record.rows:
        return None
    found = found.take(np.flatnonzero(keep))
    return found if found.fingerprint == posterior.record.fingerprint else None

"""`Fit.check`."""

from __future__ import annotations  # so that inspect.signature needs no Matplotlib

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ogive import checks
from ogive.errors import DataError, ModelError
from ogive.model.recognition import rows_to_judge
from ogive.model.request import Survey, require_whole
from ogive.tables import as_polars, find_column, is_pandas, to_pandas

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

    def plot(self, path: Any = None) -> Figure:
        """Worm plots, and for counts a rootogram. Saved as PNG, SVG or PDF if given a path."""
        from ogive.plots import plot_check

        return plot_check(replace(self, pandas=False), path)


def check_fit(fit: Fit, data: Any, *, survey: Survey | None = None, seed: int = 0) -> Check:
    posterior, observations, held_out = fit.posterior, fit.observations, False
    seed = require_whole("seed", seed, 0, 2**63 - 1)
    if survey is not None and (data is None or not isinstance(survey, Survey)):
        raise ModelError("survey= takes an og.Survey that describes the table given as data.")
    if data is not None:
        frame = as_polars(data)
        for name in survey.columns if survey else ():
            find_column(frame, name)
        observations, held_out = rows_to_judge(posterior, frame, survey)
    if observations is None:
        raise DataError("A saved model holds no rows. Give the rows to check: fit.check(data).")
    found = checks.check(posterior, observations, seed=seed, held_out=held_out)
    return Check(**vars(found), pandas=fit.pandas if data is None else is_pandas(data))

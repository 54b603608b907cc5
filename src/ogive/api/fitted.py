"""The fitted model that users hold. Its methods convert tables, and delegate."""

from __future__ import annotations  # so that inspect.signature needs no Matplotlib

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive.errors import DataError, ModelError, listing
from ogive.forks import require_working_polars
from ogive.model.observations import Observations
from ogive.model.posterior import Choice, Posterior
from ogive.model.recognition import fitted_rows, rows_to_judge
from ogive.model.request import Survey, choose_seed
from ogive.results import effects, grids, prediction, scores, simulation
from ogive.results.centiles import centiles as find_centiles
from ogive.results.centiles import velocity
from ogive.tables import as_polars, is_pandas, to_pandas, with_results, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ogive.model.layout import Layout

type Path = str | os.PathLike[str]
type Numbers = float | Sequence[float] | np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model, as returned by `og.fit`, `og.chart` and `og.load`.

    A table (`new`, `data`) is a pandas, Polars or Arrow table, a dict of columns, or the path of a
    file. pandas in gives pandas out, and anything else gives Polars; rows keep their order.
    Estimates are posterior medians, and intervals are equal-tailed with probability `prob`.
    """

    posterior: Posterior
    observations: Observations | None = None
    layout: Layout | None = None
    pandas: bool = False

    @property
    def family(self) -> str:
        """The family's code, such as "BCPE"."""
        return self.posterior.model.family

    @property
    def formulas(self) -> dict[str, str]:
        """Each parameter's formula, defaults included."""
        return {each.parameter: each.formula for each in self.posterior.model.predictors}

    @property
    def priors(self) -> dict[str, str]:
        """Every prior in force, by the name of what it is on."""
        return dict(self.posterior.model.priors)

    @property
    def n_rows(self) -> int:
        """The number of rows fitted."""
        return self.posterior.record.rows

    @property
    def dropped(self) -> dict[str, int]:
        """The number of rows left out, by reason."""
        return dict(self.posterior.record.dropped)

    @property
    def choices(self) -> tuple[Choice, ...]:
        """What `og.chart` tried: each has `candidate`, `outcome`, `elpd`, `se` and `chosen`."""
        return self.posterior.record.choices

    @property
    def converged(self) -> bool:
        """False only for the fit that a `ConvergenceError` carries."""
        return self.posterior.record.converged

    def summary(self, prob: float = 0.9, *, kind: str = "eti") -> Any:
        """A row for each coefficient, constant parameter and scale.

        The columns are name, mean, sd, lower, upper, ess_bulk, ess_tail, r_hat and mcse (the
        Monte Carlo error of the mean). `kind="hdi"` gives the shortest intervals.
        """
        from ogive.results.summary import summary

        return self._own(summary(self.posterior, prob, kind))

    def draws(self, name: str) -> np.ndarray:
        """The draws of one row of the summary, with shape (chains, draws)."""
        names, draws = self.posterior.quantities()
        if name not in names:
            raise ModelError(f"The fit has no {name!r}. Choose from {listing(names, 12)}.")
        return draws[..., names.index(name)].copy()

    def predict(self, new: Any = None, what: str = "mu", *, prob: float = 0.9) -> Any:
        """`new`'s columns, then estimate, lower and upper, and `note` if any row needs one.

        `what` is a parameter, or "mean" for the mean of the response. Offsets, exposure and
        trials are those of each row. Without `new`, the rows are those of `centiles`.
        """
        new, frame = self._or_grid(new)
        return with_results(new, frame, prediction.predict(self.posterior, frame, what, prob))

    def centiles(
        self,
        new: Any = None,
        centiles: Numbers | None = None,
        *,
        z: Numbers | None = None,
        prob: float = 0.9,
    ) -> Any:
        """A row for each row and centile: `new`'s columns, then centile, estimate, lower, upper.

        `centiles` are percentages, by default 3, 10, 25, 50, 75, 90 and 97; `z=[-2, 0, 2]` names
        them by z-score instead. Without `new`, the rows are round values across the main
        covariate's range, for each group. A `note` column follows if any row needs one.
        """
        return self._curves(find_centiles, new, centiles, prob, z=z)

    def velocity(
        self,
        new: Any = None,
        centiles: Numbers | None = None,
        *,
        z: Numbers | None = None,
        x: str | None = None,
        prob: float = 0.9,
    ) -> Any:
        """The slope of each centile curve per unit of `x`, laid out as `centiles` is.

        The default is the median, against the main covariate. This is the speed of the
        population's curve, and not a centile of individuals' speeds.
        """
        wanted = 50 if centiles is None and z is None else centiles
        return self._curves(partial(velocity, x=x), new, wanted, prob, z=z)

    def reference_limits(self, new: Any = None, *, prob: float = 0.9) -> Any:
        """The 2.5th and 97.5th centiles with their intervals, laid out as `centiles` is."""
        return self.centiles(new, [2.5, 97.5], prob=prob)

    def score(self, new: Any = None, *, prob: float = 0.9) -> Any:
        """`new`'s columns, then z, z_lower, z_upper, centile (0 to 100) and note.

        A row that cannot be scored gets nulls and the reason. A censored value, such as `<0.17`,
        gets a bound, and a count gets its mid-P score. Without `new`, the fitted rows are scored.
        """
        new, frame = self._or_fitted(new)
        return with_results(new, frame, scores.score(self.posterior, frame, prob))

    def log_score(self, new: Any = None) -> np.ndarray:
        """The log posterior predictive density of each row, or NaN where it has none.

        A censored row gives its log probability. No row is weighted.
        """
        return scores.log_score(self.posterior, self._or_fitted(new)[1])

    def simulate(
        self, new: Any = None, draws: int = 1000, *, total: bool = False, seed: int | None = None
    ) -> Any:
        """New responses from the posterior predictive distribution, with shape (draws, rows).

        `total=True` gives a `Total` instead: the distribution of their sum, in which a row counts
        as often as its frequency says. It takes little memory at any size. Without a `seed`, the
        fit's own is used, so the call repeats.
        """
        work = simulation.simulate_total if total else simulation.simulate
        seed = self.posterior.record.seed if seed is None else choose_seed(seed)
        return work(self.posterior, self._or_fitted(new)[1], draws, seed)

    def relativities(
        self,
        parameter: str = "mu",
        *,
        base: Mapping[str, Any] | None = None,
        at: Mapping[str, Sequence[Any]] | None = None,
        prob: float = 0.9,
    ) -> Any:
        """Ratios against a base, in columns variable, level, base, estimate, lower and upper.

        A factor's base is its first level, a number's is its typical value, and a random
        effect's is the average group; `base={"fuel": "diesel"}` changes one. Numbers are rated
        at round values, or at `at={"age": [20, 40]}`. A logit link gives odds ratios.
        """
        require_working_polars()
        return self._own(effects.relativities(self.posterior, parameter, base, at, prob))

    def lms_table(self, new: Any = None) -> Any:
        """L, M and S for software that knows only the LMS formula, with the error in z."""
        from ogive.results.lms import lms_table

        table = lms_table(self.posterior, None if new is None else as_polars(new))
        return to_pandas(table) if (self.pandas if new is None else is_pandas(new)) else table

    def check(self, data: Any = None, *, survey: Survey | None = None, seed: int = 0) -> Any:
        """How well the model fits its own rows, or held-out `data`, with a plain verdict."""
        from ogive.api.checking import check_fit

        return check_fit(self, data, survey=survey, seed=seed)

    def adapt(self, controls: Any, *, seed: int | None = None) -> Fit:
        """A new fit that also knows the new sites in `controls`. It needs no original data."""
        from ogive.results.adaptation import adapt

        return Fit(adapt(self.posterior, as_polars(controls), seed=seed), pandas=self.pandas)

    def harmonise(self, new: Any = None, *, group: str | None = None, prob: float = 0.9) -> Any:
        """`new`'s columns, then each value mapped from its site onto the common reference.

        `group` names the grouping column to remove, if the model has several.
        """
        from ogive.results.harmonisation import harmonise

        new, frame = self._or_fitted(new)
        return with_results(new, frame, harmonise(self.posterior, frame, prob, group))

    def plot(self, path: Path | None = None, **options: Any) -> Figure:
        """The centile chart, or each term's effect when there are several covariates.

        `path` ends in .png, .svg or .pdf. The options are `centiles`, `x`, `points` (a table to
        draw on top), `prob`, `kind` ("centiles" or "effects"), `title`, `xlabel` and `ylabel`.
        """
        from ogive import plots

        require_working_polars()
        return plots.plot_fit(self.posterior, self.observations, path, **options)

    def plot_trace(self, names: Any = None, path: Path | None = None) -> Figure:
        """The chains of these rows of the summary, or of the main ones."""
        from ogive import plots

        return plots.plot_trace(self.posterior, names, path)

    def plot_posterior(self, names: Any = None, path: Path | None = None, **options: Any) -> Figure:
        """Posterior densities. The options are `prob`, `kind`, and a `reference` value to mark."""
        from ogive import plots

        return plots.plot_posterior(self.posterior, names, path, **options)

    def report(self, path: Path | None = None, *, data: Any = None, **options: Any) -> str:
        """One self-contained HTML page, which is returned, and written to `path` if given.

        A loaded fit needs `data` for its points and checks. The options are `title`, `centiles`
        and `prob`.
        """
        from ogive.report import render_report

        rows = self.observations
        if data is not None:
            rows, _ = rows_to_judge(self.posterior, as_polars(data))
        page = render_report(self.posterior, rows, **options)
        if path is not None:
            write_atomically(path, page.encode())
        return page

    def save(self, path: Path) -> None:
        """Write a model file, which holds the draws and no training rows."""
        from ogive.storage import model_bytes

        write_atomically(path, model_bytes(self.posterior))

    def to_arviz(self, data: Any = None, **options: Any) -> Any:
        """The draws as ArviZ's `DataTree`. A loaded fit needs `data` for the groups about rows.

        The options are `draws`, how many of each chain those groups keep, and `seed`.
        """
        from ogive.pymc.inference_data import to_arviz

        return to_arviz(self.posterior, self._fitted_rows(data), **options)

    def to_pymc(self, data: Any = None) -> Any:
        """The same model as a `pymc.Model`. A loaded fit needs the `data` that it was fitted to."""
        from ogive.pymc.model import to_pymc

        return to_pymc(self.posterior, self._fitted_rows(data), self.layout)

    def __repr__(self) -> str:
        from ogive.api.display import as_text

        require_working_polars()
        return as_text(self.posterior)

    def _repr_html_(self) -> str:
        from ogive.api.display import as_html

        return as_html(self.posterior)

    def _own(self, table: pl.DataFrame) -> Any:
        return to_pandas(table) if self.pandas else table

    def _or_grid(self, new: Any) -> tuple[Any, pl.DataFrame]:
        if new is None:
            new = self._own(grids.grid(self.posterior.model, rounded=True))
        return new, as_polars(new)

    def _or_fitted(self, new: Any) -> tuple[Any, pl.DataFrame]:
        if new is not None:
            return new, as_polars(new)
        if self.observations is None:
            raise ModelError("A loaded or adapted fit holds no rows. Give it a table.")
        return self._own(self.observations.frame), self.observations.frame

    def _curves(self, work: Any, new: Any, percents: Any, prob: float, z: Any) -> Any:
        new, frame = self._or_grid(new)
        rows, columns = work(self.posterior, frame, percents, prob, z=z)
        return with_results(new, frame, columns, rows)

    def _fitted_rows(self, data: Any) -> Observations | None:
        """The fitted rows, found again in `data` if it is given."""
        require_working_polars()
        if data is None:
            return self.observations
        if (found := fitted_rows(self.posterior, as_polars(data))) is None:
            raise DataError(
                f"These are not the {self.n_rows:,} rows that the model was fitted to. Give the "
                "same rows, in the same order."
            )
        return found


def load(path: Path) -> Fit:
    """Read a model file written by `Fit.save`. Nothing in the file is run."""
    from ogive.storage import read_model

    return Fit(read_model(path))

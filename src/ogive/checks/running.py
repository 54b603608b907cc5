"""Run every check that suits a model, and reach the verdict."""

import numpy as np
import polars as pl

from ogive.checks import advice, counts
from ogive.checks.cases import Cases
from ogive.checks.cells import Cells, usual_splits
from ogive.checks.moments import residual_moments
from ogive.checks.next_family import best_count_family
from ogive.checks.outcome import Check
from ogive.checks.precision import centile_precision
from ogive.checks.residuals import Residuals, draws_wanted, quantile_residuals
from ogive.checks.shares import Shares
from ogive.checks.significance import threshold
from ogive.errors import DataError, name_rows
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.results.draws import Predictions
from ogive.results.grids import main_input

_FEW_ROWS = 50
_MOST_SUSPICIOUS = 100
_VAGUE = 0.5  # a centile known no better than this, in z, deserves a note


def check(
    posterior: Posterior, observations: Observations, *, seed: int = 0, held_out: bool = False
) -> Check:
    """Check the model against the rows that it was fitted to, or against `held_out` ones."""
    model, frame = posterior.model, observations.frame
    rng = np.random.default_rng(seed)
    people = int(np.nansum(observations.counts))
    predictions = Predictions(posterior, frame, draws=draws_wanted(people, held_out))
    cases, notes = _usable_cases(predictions, observations)
    residuals = quantile_residuals(predictions, cases, rng, held_out=held_out)
    cells = Cells(cases, usual_splits(model, cases))
    moments = residual_moments(cells, residuals)
    shares = Shares(cells, residuals.z, moments)
    tables = {"worm": shares.worm(), "q_statistics": moments.table(cells)}
    if model.distribution.support.discrete:
        predictions = Predictions(posterior, frame, draws=counts.replicates_wanted(cases.rows.size))
        replicates = counts.replicate(predictions, cases, rng)
        tables["rootogram"] = counts.rootogram(cases, replicates)
        tables["statistics"] = counts.statistics(Cells(cases, []), replicates)
        tables["totals"] = counts.totals(cells, replicates)
        findings = advice.count_findings(
            model, cells, moments, tables, lambda: best_count_family(cases, replicates.mean)
        )
    else:
        tables["coverage"] = shares.coverage()
        tables["precision"] = centile_precision(posterior)
        is_positive = bool((cases.y > 0).all())
        findings = advice.continuous_findings(
            model, cells, moments, tables["coverage"], is_positive
        )
        notes += _precision_notes(tables["precision"])
    tables["suspicious"], suspicions = _suspicious(cases, residuals)
    tables["residuals"] = pl.DataFrame(
        {"row": observations.rows[cases.rows] + 1, "z": residuals.z[:, 0]}
    )
    rows = cells.table["rows"][0]
    if rows < _FEW_ROWS:
        notes.append("With so few rows, only gross misfit can show.")
    if held_out and findings:
        notes.append("If the model passes on its own rows, these may come from another population.")
    if not posterior.record.converged:
        findings.insert(0, "The sampler did not converge. Try more draws or a simpler model.")
    main = main_input(model)
    return Check(
        response=model.response.text,
        family=model.family,
        x=main.name if main else None,
        rows=rows,
        held_out=held_out,
        findings=tuple(findings),
        notes=(*suspicions, *notes),
        tables=tables,
    )


def _usable_cases(predictions: Predictions, observations: Observations) -> tuple[Cases, list[str]]:
    usable = predictions.usable & ~np.isnan(observations.y) & ~np.isnan(observations.weights)
    notes = []
    if (unusable := observations.rows[~usable]).size:
        notes.append(
            f"Not checked, for a missing value or a covariate out of range: {name_rows(unusable)}."
        )
    cases = Cases.of(observations, usable & (observations.units > 0))
    if not cases.rows.size:
        raise DataError(
            "No row can be checked. Give rows that have a response, and covariates within the "
            "range of those fitted; score() gives the reason for each row."
        )
    return cases, notes


def _suspicious(cases: Cases, residuals: Residuals) -> tuple[pl.DataFrame, list[str]]:
    """Rows so far out that 19 samples in 20 from a correct model would have none."""
    limit = max(3.0, threshold(int(cases.counts.sum()), 0.05))
    far = np.flatnonzero(np.abs(residuals.mildest) > limit)
    far = far[np.unique(cases.rows[far], return_index=True)[1]]
    far = far[np.argsort(-np.abs(residuals.mildest[far]), kind="stable")]
    rows = cases.observations.rows[cases.rows[far]]
    table = pl.DataFrame({"row": rows + 1, "value": cases.y[far], "z": residuals.mildest[far]})
    note = f"Check for errors in {name_rows(rows)}, where |z| is above {limit:.1f}."
    return table.head(_MOST_SUSPICIOUS), [note] if far.size else []


def _precision_notes(precision: pl.DataFrame) -> list[str]:
    typical = precision.group_by("centile", maintain_order=True).agg(pl.col("margin").median())
    vague = typical.filter(pl.col("margin") > _VAGUE).sort("margin", maintain_order=True)
    if vague.is_empty():
        return []
    centile, margin = vague.row(-1)
    return [f"Centile {centile:g} is typically known only to within {margin:.2f} on the z scale."]

"""`og.compare`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from ogive.api.fitted import Fit
from ogive.checks.loo import Loo, loo
from ogive.errors import DataError, ModelError, name_rows
from ogive.model.recognition import fitted_rows
from ogive.progress import notify
from ogive.tables import as_polars, is_pandas, to_pandas

# Below this difference the standard error is unreliable (Sivula, Magnusson, Matamoros, Vehtari).
_SMALL_DIFFERENCE = 4.0


def compare(fits: Mapping[str, Fit], *, data: Any = None) -> Any:
    """Rank models of the same rows by how well each predicts a row that it has not seen.

    Args:
        fits: The models by name, such as `{"poisson": a, "negative binomial": b}`.
        data: The table that they were fitted to. Only loaded models need it.

    Returns:
        A row for each model, best first: `model`, `elpd` (the expected log predictive density,
        by PSIS-LOO), `se`, `p_loo` (effective parameters), `difference` from the best and
        `difference_se`, `high_k` (rows whose Pareto k makes their estimate unreliable) and
        `call`: "best"; "tie" if within 4 or two standard errors of the best; or else "worse".
    """
    _require_comparable(fits)
    frame = None if data is None else as_polars(data)
    found = {str(name): _loo(str(name), fit, frame) for name, fit in fits.items()}
    ranked = sorted(found.items(), key=lambda item: -item[1].elpd)
    rows: list[dict[str, Any]] = []
    for name, own in ranked:
        difference, error = own.minus(ranked[0][1])
        is_tie = -difference <= max(_SMALL_DIFFERENCE, 2 * error)
        rows.append(
            {
                "model": name,
                "elpd": own.elpd,
                "se": own.se,
                "p_loo": own.p_loo,
                "difference": difference,
                "difference_se": error,
                "high_k": int(own.unreliable.sum()),
                "call": "best" if not rows else "tie" if is_tie else "worse",
            }
        )
    table = pl.DataFrame(rows)
    wants_pandas = is_pandas(data) or all(fit.pandas for fit in fits.values())
    return to_pandas(table) if wants_pandas else table


def _require_comparable(fits: Mapping[str, Fit]) -> None:
    if not (isinstance(fits, Mapping) and fits and all(isinstance(f, Fit) for f in fits.values())):
        raise ModelError("compare takes a dict of fits by name, such as {'a': fit_a, 'b': fit_b}.")
    (first, reference), *_ = pairs = [(name, fit.posterior) for name, fit in fits.items()]
    for name, posterior in pairs:
        if not posterior.record.converged:
            raise ModelError(f"{name!r} did not converge, so it cannot be ranked. Leave it out.")
        models, records = (reference.model, posterior.model), (reference.record, posterior.record)
        both = f"{first!r} and {name!r}"
        if records[0].fingerprint != records[1].fingerprint:
            if models[0].response.text != models[1].response.text:
                raise DataError(
                    f"{both} have different responses, {models[0].response.text} and "
                    f"{models[1].response.text}, so their densities cannot be compared. Model the "
                    "same response in both: for log(y), use the family LOGNO on y."
                )
            raise DataError(
                f"{both} were fitted to different rows ({records[0].rows:,} and "
                f"{records[1].rows:,}), or in another order or with other weights, so they cannot "
                "be compared. Drop the rows that miss a value for any model, and fit again."
            )
        if models[0].distribution.support.discrete != models[1].distribution.support.discrete:
            raise ModelError(
                f"Of {both}, one gives probabilities of counts and the other densities, which "
                "cannot be compared. Compare count families, or continuous ones."
            )


def _loo(name: str, fit: Fit, frame: pl.DataFrame | None) -> Loo:
    observations = fit.observations
    if observations is None:
        if frame is None:
            raise DataError(f"{name!r} holds no rows. Give the table it was fitted to as data=.")
        if (observations := fitted_rows(fit.posterior, frame)) is None:
            raise DataError(
                f"data= has different rows from the {fit.posterior.record.rows:,} that {name!r} "
                "was fitted to. Give those rows, in their order; log_score() judges new ones."
            )
    found = loo(fit.posterior, observations)
    rows = observations.rows[found.cases.rows]
    if (impossible := rows[~np.isfinite(found.left_out)]).size:
        raise ModelError(
            f"Some draws of {name!r} give no density to {name_rows(impossible)}, so it cannot be "
            "ranked. Check those rows, or leave this model out."
        )
    if found.unreliable.any():
        notify(
            f"{name!r} leans heavily on {name_rows(rows[found.unreliable])} (high Pareto k), "
            "so its elpd may be too high."
        )
    return found

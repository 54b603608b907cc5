"""A model with draws from its priors in place of its posterior."""

from typing import Any

import numpy as np

from ogive.errors import ModelError, listing
from ogive.model.layout import lay_out
from ogive.model.learning import learn_model, resolve_formulas
from ogive.model.observations import Observations, observe, used_columns
from ogive.model.posterior import Posterior, Record
from ogive.model.request import Request
from ogive.tables import as_polars, has_column


def draw_from_priors(request: Request, data: Any, draws: int) -> tuple[Posterior, Observations]:
    """The response lends its units to default priors. With none of those, it may be absent."""
    formulas = resolve_formulas(request.family, request.formula, dict(request.formulas))
    frame, response = as_polars(data, used_columns(request, formulas)), formulas["mu"].response
    assert response is not None
    absent = response.column is not None and not has_column(frame, response.column)
    if absent:
        stand_in = 0.0 if request.family.support.discrete else 0.5
        data = frame.with_columns(**{str(response.column): np.full(frame.height, stand_in)})
    observations = observe(request, formulas, data, informative=False)
    layout = lay_out(
        learn_model(request, formulas, observations), observations, dict(request.priors)
    )
    if absent and (
        defaults := [
            name
            for name in layout.model.priors
            if name not in request.priors and name not in request.family.restraint_text
        ]
    ):
        raise ModelError(
            f"Default priors take their units from {response.text!r}, which the table lacks. "
            f"Add that column, or give priors= for {listing(defaults)}."
        )
    coefficients, scales = layout.prior_draws(np.random.default_rng(request.seed), draws)
    record = Record(rows=observations.y.size, dropped=observations.dropped, seed=request.seed)
    return Posterior(layout.model, coefficients[None], scales[None], record), observations

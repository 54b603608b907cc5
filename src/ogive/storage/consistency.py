"""Whether a posterior from a file holds together, beyond what each part checks of itself."""

import numpy as np
import polars as pl

from ogive.model.posterior import Posterior
from ogive.results.draws import Predictions
from ogive.results.grids import crossed

_LARGEST = 1e150  # whose square is still finite


def check_posterior(posterior: Posterior) -> None:
    """Raise an error, of any kind, if it does not."""
    model = posterior.model
    for draws in (posterior.coefficients, posterior.scales):
        if not (np.abs(draws) < _LARGEST).all():
            raise ValueError("some draws are not finite")
    names = [*model.coefficient_names, *model.scale_names]
    if len(set(names)) != len(names):
        raise ValueError("two coefficients share a name")
    _check_inputs(posterior)
    # Predicting one typical row finds the rest now, while the file can still be blamed.
    groups = {each.name: [None] for each in model.inputs if each.grouping}
    row = crossed(model, groups).cast(dict.fromkeys(groups, pl.String))
    Predictions(posterior, row, draws=1).predictors(np.arange(1))


def _check_inputs(posterior: Posterior) -> None:
    model = posterior.model
    inputs = {each.name: each for each in model.inputs}
    used = {name for placed in model.placed() for name in placed.term.columns}
    if len(inputs) != len(model.inputs) or not used <= inputs.keys():
        raise ValueError("the terms and the list of columns disagree")
    for each in model.inputs:
        if each.levels:
            sound = each.typical in each.levels
        else:
            sound = isinstance(each.typical, float) and each.low <= each.typical <= each.high
        if not sound:
            raise ValueError(f"the typical value of {each.name!r} is not among its values")

"""A regression's likelihood and named quantities in PyMC."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ogive.families.links import LINKS
from ogive.maths.design import Design
from ogive.maths.graph import Expr, ordered, variable
from ogive.model.layout import Layout
from ogive.model.likelihood import (
    EXPOSURE,
    TRIALS,
    Y,
    arguments,
    predictor_variables,
    row_log_density,
)
from ogive.model.observations import Observations
from ogive.model.posterior import constant_parameters
from ogive.model.structure import Model
from ogive.pymc import distributions
from ogive.pymc.centring import Centring
from ogive.pymc.free import coefficients_and_scales
from ogive.pymc.graphs import to_pytensor
from ogive.pymc.naming import ROW, named_quantities, response_name


def build_model(layout: Layout, observations: Observations, centring: Centring) -> pm.Model:
    with pm.Model() as built:
        coefficients, scales = coefficients_and_scales(layout, centring)
        _name_quantities(layout.model, coefficients, scales)
        _observe(layout.model, observations, coefficients)
        if part := layout.restraint:
            rows = np.arange(part.weights.size)
            etas = {eta: _predictor(d, coefficients, rows) for eta, d in part.predictors.items()}
            pm.Potential("restraint", (part.weights * _tensor(part.log_density, etas)).sum())
    return built


def _tensor(output: Expr, given: Mapping[Expr, Any]) -> Any:
    """With only the inputs that it uses, so that a constant parameter stays a single value."""
    if output in given:
        return given[output]
    return to_pytensor([output], {n: given[n] for n in ordered([output]) if n in given})[0]


def _name_quantities(model: Model, coefficients: Any, scales: Any) -> None:
    x, links = variable("x"), {each.parameter: LINKS[each.link] for each in model.predictors}
    constants = [
        _tensor(links[name].inverse(x), {x: coefficients[position]})[None]
        for name, position in constant_parameters(model).items()
    ]
    quantities = pt.concatenate([coefficients, *constants, scales])
    for name, place, coords in named_quantities(model):
        pm.modelcontext(None).add_coords(coords)
        pm.Deterministic(name, quantities[place], dims=tuple(coords) or None)


def _predictor(designs: Sequence[Design], coefficients: Any, rows: np.ndarray) -> Any:
    total = pt.zeros(())
    for design in designs:
        distinct = design.times(coefficients)
        total += distinct[0] if len(design.values) == 1 else distinct[design.index[rows]]
    return total


def _observe(model: Model, observations: Observations, coefficients: Any) -> None:
    """Measured rows are the observed variable. Censored rows and weights are potentials."""
    name, placed = response_name(model), model.rows(observations.frame)
    columns = {Y: observations.y, EXPOSURE: observations.exposure, TRIALS: observations.trials}
    for side, suffix in (0, "weights"), (-1, "left_censored"), (1, "right_censored"):
        rows = np.flatnonzero(observations.side == side)
        if rows.size == 0:
            continue
        given = {key: values[rows] for key, values in columns.items() if values is not None}
        for parameter, eta in predictor_variables(model).items():
            given[eta] = _predictor(placed.designs[parameter], coefficients, rows)
            if np.any(offset := placed.offsets.get(parameter, 0)):
                given[eta] += np.asarray(offset)[rows]
        weights = observations.weights[rows]
        if side == 0:
            pm.modelcontext(None).add_coord(ROW, observations.rows[rows])
            values = [_tensor(each, given) for each in arguments(model)]
            getattr(distributions, model.family)(name, *values, observed=given[Y], dims=ROW)
            weights = weights - 1  # the variable itself counts each row once
        if weights.any():
            densities = _tensor(row_log_density(model, side), given)
            pm.Potential(f"{name}_{suffix}", (weights * densities).sum())

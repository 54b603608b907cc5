"""The one place where links, exposure and censoring meet a family."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ogive.families.links import LINKS
from ogive.kernels.parts import Part
from ogive.maths import ops as m
from ogive.maths.graph import Expr, as_expr, ordered, rewrite, variable
from ogive.model.observations import Observations

if TYPE_CHECKING:
    from ogive.model.structure import Model

Y, EXPOSURE, TRIALS = variable("y"), variable("exposure"), variable("trials")
_WORTH_A_PART = 2000  # rows that repay a formula of their own


def predictor_variables(model: Model) -> dict[str, Expr]:
    return {each.parameter: variable(f"eta_{each.parameter}") for each in model.predictors}


def _parameters(model: Model) -> list[Expr]:
    etas = predictor_variables(model)
    return [LINKS[each.link].inverse(etas[each.parameter]) for each in model.predictors]


def arguments(model: Model) -> list[Expr]:
    """The family's arguments, in `eta_<parameter>`, `exposure` and `trials`."""
    mu, *others = _parameters(model)
    if model.exposure is not None:
        # Inside the exponential, so that the family's log(mu) simplifies.
        mu = m.exp(mu.args[0] + m.log(EXPOSURE)) if mu.op == "exp" else mu * EXPOSURE
    return [mu, *others, *([TRIALS] if model.distribution.has_trials else [])]


def row_log_density(model: Model, side: int, y: Expr = Y) -> Expr:
    """The log-likelihood of a `y` in the support; -inf where a link leaves a parameter's domain."""
    family = model.distribution
    if side == 0:
        value = family.log_density(y, *arguments(model))
    else:
        value = family.log_tails(y, *arguments(model))[int(side > 0)]
    for parameter, predictor, inverse in zip(
        family.parameters, model.predictors, _parameters(model), strict=True
    ):
        lowest, highest = LINKS[predictor.link].reach
        if lowest < parameter.domain.lower:
            value = m.where(inverse > parameter.domain.lower, value, -m.INF)
        if highest > parameter.domain.upper:
            value = m.where(inverse < parameter.domain.upper, value, -m.INF)
    return value


def parts_with_rows(
    model: Model, observations: Observations, positions: np.ndarray
) -> list[tuple[np.ndarray, Part]]:
    """Each part of the likelihood, after the positions of its rows among the observations.

    `positions` says where each of the model's coefficients sits in the sampler's.
    """
    placed, etas = model.rows_of(observations.covariates), predictor_variables(model)
    designs = {
        eta: [design.renumbered(positions) for design in placed.designs[name]]
        for name, eta in etas.items()
    }
    columns = {Y: observations.y, EXPOSURE: observations.exposure, TRIALS: observations.trials}
    shifted = {}
    for name, eta in etas.items():
        if np.any(offset := placed.offsets[name]):
            columns[variable(f"offset_{name}")] = offset
            shifted[eta] = eta + variable(f"offset_{name}")
    if observations.trials is not None and np.ptp(observations.trials) == 0:
        shifted[TRIALS] = as_expr(observations.trials[0])

    parts = []
    for rows, side, y in _kinds_of_row(observations):
        own = slice(None) if rows.size == observations.y.size else rows  # saves copying
        (density,) = rewrite([row_log_density(model, side, y)], lambda n: shifted.get(n, n))
        used = set(ordered([density]))
        part = Part(
            density,
            {eta: [d.take(own) for d in each] for eta, each in designs.items() if eta in used},
            {k: values[own] for k, values in columns.items() if k in used and values is not None},
            observations.weights[own],
        )
        parts.append((rows, part))
    observations.covariates.forget()  # the parts hold all that sampling needs
    return parts


def _kinds_of_row(observations: Observations) -> Iterator[tuple[np.ndarray, int, Expr]]:
    """Rows that share a formula, which is far shorter where y is known to be 0 or 1."""
    support, y = observations.family.support, observations.y
    measured = observations.side == 0
    for value, least in (0, 1 if support.has_zero else m.INF), (1, _WORTH_A_PART):
        matching = measured & (y == value)
        if matching.sum() >= least and (value == 0 or support.discrete):
            measured &= ~matching
            yield np.flatnonzero(matching), 0, as_expr(value)
    for side, matching in (0, measured), (-1, observations.side < 0), (1, observations.side > 0):
        if matching.any():
            yield np.flatnonzero(matching), side, Y

"""What each covariate does: a term's effect on its link scale, and ratios against a base."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import DataError, ModelError, listing
from ogive.model.posterior import Posterior
from ogive.model.structure import Input, Model
from ogive.results.draws import BLOCK_VALUES, coefficient_draws
from ogive.results.grids import crossed, round_values, spread_over
from ogive.results.linear import multiply
from ogive.results.ranks import draws_for, estimate_columns, median_and_ends
from ogive.tables import as_polars, labels, numbers, with_results
from ogive.terms import Grouped

_POINTS = {0: 1, 1: 100, 2: 30}  # along each of a term's numeric columns; 5 if there are more
_RATIO_LINKS = ("log", "logit", "cloglog")  # ratios of rates, odds and hazards


def _contrasts(
    model: Model,
    parameter: str,
    frames: tuple[pl.DataFrame, pl.DataFrame | None],
    draws_of: Callable[[np.ndarray], np.ndarray],
    prob: float,
) -> np.ndarray:
    """(rows, 3) for the predictor at the first frame's rows, less that at the second's."""
    placed = [model.rows(frame) for frame in frames if frame is not None]
    for rows in placed:
        if not rows.usable.all():
            reason = rows.notes[int(np.argmin(rows.usable))]
            raise DataError(f"The model says nothing about that value: {reason}.")
    height, found = frames[0].height, []
    for block in np.array_split(np.arange(height), 1 + height * 1000 // BLOCK_VALUES):
        first, *rest = (multiply(rows.designs[parameter], block, draws_of) for rows in placed)
        found.append(median_and_ends(first - sum(rest), prob))
    return np.vstack(found)


def term_effects(posterior: Posterior, prob: float = 0.9) -> list[tuple[str, str, pl.DataFrame]]:
    """Each term's parameter and label, and its effect across its columns, on the link scale.

    A line is anchored at its covariate's typical value, so that its band does not depend on
    how far away zero is.
    """
    model, effects = posterior.model, []
    draws = coefficient_draws(posterior, draws_for(posterior, prob))
    by_name = {each.name: each for each in model.inputs}
    for placed in model.placed():
        if not (inputs := [by_name[name] for name in placed.term.columns]):
            continue
        varied = {each.name: each.levels for each in inputs if each.levels}
        along = [] if isinstance(placed.term, Grouped) else [i for i in inputs if not i.levels]
        points = _POINTS.get(len(along), 5)
        frame = crossed(model, varied | {each.name: spread_over(each, points) for each in along})
        anchor = None
        if along and not placed.term.scale_names:
            anchor = frame.with_columns(pl.lit(each.typical).alias(each.name) for each in along)
        own = np.zeros_like(draws)
        own[placed.coefficients] = draws[placed.coefficients]
        found = _contrasts(model, placed.parameter, (frame, anchor), own.__getitem__, prob)
        shown = pl.DataFrame([frame[each.name] for each in inputs])
        table = with_results(shown, shown, estimate_columns(found))
        effects.append((placed.parameter, placed.term.label, table))
    return effects


def relativities(
    posterior: Posterior,
    parameter: str = "mu",
    base: Mapping[str, Any] | None = None,
    at: Mapping[str, Sequence[Any]] | None = None,
    prob: float = 0.9,
) -> pl.DataFrame:
    """The ratio that each value of a covariate makes, with all the others at their base."""
    model = posterior.model
    inputs = _rated_inputs(model, parameter)
    base, at = dict(base or {}), dict(at or {})
    if unknown := [name for name in (*base, *at) if name not in inputs]:
        raise ModelError(
            f"{unknown[0]!r} is not a covariate of {parameter}. Choose from "
            f"{listing(map(repr, inputs))}."
        )
    origin = {each.name: [each.levels[0]] for each in model.factors if each.name in inputs}
    origin |= {n: _values(inputs[n], [value]) for n, value in base.items()}
    start = crossed(model, origin)
    draws = coefficient_draws(posterior, draws_for(posterior, prob))
    tables = []
    for name, each in inputs.items():
        usual = each.levels or round_values(each, 12)
        frame = crossed(model, origin | {name: _values(each, at[name]) if name in at else usual})
        pair = frame, start[np.zeros(frame.height, dtype=int)]
        ratios = np.exp(_contrasts(model, parameter, pair, draws.__getitem__, prob))
        table = labels(frame, name).to_frame("level").with_columns(**estimate_columns(ratios))
        against = labels(start, name)[0] if name in start.columns else "(average)"
        tables.append(
            table.select(
                pl.lit(name).alias("variable"),
                "level",
                pl.lit(against).alias("base"),
                pl.exclude("level"),
            )
        )
    return pl.concat(tables)


def _rated_inputs(model: Model, parameter: str) -> dict[str, Input]:
    predictors = {each.parameter: each for each in model.predictors}
    if parameter not in predictors:
        raise ModelError(
            f"{model.family} has no parameter {parameter!r}. Choose from {listing(predictors)}."
        )
    if (link := predictors[parameter].link) not in _RATIO_LINKS:
        raise ModelError(
            f"Effects on {parameter} are not ratios, because its link is {link}. Read them from "
            f"summary(), or fit with links={{'{parameter}': 'log'}}."
        )
    by_name = {each.name: each for each in model.inputs}
    inputs = {n: by_name[n] for term in predictors[parameter].terms for n in term.columns}
    if not inputs:
        raise ModelError(f"The formula of {parameter} has no covariates, so nothing is relative.")
    return inputs


def _values(covariate: Input, given: Any) -> list[Any]:
    """A user's values of a covariate, as levels or as numbers."""
    name = covariate.name
    frame = as_polars({name: given})
    values = labels(frame, name).to_list() if covariate.levels else numbers(frame, name).tolist()
    if not values:
        raise DataError(f"No values are given for {name!r}. Give at least one.")
    if covariate.levels and (unknown := [v for v in values if v not in covariate.levels]):
        raise DataError(
            f"{name!r} has no level {unknown[0]!r}. Choose from "
            f"{listing(map(repr, covariate.levels))}."
        )
    return values

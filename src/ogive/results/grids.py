"""Tables of covariates at which to show a model when the user gives none."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import ModelError, listing
from ogive.model.structure import Input, Model

_MOST_COMBINATIONS = 200  # further factors stay at their typical level


def main_input(model: Model) -> Input | None:
    """The number to put on a chart's x axis: the first that is smoothed, or else the first."""
    by_name = {each.name: each for each in model.inputs}
    used = [by_name[name] for placed in model.placed() for name in placed.term.columns]
    numbers = [each for each in used if not (each.levels or each.binary)]
    return max(numbers, key=lambda each: each.smooth, default=None)


def numeric_input(model: Model, x: str | None) -> Input | None:
    """The input named `x`, or else the main one."""
    if x is None:
        return main_input(model)
    numbers = {each.name: each for each in model.inputs if not each.levels}
    if x not in numbers:
        known = f"Choose from {listing(map(repr, numbers))}." if numbers else "It has none."
        raise ModelError(f"{x!r} is not one of the model's numeric covariates. {known}")
    return numbers[x]


def spread_over(covariate: Input, points: int) -> np.ndarray:
    """Values from end to end, closer together where the smooth's power stretches the axis."""
    low, high, power = covariate.low, covariate.high, covariate.power
    if power == 1 or low < 0 or (power <= 0 and low == 0):
        values = np.linspace(low, high, points)
    elif power == 0:
        values = np.geomspace(low, high, points)
    else:
        values = np.linspace(low**power, high**power, points) ** (1 / power)
    values[[0, -1]] = low, high
    return np.unique(values.clip(low, high))


def round_values(covariate: Input, most: int) -> np.ndarray:
    """Multiples of a round step within the range, for a table that people read."""
    low, high = covariate.low, covariate.high
    if low == high or covariate.binary:
        return np.unique([low, high])
    exponent = math.floor(math.log10((high - low) / most))
    step = next(s for s in (1, 2, 5, 10) if s * 10.0**exponent * most >= high - low)
    unit = step * 10.0**exponent
    values = np.round(np.arange(low // unit, high // unit + 2) * unit, -exponent)
    return values[(values >= low) & (values <= high)]


def crossed(model: Model, varied: Mapping[str, Sequence[Any] | np.ndarray]) -> pl.DataFrame:
    """Every combination of the varied values, the last fastest, with other inputs typical.

    Grouping columns are left out unless varied. Exposure and trials are 1.
    """
    fixed = {each.name: [each.typical] for each in model.inputs if not each.grouping}
    fixed |= {
        n: [1.0] for n in (model.exposure, model.trials) if isinstance(n, str) and n not in fixed
    }
    values = {**varied, **{name: value for name, value in fixed.items() if name not in varied}}
    if not values:
        return pl.DataFrame(height=1)
    positions = np.indices([len(each) for each in values.values()]).reshape(len(values), -1)
    return pl.DataFrame(
        pl.Series(name, each).gather(at)
        for (name, each), at in zip(values.items(), positions, strict=True)
    )


def grid(
    model: Model, x: str | None = None, points: int = 200, *, rounded: bool = False
) -> pl.DataFrame:
    """`x` across its range for each combination of factor levels, with other inputs typical."""
    varied: dict[str, Any] = {}
    combinations, along = 1, numeric_input(model, x)
    for each in model.inputs:
        room = not varied or combinations * len(each.panels) <= _MOST_COMBINATIONS
        if each.panels and each is not along and room:
            varied[each.name] = each.panels
            combinations *= len(each.panels)
    if along is not None:
        varied[along.name] = (round_values if rounded else spread_over)(along, points)
    return crossed(model, varied)

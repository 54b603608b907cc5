"""A default prior on several parameters at once, for a family that defines a `restraint`."""

from collections.abc import Callable, Collection, Mapping
from functools import reduce

import numpy as np

from ogive.kernels.parts import Part
from ogive.maths.design import joint_index, representatives
from ogive.maths.evaluate import Function
from ogive.maths.graph import ordered
from ogive.model.likelihood import arguments, predictor_variables
from ogive.model.observations import Observations
from ogive.model.structure import Model

type Draws = tuple[np.ndarray, np.ndarray]  # coefficients, scales

_ROWS = 32
_REGIONS = 3  # parameters that vary can stray in one part of the data alone, so it counts for more
_MOST_ROUNDS = 300


def restraint_part(
    model: Model, observations: Observations, priors: Mapping[str, str], stated: Collection[str]
) -> Part | None:
    """The restraint, averaged over a spread of rows, in the model's own coefficients.

    There is none if the user has stated every prior of the parameters that it joins.
    """
    restraint = model.distribution.restraint
    if restraint is None:
        return None
    density = restraint(*arguments(model))
    used = set(ordered([density]))
    etas = {name: eta for name, eta in predictor_variables(model).items() if eta in used}
    if all(name in stated for name in priors if name.split(".")[0] in etas):
        return None
    placed = model.rows_of(observations.covariates)
    if any(placed.offsets[name].any() for name in etas):
        return None  # whoever fixes a parameter by an offset means it
    # Quantiles of the sorted rows, so that their order and any frequencies make no difference.
    indices = {id(each.index): each.index for name in etas for each in placed.designs[name]}
    kinds = joint_index(reduce(joint_index, indices.values()))
    totals = np.bincount(kinds, observations.weights).cumsum()
    chosen = np.searchsorted(totals / totals[-1], (np.arange(_ROWS) + 0.382) / _ROWS)
    chosen, counts = np.unique(chosen, return_counts=True)
    rows = representatives(kinds)[chosen]
    designs = {
        eta: [each.only(rows) for each in placed.designs[name]] for name, eta in etas.items()
    }
    return Part(density, designs, {}, counts / _ROWS * min(chosen.size, _REGIONS))


def restrained_draws(draw: Callable[[], Draws], restraint: Part, rng: np.random.Generator) -> Draws:
    """By rejection. If hardly any pass, those that came nearest make up the number."""
    density = Function(list(restraint.predictors), [restraint.log_density])

    def margins(coefficients: np.ndarray) -> np.ndarray:
        etas = (
            sum(design.times(coefficients) for design in designs)
            for designs in restraint.predictors.values()
        )
        log_factors = density(*etas)[0] @ restraint.weights
        return np.nan_to_num(log_factors + rng.standard_exponential(len(log_factors)), nan=-1e300)

    coefficients, scales = draw()
    best = margins(coefficients)
    for _ in range(_MOST_ROUNDS):
        if (best >= 0).all():
            break
        new = draw()
        margin = margins(new[0])
        better = (best < 0) & (margin > best)
        coefficients[better], scales[better] = new[0][better], new[1][better]
        best[better] = margin[better]
    return coefficients, scales

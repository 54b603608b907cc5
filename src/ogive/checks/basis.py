"""Whether the residuals hold a pattern too fine for a smooth's basis."""

import numpy as np
from scipy import special

from ogive.checks.cases import Cases
from ogive.checks.cells import Cells, by_groups, by_ranges
from ogive.checks.residuals import quantile_residuals
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.results.draws import Predictions
from ogive.results.grids import main_input

_DRAWS = 8
_ROWS_IN_A_RANGE = 5
_CLIP = 3.0


def leftover_patterns(
    posterior: Posterior, observations: Observations, sizes: tuple[int, int]
) -> list[float]:
    """P-values for structure along x in the residuals' mean, and in their spread.

    `sizes` are those of the two bases. Ranges of x much narrower than their knots are compared.
    """
    model = posterior.model
    predictions = Predictions(posterior, observations.frame, draws=_DRAWS)
    cases = Cases.of(observations, predictions.usable)
    z = quantile_residuals(predictions, cases, np.random.default_rng(0)).z.clip(-_CLIP, _CLIP)
    groups = by_groups(cases, [each for each in model.inputs if each.levels and not each.grouping])
    along = main_input(model)
    assert along is not None
    most = max(1, cases.rows.size // len(groups.cells) // _ROWS_IN_A_RANGE)
    found = []
    for size, values in zip(sizes, (z.mean(axis=1), np.abs(z).mean(axis=1)), strict=True):
        cells = Cells(cases, [by_ranges(cases, along, groups, min(4 * size, most))])
        means, squares = cells.means(values), cells.means(values**2)
        weights = cells.effective_rows / cells.design_effects(values)
        between = weights[1:] @ (means[1:] - means[0]) ** 2
        variance = max(squares[0] - means[0] ** 2, 1e-12)
        found.append(float(special.chdtrc(max(means.size - 2, 1), between / variance)))
    return found

"""What the residuals of a first fit say about the next one: a larger basis, or other tails."""

import numpy as np
from scipy import special

from ogive.checks.cases import Cases
from ogive.checks.cells import Cells, by_groups, by_ranges
from ogive.checks.residuals import quantile_residuals
from ogive.families import FAMILIES
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.results.draws import Predictions
from ogive.results.grids import main_input

_DRAWS = 8
_ROWS_IN_A_RANGE = 5
_CLIP = 3.0
_STEP = 0.02  # of z, to which residuals are rounded
_TAILS = {"BCPE": ("PE", 2.0, 1.5), "BCT": ("TF", 20.0, 3.0)}  # a shape and its reach, in logs


class Pilot:
    def __init__(self, posterior: Posterior, observations: Observations) -> None:
        predictions = Predictions(posterior, observations.frame, draws=_DRAWS)
        self._model = posterior.model
        self._cases = Cases.of(observations, predictions.usable)
        self._z = quantile_residuals(predictions, self._cases, np.random.default_rng(0)).z

    def leftover_patterns(self, sizes: tuple[int, int]) -> list[float]:
        """P-values for structure along x in the residuals' mean, and in their spread.

        `sizes` are those of the two bases. Ranges much narrower than their knots are compared.
        """
        cases, z, along = self._cases, self._z.clip(-_CLIP, _CLIP), main_input(self._model)
        assert along is not None
        groups = by_groups(cases, self._model.factors)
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

    def tail_gains(self) -> dict[str, float]:
        """The log likelihood that each Box-Cox family's tails would add to BCCG's, at a guess."""
        steps, place = np.unique(np.rint(np.abs(self._z) / _STEP), return_inverse=True)
        weights = np.bincount(place.ravel(), np.repeat(self._cases.weights, self._z.shape[1]))
        z, weights = steps * _STEP, weights / self._z.shape[1]
        normal = FAMILIES["NO"](0, np.sqrt(np.average(z**2, weights=weights))).logpdf(z) @ weights
        return {name: _best_fit(z, weights, *tails) - normal for name, tails in _TAILS.items()}


def _best_fit(z: np.ndarray, weights: np.ndarray, family: str, shape: float, reach: float) -> float:
    """The greatest log likelihood over the scale and the shape, by ever finer grids."""
    centre, offsets = np.log([1, shape]), np.mgrid[-1:1:7j, -1:1:7j].reshape(2, -1).T * [1, reach]
    for zoom in 2.0 ** -np.arange(7):
        points = centre + zoom * offsets
        found = FAMILIES[family](0, *np.exp(points.T)[..., None]).logpdf(z) @ weights
        centre = points[found.argmax()]
    return float(found.max())

"""L, M and S that reproduce a fit's centiles for software that knows only Cole's formula."""

import math

import numpy as np
import polars as pl

from ogive.errors import ModelError, name_rows
from ogive.model.posterior import Posterior
from ogive.results.centiles import centiles
from ogive.results.grids import grid
from ogive.results.reference import Lms
from ogive.tables import with_results

_Z = np.linspace(-3, 3, 25)
_WEIGHTS = np.exp(-(_Z**2) / 4)  # the square root of the density: the body first, tails too
_GOLDEN = (math.sqrt(5) - 1) / 2


def lms_table(posterior: Posterior, frame: pl.DataFrame | None = None) -> pl.DataFrame:
    """The rows of `frame`, or of a grid, with L, M, S and the largest error in z that they cause.

    Even a BCCG fit's own nu, mu and sigma would not do, since the formula ignores truncation.
    So M is the fit's median, and L and S are fitted to its centiles between z = -3 and 3.
    """
    family = posterior.model.distribution
    if family.support.discrete:
        raise ModelError(
            f"An LMS table describes a continuous measurement, and {family.__name__} is for "
            "counts. Use centiles() instead."
        )
    frame = grid(posterior.model, rounded=True) if frame is None else frame
    # Only the estimates are used, and the ends of so narrow an interval come free with them.
    _, columns = centiles(posterior, frame, prob=0.001, z=_Z)
    curves = np.asarray(columns["estimate"], float).reshape(frame.height, len(_Z))
    if (below := np.flatnonzero(curves[:, 0] <= 0)).size:
        raise ModelError(
            f"The LMS formula gives only values above 0, but this {family.__name__} fit reaches "
            f"{curves[below[0], 0]:.3g} at z = -3 in {name_rows(below)} of the table. Use "
            "centiles() instead, or fit a positive family such as BCCG."
        )
    lms = _match(curves)
    errors = np.abs(lms.z(curves) - _Z)
    results = {
        "L": lms.power[:, 0],
        "M": lms.median[:, 0],
        "S": lms.variation[:, 0],
        "max_z_error": errors.max(axis=1),
        "max_z_error_2sd": errors[:, np.abs(_Z) <= 2].max(axis=1),
    }
    return with_results(frame, frame, results)


def _match(curves: np.ndarray) -> Lms:
    """Weighted least squares on the z scale, for each row of values at `_Z`."""
    median = curves[:, [len(_Z) // 2]]

    def best_given(power: np.ndarray) -> tuple[Lms, np.ndarray]:
        unscaled = Lms(power, median, np.ones(1)).z(curves)
        variation = ((unscaled**2 @ _WEIGHTS) / ((unscaled * _Z) @ _WEIGHTS))[:, None]
        loss = (unscaled / variation - _Z) ** 2 @ _WEIGHTS
        return Lms(power, median, variation), loss[:, None]

    high = 20 / np.log(curves[:, -1:] / curves[:, :1])  # far beyond any useful power
    low = -high
    for _ in range(45):  # golden-section search, for all rows at once
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        lower = best_given(left)[1] < best_given(right)[1]
        low, high = np.where(lower, low, left), np.where(lower, right, high)
    return best_given((low + high) / 2)[0]

"""Q-statistics (Royston and Wright, 2000): tests of the residuals' first four moments by cell."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from ogive.checks.cells import Cells
from ogive.checks.residuals import Residuals
from ogive.checks.significance import is_large, is_sure

MOMENTS = ("mean", "sd", "skewness", "kurtosis")
NORMAL = np.array([0.0, 1.0, 0.0, 0.0])
# Each moves the centile at z = 2 or 2.5 by 0.1 to 0.2 on the z scale.
TOLERANCES = np.array([0.1, 0.08, 0.2, 0.6])
_LEAST_ROWS = np.array([5, 5, 20, 20])
_CLIP = 4.0  # one wild value is a suspicious row, and must not decide a moment


@dataclass(frozen=True)
class Moments:
    """Arrays of (cells, 4)."""

    values: np.ndarray
    z: np.ndarray
    inflation: np.ndarray  # of the variance, by a survey design or an uncertain posterior

    @property
    def flagged(self) -> np.ndarray:
        return is_sure(self.z) & is_large(self.values - NORMAL, TOLERANCES)

    def table(self, cells: Cells) -> pl.DataFrame:
        return cells.table.with_columns(
            **dict(zip(MOMENTS, self.values.T, strict=True)),
            **{f"z_{name}": z for name, z in zip(MOMENTS, self.z.T, strict=True)},
            flagged=self.flagged.any(axis=1),
        ).fill_nan(None)


def residual_moments(cells: Cells, residuals: Residuals) -> Moments:
    z = residuals.z.clip(-_CLIP, _CLIP)
    powers = np.cumprod(np.broadcast_to(z, (4, *z.shape)), axis=0).mean(axis=2)
    first, second, third, fourth = (cells.means(power) for power in powers)
    with np.errstate(all="ignore"):
        variance = np.maximum(second - first**2, 0)
        skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
        peak = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
        values = np.column_stack([first, np.sqrt(variance), skewness, peak / variance**2 - 3])
        n = cells.effective_rows
        scores = np.column_stack(
            [
                first * np.sqrt(n),
                _variance_score(variance, n),
                _skewness_score(skewness, n),
                _kurtosis_score(values[:, 3] + 3, n),
            ]
        )
    values[~np.isfinite(values)] = np.nan
    scores[n[:, None] < _LEAST_ROWS - 1e-9] = np.nan
    inflation = np.column_stack([cells.design_effects(each) for each in _hermite(*powers)])
    if residuals.by_draw is not None:
        inflation += n[:, None] * _posterior_variances(cells, residuals.by_draw)
    return Moments(values, cells.cases.as_normal(scores / np.sqrt(inflation)), inflation)


def _hermite(*powers: np.ndarray) -> list[np.ndarray]:
    """From z to z^4: uncorrelated measures of each moment, of variance 1 for a normal z."""
    first, second, third, fourth = powers
    terms = (first, second - 1, third - 3 * first, fourth - 6 * second + 3)
    return [term / math.sqrt(math.factorial(order)) for order, term in enumerate(terms, 1)]


def _posterior_variances(cells: Cells, by_draw: np.ndarray) -> np.ndarray:
    means = []
    for column in by_draw.T:
        z = column.clip(-_CLIP, _CLIP).astype(float)
        means.append(_hermite(*(cells.means(p) for p in np.cumprod([z] * 4, axis=0))))
    return np.var(means, axis=0, ddof=1).T


def _variance_score(variance: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Wilson and Hilferty's cube root."""
    spread = 2 / (9 * (n - 1))
    return (np.cbrt(variance * n / (n - 1)) - 1 + spread) / np.sqrt(spread)


def _skewness_score(skewness: np.ndarray, n: np.ndarray) -> np.ndarray:
    """D'Agostino's (1970) transformation."""
    scaled = skewness * np.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    peak = 3 * (n**2 + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    excess = np.sqrt(2 * (peak - 1)) - 2
    return np.arcsinh(scaled * np.sqrt(excess / 2)) / np.sqrt(np.log1p(excess) / 2)


def _kurtosis_score(kurtosis: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Anscombe and Glynn's (1983) transformation."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    scaled = (kurtosis - 3 * (n - 1) / (n + 1)) / np.sqrt(variance)
    skew = 6 * (n**2 - 5 * n + 2) / ((n + 7) * (n + 9))
    skew = skew * np.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    shape = 6 + 8 / skew * (2 / skew + np.sqrt(1 + 4 / skew**2))
    # The approximating distribution has a lower end, which very flat samples can pass.
    distance = np.maximum(1 + scaled * np.sqrt(2 / (shape - 4)), 1e-3)
    return (1 - 2 / (9 * shape) - np.cbrt((1 - 2 / shape) / distance)) * np.sqrt(4.5 * shape)

"""Q-statistics (Royston and Wright, 2000): tests of the residuals' first four moments by cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, repeat

import numpy as np
import polars as pl

from ogive.checks.cells import Cells
from ogive.checks.residuals import Residuals
from ogive.checks.significance import SLACK, is_large, is_sure, threshold

MOMENTS = ("mean", "sd", "skewness", "kurtosis")
NORMAL = np.array([0.0, 1.0, 0.0, 0.0])
# Each moves the centile at z = 2 or 2.5 by 0.1 to 0.2 on the z scale.
TOLERANCES = np.array([0.1, 0.08, 0.2, 0.6])
_LEAST_ROWS = (4.5, 19.5)  # to test the mean and sd, and to test anything finer
_CLIP = 4.0  # one wild value is a suspicious row, and must not decide a moment


@dataclass(frozen=True)
class Moments:
    """Arrays of (cells, 4)."""

    values: np.ndarray
    z: np.ndarray
    inflation: np.ndarray  # of the variance, by a survey design or an uncertain posterior
    flagged: np.ndarray

    def table(self, cells: Cells) -> pl.DataFrame:
        return cells.table.with_columns(
            **dict(zip(MOMENTS, self.values.T, strict=True)),
            **{f"z_{name}": z for name, z in zip(MOMENTS, self.z.T, strict=True)},
            flagged=self.flagged.any(axis=1),
        ).fill_nan(None)


def residual_moments(cells: Cells, residuals: Residuals) -> Moments:
    powers = [power.mean(axis=1) for power in _powers(residuals.z)]
    n = cells.effective_rows
    values, scores = _describe([cells.means(power) for power in powers], n)
    scores[:, n < _LEAST_ROWS[0]] = np.nan
    scores[2:, n < _LEAST_ROWS[1]] = np.nan
    first, second, third, fourth = powers
    hermite = (first, second, third - 3 * first, fourth - 6 * second)  # each follows one moment
    inflation = np.array([cells.design_effects(each) for each in hermite])
    if residuals.by_draw is not None:
        means = [cells.means(power) for power in _powers(residuals.by_draw)]
        inflation += np.nan_to_num(_describe(means, n[:, None])[1].var(axis=2, ddof=1))
    z = cells.cases.as_normal(scores / np.sqrt(inflation)).T
    flagged = is_sure(z) & is_large(values.T - NORMAL, TOLERANCES)
    for name in _trending(cells, second, residuals.by_draw):
        distance = np.where(cells.table["covariate"] == name, np.nan_to_num(np.abs(z[:, 1])), -1)
        flagged[distance.argmax(), 1] = True
    return Moments(values.T, z, inflation.T, flagged)


def _powers(z: np.ndarray) -> Iterator[np.ndarray]:
    clipped = z.clip(-_CLIP, _CLIP).astype(float)
    return accumulate(repeat(clipped, 4), np.multiply)


def _describe(means: list[np.ndarray], n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the means of z to z^4: the four moments, and a normal score for each."""
    first, second, third, fourth = means
    with np.errstate(all="ignore"):
        variance = np.maximum(second - first**2, 0)
        skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
        kurtosis = (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2
        values = np.array([first, np.sqrt(variance), skewness, kurtosis - 3])
        scores = [
            first * np.sqrt(n),
            _variance_score(variance, n),
            _skewness_score(skewness, n),
            _kurtosis_score(kurtosis, n),
        ]
    return np.where(np.isfinite(values), values, np.nan), np.array(scores)


def _trending(cells: Cells, squares: np.ndarray, by_draw: np.ndarray | None) -> Iterator[str]:
    """Covariates along which the spread rises or falls steadily, though no one cell need show it.

    The squared residuals are regressed on the covariate's rank, as in Koenker's (1981) test.
    """
    everyone = Cells(cells.cases, [])
    n, share = everyone.effective_rows[0], cells.cases.weights / everyone.weight[0]
    level = share @ squares
    variance = max(share @ (squares - level) ** 2, 2 * level**2, 1e-12)
    for name, ranks in cells.ranks.items():
        centred = ranks - share @ ranks
        if n < _LEAST_ROWS[1] or not (spread := np.sqrt(share @ centred**2)) > 0.05:
            continue
        terms = centred / spread * (squares - level)
        error = variance / n * everyone.design_effects(terms)[0]
        if by_draw is not None:
            error += np.var(share * centred / spread @ by_draw.clip(-_CLIP, _CLIP) ** 2, ddof=1)
        slope = share @ terms
        z = cells.cases.as_normal(slope / np.sqrt(error))
        at_the_ends = np.sqrt(3) * abs(slope) / 2  # how far the sd is from its average
        if abs(z) > threshold(len(cells.ranks)) and at_the_ends > SLACK * TOLERANCES[1] * level:
            yield name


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

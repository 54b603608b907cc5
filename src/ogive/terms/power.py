"""Choosing the power of x under a smooth, by the evidence of a quick Gaussian fit."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from ogive.formula import Expression
from ogive.terms import algebra
from ogive.terms.covariates import Numbers
from ogive.terms.splines import Axis, Spline

POWERS = (0.7, 0.5, 0.35, 0.2)
GAPS = (0.002, 0.02)  # from the origin up to the least x, as shares of the range
CLEAR_EVIDENCE = 4.0  # the log Bayes factor by which a power must beat plain x
_LEAST_DISTINCT, _MOST_BINS, _MOST_CURVES, _MOST_K = 8, 500, 8, 40
_LOG_SCALES = np.linspace(-8, 3, 45)


@dataclass(frozen=True)
class _Bins:
    """One curve's rows, pooled over narrow ranges of x."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    scatter: np.ndarray  # the weighted sum of squares about `y`


def choose_axis(
    expression: Expression,
    plain: Axis,
    x: Numbers,
    y: np.ndarray,
    weights: np.ndarray,
    by: np.ndarray,
    k: int,
) -> Axis:
    """`y` is standardised, and `by` numbers the curves. The units of x do not matter."""
    if x.distinct.size < _LEAST_DISTINCT:
        return plain
    k = min(k, _MOST_K)
    origins = [plain.low - gap * ((plain.core or (0, plain.high))[1] - plain.low) for gap in GAPS]
    axes = [structs.replace(plain, power=p, origin=origin) for p in POWERS for origin in origins]
    splines = [Spline.placed(expression, axis, _thinned(x.distinct), k) for axis in (plain, *axes)]
    shapes = [spline.shapes() for spline in splines]
    bins = x.index * min(x.distinct.size, _MOST_BINS) // x.distinct.size
    evidence = np.zeros(len(splines))
    for code in np.argsort(-np.bincount(by, weights), kind="stable")[:_MOST_CURVES]:
        rows = (by == code) & (weights > 0)
        pooled = _pool(bins[rows], x.values[rows], y[rows], weights[rows])
        if pooled.x.size < _LEAST_DISTINCT:
            continue
        precisions = pooled.weights / _local_variances(pooled)
        for number, (spline, shape) in enumerate(zip(splines, shapes, strict=True)):
            basis = algebra.dense(spline.at(spline.axis.position(pooled.x)), spline.size)
            lines = np.hstack([np.ones((spline.size, 1)), shape.trend])
            evidence[number] += _evidence(
                basis @ lines, basis @ shape.wiggles, pooled.y, precisions
            )
    best = int(evidence.argmax())
    return splines[best].axis if evidence[best] > evidence[0] + CLEAR_EVIDENCE else plain


def _thinned(distinct: np.ndarray) -> np.ndarray:
    count = min(distinct.size, 4 * _MOST_BINS)
    return distinct[np.linspace(0, distinct.size - 1, count).round().astype(int)]


def _pool(bins: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> _Bins:
    totals = np.bincount(bins, weights)
    used = totals > 0
    mean_x, mean_y, squares = (
        np.bincount(bins, weights * each)[used] / totals[used] for each in (x, y, y * y)
    )
    return _Bins(mean_x, mean_y, totals[used], totals[used] * np.maximum(squares - mean_y**2, 0))


def _local_variances(bins: _Bins) -> np.ndarray:
    """A row's variance near each bin, with no fitted curve.

    It pools the scatter within bins and each bin's distance from the line through its neighbours.
    """
    x, y, inverse = bins.x, bins.y, 1 / bins.weights
    share = (x[2:] - x[1:-1]) / np.maximum(x[2:] - x[:-2], np.finfo(float).tiny)
    misses = y[1:-1] - share * y[:-2] - (1 - share) * y[2:]
    factors = inverse[1:-1] + share**2 * inverse[:-2] + (1 - share) ** 2 * inverse[2:]
    squares = bins.scatter + np.pad(misses**2 / factors, 1, mode="edge")
    freedom = np.maximum(bins.weights, 1)
    place = np.cumsum(freedom) - freedom / 2
    width = max(30.0, freedom.sum() / 20)
    kernel = np.exp(-0.5 * ((place[:, None] - place) / width) ** 2)
    return np.maximum(kernel @ squares / (kernel @ freedom), 1e-8)


def _evidence(
    lines: np.ndarray, wiggles: np.ndarray, y: np.ndarray, precisions: np.ndarray
) -> float:
    """The log marginal likelihood, with flat priors on the lines and the default on the scale."""
    roots = np.sqrt(precisions)[:, None]
    span, triangle = np.linalg.qr(lines * roots)
    rest = np.column_stack([y, wiggles]) * roots
    rest -= span @ (span.T @ rest)
    directions, sizes, _ = np.linalg.svd(rest[:, 1:], full_matrices=False)
    signal = (np.exp(_LOG_SCALES)[:, None] * sizes) ** 2
    gains = (directions.T @ rest[:, 0]) ** 2 * signal / (1 + signal) - np.log1p(signal)
    by_scale = gains.sum(axis=1) / 2 + _LOG_SCALES - np.exp(_LOG_SCALES) / 2
    fixed = rest[:, 0] @ rest[:, 0] / 2 + np.log(np.abs(np.diag(triangle))).sum()
    return float(np.logaddexp.reduce(by_scale) - fixed)

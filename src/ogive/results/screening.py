"""Order statistics of a costly continuous function of the draws, from a few evaluations of it.

A quadratic in the predictors ranks a row's draws. Only the draws that lie within the quadratic's
error of a wanted rank are evaluated, and the answer is the exact value of one of them. Where
the error is large, or one of those draws exceeds it, every draw is evaluated.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ogive.results.ranks import median_and_ends, wanted_ranks

# Of (curve, row, predictors along a first axis), which all broadcast.
type Values = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_STEP = 0.6  # from the middle of a predictor's draws, as a share of the way to the farthest
_SAFETY = 2.0  # the error assumed of any draw, over the largest seen at the extreme draws
_MOST_SHARE = 0.7  # of a row's draws, beyond which it is quicker to evaluate them all
_TERMS_IN_CACHE = 2**17


class _Rough(NamedTuple):
    """For each row and curve, numbered together: its draws are `base + changes`, within `error`."""

    base: np.ndarray
    changes: np.ndarray  # (rows * curves, draws), in single precision
    error: np.ndarray


def screened_median_and_ends(
    values_at: Values, predictors: np.ndarray, curves: int, prob: float
) -> np.ndarray:
    """(rows, curves, 3): `median_and_ends` of a function of `predictors`, (count, rows, draws)."""
    rows = predictors.shape[1]
    found = np.empty((rows * curves, 3))
    with np.errstate(all="ignore"):
        rough = _approximate(values_at, predictors, curves)
        settled, answers = _refine(values_at, predictors, rough, prob)
    found[settled] = answers
    if settled.size < len(found):
        rest = np.delete(np.arange(len(found)), settled)
        row, curve = np.divmod(rest, curves)
        values = values_at(curve[:, None], row[:, None], predictors[:, row])
        found[rest] = median_and_ends(values, prob)
    return found.reshape(rows, curves, 3)


def _fill_products(terms: np.ndarray, count: int) -> None:
    """After the first `count` along the first axis, put the product of each pair of them."""
    place = count
    for j in range(count):
        np.multiply(terms[j], terms[: j + 1], out=terms[place : (place := place + j + 1)])


@cache
def _stencil(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (count, n), and the map from a function's changes there to its quadratic's terms."""
    axes = np.eye(count)
    points = _STEP * np.array([*axes, *-axes, *(a - b for a, b in combinations(axes, 2))]).T
    terms = np.resize(points, (points.shape[1],) * 2)
    _fill_products(terms, count)
    return points, np.linalg.inv(terms)


def _approximate(values_at: Values, predictors: np.ndarray, curves: int) -> _Rough:
    """The error is NaN if any draw is invalid, since then one of the extreme draws is."""
    count, rows, draws = predictors.shape
    points, inverse = _stencil(count)
    row, own = np.arange(rows)[:, None], np.arange(count)
    extreme = np.vstack([predictors.argmin(axis=2), predictors.argmax(axis=2)]).T
    probes = predictors[:, row, extreme]
    low, high = probes[own, :, own, None], probes[own, :, own + count, None]
    middle, reach = (low + high) / 2, np.where(high > low, (high - low) / 2, 1)
    at = np.concatenate([middle, middle + reach * points[:, None], probes], axis=2)
    values = values_at(np.arange(curves)[:, None], row[:, None], at[:, :, None])
    at_points, at_probes = np.split(values[..., 1:] - values[..., :1], [len(inverse)], axis=2)

    weights, scales = (at_points @ inverse).astype(np.float32), (1 / reach).astype(np.float32)
    rough = np.empty((rows, curves, draws), dtype=np.float32)
    step = max(1, _TERMS_IN_CACHE // (len(inverse) * draws))
    room = np.empty((len(inverse), min(step, rows), draws), dtype=np.float32)
    for start in range(0, rows, step):
        some, terms = slice(start, start + step), room[:, : rows - start]
        terms[:count] = predictors[:, some] - middle[:, some]
        terms[:count] *= scales[:, some]
        _fill_products(terms, count)
        np.matmul(weights[some], terms.transpose(1, 0, 2), out=rough[some])
    missed = np.abs(np.take_along_axis(rough, extreme[:, None], axis=2) - at_probes).max(axis=2)
    base = values[..., 0]
    error = _SAFETY * missed + 1e-6 * np.abs(at_points).max(axis=2) + 1e-13 * np.abs(base)
    return _Rough(base.ravel(), rough.reshape(-1, draws), error.ravel())


def _candidates(rough: _Rough, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorts `changes`. The flat places there that may truly hold a rank, and their draws."""
    changes, draws = rough.changes, rough.changes.shape[1]
    # Each value carries its draw's number in its lowest bits, as a sort is quicker than an argsort.
    low_bits, keys = 2 ** draws.bit_length() - 1, changes.view(np.int32)
    keys &= ~low_bits
    keys |= np.arange(draws, dtype=np.int32)
    changes.sort(axis=1)
    centres = changes[:, ranks]
    slack = (2 * rough.error[:, None] + np.abs(centres) * _blur(draws) * 2).astype(np.float32)
    near = np.zeros(changes.shape, dtype=bool)
    for low, high in zip((centres - slack).T, (centres + slack).T, strict=True):
        near |= (changes >= low[:, None]) & (changes <= high[:, None])
    is_in_range = (rough.error > 1e-30) & np.isfinite(changes[:, [0, -1]]).all(axis=1)
    near[~is_in_range | (near.sum(axis=1, dtype=np.int32) > _MOST_SHARE * draws)] = False
    places = np.flatnonzero(near)
    return places, keys.ravel()[places] & low_bits


def _blur(draws: int) -> float:
    """The most that carrying a draw's number changes a value, as a share of it."""
    return 2.0 ** (draws.bit_length() - 22)


def _refine(
    values_at: Values, predictors: np.ndarray, rough: _Rough, prob: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows and curves the quadratic can settle, and their answers."""
    count, rows, draws = predictors.shape
    ranks = wanted_ranks(np.array(draws), prob)
    places, draw = _candidates(rough, ranks)
    if not places.size:
        return places, np.empty((0, 3))
    item = places // draws
    row, curve = np.divmod(item, rough.base.size // rows)
    values = values_at(curve, row, predictors.reshape(count, -1).take(row * draws + draw, axis=1))
    expected = rough.changes.ravel()[places]
    allowed = rough.error[item] + np.abs(expected) * _blur(draws)
    values[~(np.abs(values - rough.base[item] - expected) <= allowed)] = np.nan

    starts = np.flatnonzero(np.diff(item, prepend=-1))
    items, counts = item[starts], np.diff(starts, append=item.size)
    exact = np.full((items.size, counts.max()), np.inf)
    exact[np.arange(counts.max()) < counts[:, None]] = values
    exact.sort(axis=1)
    among_near = np.searchsorted(places, items[:, None] * draws + ranks) - starts[:, None]
    is_confirmed = ~np.isnan(exact[:, -1])
    return items[is_confirmed], np.take_along_axis(exact, among_near, axis=1)[is_confirmed]

"""The surrogate's precision H + S(hypers) as L L', and the coordinates z that it defines.

Here theta = centre + L'^-1 (mean + z). Each level's effects are eliminated first, which leaves
their Schur complement on the shared parameters, so the cost is linear in the number of levels.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from ogive.inference.density import Prior, log_prior
from ogive.kernels.loops import add_multiple, copy, dot
from ogive.maths.machine.jit import entry, inlined, inner
from ogive.threads import one_blas_thread

_cholesky: Any = types.ExternalFunction("ogive_dpotrf", types.void(*[types.voidptr] * 5))
_subtract_square: Any = types.ExternalFunction("ogive_dsyrk", types.void(*[types.voidptr] * 10))


@cache
def link_lapack() -> None:
    for library, name in (("cython_lapack", "dpotrf"), ("cython_blas", "dsyrk")):
        address = get_cython_function_address(f"scipy.linalg.{library}", name)
        llvmlite.binding.add_symbol(f"ogive_{name}", address)
    one_blas_thread.rescan()


class Surrogate(NamedTuple):
    """The quadratic that stands in for the log-likelihood. Its curvature is never negative."""

    centre: np.ndarray
    slope: np.ndarray
    shared: np.ndarray  # curvature among the shared parameters
    cross: np.ndarray  # (group effects, shared parameters)
    own: np.ndarray  # (group effects, effects of one level)


class Factor(NamedTuple):
    shared: np.ndarray
    cross: np.ndarray
    own: np.ndarray
    complement: np.ndarray
    stamp: np.ndarray  # the group prior that the three above are for, then their log determinant
    mean: np.ndarray
    logs: np.ndarray  # the log determinant of L, and the hyperparameters' log marginal density
    integers: np.ndarray  # arguments for LAPACK
    signs: np.ndarray


def new_factor(surrogate: Surrogate) -> Factor:
    shared, cross, own = surrogate[2:]
    return Factor(
        shared=np.zeros(shared.shape),
        cross=np.zeros(cross.shape),
        own=np.zeros(own.shape),
        complement=np.zeros(shared.shape),
        stamp=np.full(2 * own.shape[1] + 1, np.nan),
        mean=np.zeros(surrogate.centre.size),
        logs=np.zeros(2),
        integers=np.array([ord("U"), ord("N"), len(shared), len(cross), 0], dtype=np.int32),
        signs=np.array([-1.0, 1.0]),
    )


@inlined
def _add_prior(prior: Prior, first: int, block: np.ndarray, size: int) -> None:
    """Add to a lower triangle the prior precision of the elements from `first` on."""
    for i in range(size):
        element = prior.elements[first + i]
        precision = element.precision * prior.strengths[element.scale]
        block[i, i] += precision
        if element.partner >= 0:
            j, tilt = element.partner - first, prior.tilts[element.tilt]
            block[i, j] -= precision * tilt
            block[j, j] += precision * tilt * tilt


@inner
def _eliminate_groups(surrogate: Surrogate, prior: Prior, factor: Factor) -> None:
    size, (count, effects) = len(factor.shared), factor.own.shape
    is_current = factor.stamp[-1] == factor.stamp[-1]
    for i in range(effects):
        element = prior.elements[size + i]
        strength, tilt = prior.strengths[element.scale], prior.tilts[element.tilt]
        is_current &= factor.stamp[2 * i] == strength and factor.stamp[2 * i + 1] == tilt
        factor.stamp[2 * i], factor.stamp[2 * i + 1] = strength, tilt
    if is_current:
        return
    log_determinant = 0.0
    for first in range(0, count, max(effects, 1)):
        block = factor.own[first:]
        for i in range(effects):
            for j in range(i + 1):
                block[i, j] = surrogate.own[first + i, j]
        _add_prior(prior, size + first, block, effects)
        for i in range(effects):
            for j in range(i + 1):
                rest = block[i, j]
                for k in range(j):
                    rest -= block[i, k] * block[j, k]
                block[i, j] = rest / block[j, j] if j < i else np.sqrt(rest)
            log_determinant += np.log(block[i, i])
            row, source, inverse = (
                factor.cross[first + i],
                surrogate.cross[first + i],
                1 / block[i, i],
            )
            for k in range(size):
                row[k] = inverse * source[k]
            for j in range(i):
                add_multiple(row, -inverse * block[i, j], factor.cross[first + j], size)
    factor.stamp[-1] = log_determinant
    for i in range(size):
        copy(factor.complement[i], surrogate.shared[i], i + 1)
    if count and size:
        upper, plain = factor.integers.ctypes, factor.integers[1:].ctypes
        order, rank = factor.integers[2:].ctypes, factor.integers[3:].ctypes
        minus, plus = factor.signs.ctypes, factor.signs[1:].ctypes
        cross, complement = factor.cross.ctypes, factor.complement.ctypes
        _subtract_square(upper, plain, order, rank, minus, cross, order, plus, complement, order)


@inner
def solve_lower(factor: Factor, x: np.ndarray) -> None:
    """Replace x by L^-1 x."""
    size, (count, effects) = len(factor.shared), factor.own.shape
    for first in range(0, count, max(effects, 1)):
        for i in range(effects):
            at = first + i
            for j in range(i):
                x[size + at] -= factor.own[at, j] * x[size + first + j]
            x[size + at] /= factor.own[at, i]
            add_multiple(x, -x[size + at], factor.cross[at], size)
    for i in range(size):
        x[i] = (x[i] - dot(factor.shared[i], x, i)) / factor.shared[i, i]


@entry
def place(surrogate: Surrogate, factor: Factor, z: np.ndarray, theta: np.ndarray) -> None:
    """Set theta from z."""
    size, (count, effects) = len(factor.shared), factor.own.shape
    for i in range(z.size):
        theta[i] = factor.mean[i] + z[i]
    for i in range(size - 1, -1, -1):
        theta[i] /= factor.shared[i, i]
        add_multiple(theta, -theta[i], factor.shared[i], i)
    for first in range(0, count, max(effects, 1)):
        for i in range(effects - 1, -1, -1):
            at = first + i
            rest = theta[size + at] - dot(factor.cross[at], theta, size)
            theta[size + at] = rest / factor.own[at, i]
            for j in range(i):
                theta[size + first + j] -= factor.own[at, j] * theta[size + at]
    add_multiple(theta, 1.0, surrogate.centre, z.size)


@inner
def locate(surrogate: Surrogate, factor: Factor, theta: np.ndarray, z: np.ndarray) -> None:
    """Set z from theta."""
    size, (count, effects) = len(factor.shared), factor.own.shape
    for i in range(z.size):
        z[i] = theta[i] - surrogate.centre[i]
    for first in range(0, count, max(effects, 1)):
        for i in range(effects):
            total = dot(factor.cross[first + i], z, size)
            for j in range(i, effects):
                total += factor.own[first + j, i] * z[size + first + j]
            z[size + first + i] = total
    for i in range(size):
        add_multiple(z, z[i], factor.shared[i], i)
        z[i] *= factor.shared[i, i]
    add_multiple(z, -1.0, factor.mean, z.size)


@entry
def factorise(surrogate: Surrogate, prior: Prior, hypers: np.ndarray, factor: Factor) -> float:
    """Gives the log marginal density of the hyperparameters under the surrogate."""
    size, mean = len(factor.shared), factor.mean
    copy(mean, surrogate.slope, mean.size)
    at_centre = log_prior(prior, hypers, surrogate.centre, mean)
    _eliminate_groups(surrogate, prior, factor)
    for i in range(size):
        copy(factor.shared[i], factor.complement[i], i + 1)
    _add_prior(prior, 0, factor.shared, size)
    n, failed = factor.integers[2:], factor.integers[4:]
    if size:
        _cholesky(factor.integers.ctypes, n.ctypes, factor.shared.ctypes, n.ctypes, failed.ctypes)
    solve_lower(factor, mean)
    factor.logs[0] = factor.stamp[-1]
    for i in range(size):
        factor.logs[0] += np.log(factor.shared[i, i])
    marginal = at_centre + 0.5 * dot(mean, mean, mean.size) - factor.logs[0]
    factor.logs[1] = marginal if failed[0] == 0 and abs(marginal) < math.inf else -math.inf
    return factor.logs[1]

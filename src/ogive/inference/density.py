"""The compiled log posterior of theta and the hyperparameters."""

import math
from typing import NamedTuple

import numpy as np

from ogive.kernels import loops
from ogive.kernels.loops import add_multiple, copy, dot, fill
from ogive.maths.machine.instructions import LANES, execute
from ogive.maths.machine.jit import entry

# The machine's registers for the bends and the hyperprior. The hyperparameters follow them.
BEND_INPUT, BEND_KIND, BEND_VALUE, BEND_SLOPE, HYPERPRIOR, HYPERS = range(0, 6 * LANES, LANES)

# The normal prior of one element of theta, as `NormalPrior` describes it.
PRIOR = np.dtype(
    [("precision", float), ("scale", np.int64), ("partner", np.int64), ("tilt", np.int64)]
)


class Map(NamedTuple):
    """A `CoefficientMap`. Its first rows give the shared coefficients, and the rest bend inputs."""

    origin: np.ndarray
    affine: np.ndarray
    mixing: np.ndarray  # (bends, shared coefficients)
    kinds: np.ndarray
    code: np.ndarray
    memory: np.ndarray  # each thread has its own, as it has of all below
    registers: np.ndarray
    tables: np.ndarray
    slopes: np.ndarray
    beta: np.ndarray
    pull: np.ndarray  # the gradient in beta
    bends: np.ndarray


class Prior(NamedTuple):
    elements: np.ndarray
    counts: np.ndarray  # how many elements each hyperparameter scales
    code: np.ndarray
    memory: np.ndarray  # each thread has its own, as it has of all below
    # Each hyperparameter as a factor of precision and as a tilt, then the values for index -1.
    strengths: np.ndarray
    tilts: np.ndarray


@entry
def log_likelihood(
    rows: loops.Rows, to: Map, theta: np.ndarray, mode: int, gradient: np.ndarray
) -> float:
    bends, shared = to.mixing.shape
    free = to.affine.shape[1]
    for i in range(shared):
        to.beta[i] = to.origin[i] + dot(to.affine[i], theta, free)
    copy(to.beta[shared:], theta[free:], theta.size - free)
    for start in range(0, bends, LANES):
        used = min(LANES, bends - start)
        for lane in range(used):
            i = shared + start + lane
            to.memory[BEND_INPUT + lane] = to.origin[i] + dot(to.affine[i], theta, free)
            to.memory[BEND_KIND + lane] = to.kinds[start + lane]
        execute(to.code.ctypes, 0, len(to.code), to.memory.ctypes)
        for lane in range(used):
            add_multiple(to.beta, to.memory[BEND_VALUE + lane], to.mixing[start + lane], shared)
            to.bends[start + lane] = to.memory[BEND_SLOPE + lane]

    loops.fill_tables(rows, to.beta, to.tables)
    total = loops.sum_rows(rows, to.registers, to.tables, mode, to.slopes)
    if mode == loops.GRADIENT:
        loops.collect_gradient(rows, to.slopes, to.pull)
        fill(gradient, 0.0, free)
        for i in range(shared + bends):
            k = i - shared
            pull = to.pull[i] if k < 0 else to.bends[k] * dot(to.mixing[k], to.pull, shared)
            add_multiple(gradient, pull, to.affine[i], free)
        copy(gradient[free:], to.pull[shared:], theta.size - free)
    return total


@entry
def log_prior(prior: Prior, hypers: np.ndarray, theta: np.ndarray, gradient: np.ndarray) -> float:
    """It adds its gradient in theta to `gradient`, and leaves its strengths and tilts set."""
    total = 0.0
    for k in range(hypers.size):
        prior.memory[HYPERS + k * LANES] = prior.tilts[k] = hypers[k]
        prior.strengths[k] = math.exp(-2 * hypers[k])
        total -= prior.counts[k] * hypers[k]
    execute(prior.code.ctypes, 0, len(prior.code), prior.memory.ctypes)
    for i in range(theta.size):
        element = prior.elements[i]
        tilt = prior.tilts[element.tilt]
        residual = theta[i] - tilt * theta[element.partner]
        pull = element.precision * prior.strengths[element.scale] * residual
        total -= 0.5 * pull * residual
        gradient[i] -= pull
        if element.partner >= 0:
            gradient[element.partner] += tilt * pull
    return total + prior.memory[HYPERPRIOR]

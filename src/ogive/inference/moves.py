"""The Markov chain's moves. Each has an exact accept step, so a poor surrogate only costs time.

In z, the posterior is the surrogate's marginal of the hyperparameters, times a standard normal,
times the exponential of a remainder that is nearly constant where the surrogate is good.
"""

import math
from typing import NamedTuple

import numpy as np

from ogive.inference.density import Map, Prior, log_likelihood, log_prior
from ogive.inference.factor import Factor, Surrogate, factorise, locate, place, solve_lower
from ogive.kernels.loops import GRADIENT, VALUE, Rows, add_multiple, copy, dot
from ogive.maths.machine.jit import entry, inlined

# Rows of a chain's vectors and hyperparameters.
THETA, Z, NEW_THETA, NEW_Z, MOMENTUM, FORCE = range(6)
NOW, TRIAL = range(2)
# Columns of the record of each iteration.
RECORD = PATH_ACCEPTANCE, SCALE_ACCEPTANCE, REMAINDER, LIKELIHOOD, OUT_OF_BOUNDS = range(5)
# The uniform numbers that each hyperparameter takes in an iteration.
_KIND, _POSITION, _INNER, _OUTER, _STEP, _CENTRED = range(6)
UNIFORMS = 6
_JITTER = 0.5  # the sd of the log of a path's stretch


class Grids(NamedTuple):
    """For each hyperparameter, a proposal that is uniform between edges."""

    edges: np.ndarray
    cumulative: np.ndarray
    widths: np.ndarray  # of a random walk
    walk_shares: np.ndarray


class Plan(NamedTuple):
    """Everything random or tuned in a run of iterations."""

    orders: np.ndarray  # of the hyperparameters
    blocks: np.ndarray  # each with its own accept step; with none, they share that of z
    uniforms: np.ndarray
    momenta: np.ndarray
    angles: np.ndarray
    kicks: np.ndarray
    usual: tuple[float, float]  # where the remainder is high enough to stretch a path; its spread
    jitters: np.ndarray
    coins: np.ndarray
    thresholds: np.ndarray


@inlined
def _chance(log_ratio: float) -> float:
    return math.exp(min(log_ratio, 0.0)) if log_ratio < math.inf else 0.0


@inlined
def _log_height(edges: np.ndarray, cumulative: np.ndarray, x: float) -> float:
    for j in range(1, edges.size):
        if edges[j - 1] <= x < edges[j]:
            return np.log((cumulative[j] - cumulative[j - 1]) / (edges[j] - edges[j - 1]))
    return -math.inf


@inlined
def _propose(grids: Grids, k: int, x: float, kind: float, u: float) -> tuple[float, float]:
    """A new value, and the log of the Hastings factor."""
    if kind < grids.walk_shares[k]:
        return x + grids.widths[k] * np.log(u / (1 - u)), 0.0
    edges, cumulative, j = grids.edges[k], grids.cumulative[k], 1
    while cumulative[j] <= u:
        j += 1
    share = (u - cumulative[j - 1]) / (cumulative[j] - cumulative[j - 1])
    new = edges[j - 1] + share * (edges[j] - edges[j - 1])
    return new, _log_height(edges, cumulative, x) - _log_height(edges, cumulative, new)


@inlined
def _log_stretch(usual: tuple[float, float], remainder: float) -> float:
    """A high remainder marks a tail that is wider than the surrogate, and takes longer to cross."""
    return 0.5 * math.log1p(min(max(0.0, (remainder - usual[0]) / usual[1]), 100.0))


@inlined
def _rotate(z: np.ndarray, momentum: np.ndarray, angle: float) -> None:
    cosine, sine = math.cos(angle), math.sin(angle)
    for i in range(z.size):
        z[i], momentum[i] = cosine * z[i] + sine * momentum[i], cosine * momentum[i] - sine * z[i]


@entry
def iterate(
    rows: Rows,
    to: Map,
    prior: Prior,
    surrogate: Surrogate,
    grids: Grids,
    factors: tuple[Factor, Factor],
    vectors: np.ndarray,
    hypers: np.ndarray,
    likelihood: float,
    plan: Plan,
    draws: np.ndarray,
    record: np.ndarray,
) -> None:
    """Run on from the theta and hyperparameters given, which have this log-likelihood."""
    theta, z, new_theta, new_z = vectors[THETA], vectors[Z], vectors[NEW_THETA], vectors[NEW_Z]
    momentum, force, now, trial = vectors[MOMENTUM], vectors[FORCE], hypers[NOW], hypers[TRIAL]
    size, count, slot = theta.size, now.size, 0
    for t in range(len(draws)):
        uniforms, kicks = plan.uniforms[t], plan.kicks[t]

        # With theta fixed, the hyperparameters move without the data.
        density = log_prior(prior, now, theta, force)
        for k in range(count):
            old, u = now[k], uniforms[k, _STEP]
            now[k] += np.log(u / (1 - u)) / math.sqrt(1 + prior.counts[k])
            new_density = log_prior(prior, now, theta, force)
            if uniforms[k, _CENTRED] < _chance(new_density - density):
                density = new_density
            else:
                now[k] = old
        if count or t == 0:
            factorise(surrogate, prior, now, factors[slot])
            locate(surrogate, factors[slot], theta, z)
        logs = factors[slot].logs
        remainder = likelihood + density - logs[0] - logs[1] + 0.5 * dot(z, z, size)

        # Then each block of them moves with z fixed, and last z moves along a path.
        blocks = plan.blocks[t]
        record[t, SCALE_ACCEPTANCE] = 0.0
        for block in range(blocks + 1):
            is_path = block == blocks
            first, last = 0, 0 if blocks else count
            if not is_path:
                first, last = block * count // blocks, (block + 1) * count // blocks
            copy(trial, now, count)
            marginal, moved, is_ready = factors[slot].logs[1], False, False
            for position in range(first, last):
                k = plan.orders[t, position]
                old = trial[k]
                trial[k], hastings = _propose(
                    grids, k, old, uniforms[k, _KIND], uniforms[k, _POSITION]
                )
                new_marginal = factorise(surrogate, prior, trial, factors[1 - slot])
                is_ready = uniforms[k, _INNER] < _chance(new_marginal - marginal + hastings)
                if is_ready:
                    marginal, moved = new_marginal, True
                else:
                    trial[k] = old
            if not (moved or is_path):
                record[t, SCALE_ACCEPTANCE] += 1 / blocks
                continue
            if moved and not is_ready:
                factorise(surrogate, prior, trial, factors[1 - slot])
            new_slot = 1 - slot if moved else slot

            # The normal part of the motion is a rotation; only the remainder needs kicks.
            copy(new_z, z, size)
            copy(momentum, plan.momenta[t], size)
            energy = dot(z, z, size) + dot(momentum, momentum, size)
            steps = kicks if is_path else 0
            angle = plan.angles[t] / max(steps, 1) if is_path else 0.0
            log_stretch = _log_stretch(plan.usual, remainder) + _JITTER * plan.jitters[t]
            steps = int(steps * math.exp(max(0.0, log_stretch - _JITTER)) + 0.5)
            new_remainder, new_likelihood, mode = -math.inf, -math.inf, VALUE
            for step in range(steps + 1):
                _rotate(new_z, momentum, angle / 2 if steps and step % steps == 0 else angle)
                # Kicks use the old or the new hyperparameters by a coin, to be reversible.
                is_new = step == steps or plan.coins[t]
                factor = factors[new_slot if is_new else slot]
                place(surrogate, factor, new_z, new_theta)
                mode = GRADIENT if step < steps else VALUE
                new_likelihood = log_likelihood(rows, to, new_theta, mode, force)
                density = log_prior(prior, trial if is_new else now, new_theta, force)
                if step == steps:
                    new_remainder = new_likelihood + density - factor.logs[0] - factor.logs[1]
                    new_remainder += 0.5 * dot(new_z, new_z, size)
                    break
                solve_lower(factor, force)
                add_multiple(force, 1.0, new_z, size)
                if not dot(force, force, size) < 1e12:
                    break
                add_multiple(momentum, angle, force, size)
            energy -= dot(new_z, new_z, size) + dot(momentum, momentum, size)

            if steps:  # the chance of this stretch from the far end
                back = (log_stretch - _log_stretch(plan.usual, new_remainder)) / _JITTER
                energy += plan.jitters[t] ** 2 - back * back

            chance = _chance(new_remainder - remainder + 0.5 * energy)
            if is_path:
                record[t, PATH_ACCEPTANCE] = chance
                record[t, OUT_OF_BOUNDS] = mode == VALUE and new_likelihood == -math.inf
            else:
                record[t, SCALE_ACCEPTANCE] += chance / blocks
            if (plan.thresholds[t] if is_path else uniforms[block, _OUTER]) < chance:
                slot, likelihood, remainder = new_slot, new_likelihood, new_remainder
                copy(theta, new_theta, size)
                copy(z, new_z, size)
                copy(now, trial, count)
        record[t, REMAINDER], record[t, LIKELIHOOD] = remainder, likelihood
        copy(draws[t], theta, size)
        copy(draws[t, size:], now, count)

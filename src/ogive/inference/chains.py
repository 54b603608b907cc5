"""Chains that run side by side on threads, each on its own random numbers."""

import math
from dataclasses import dataclass

import numpy as np

from ogive.inference import moves
from ogive.inference.factor import Surrogate, new_factor
from ogive.inference.marginal import Marginal
from ogive.inference.target import Target
from ogive.progress import Advance
from ogive.threads import in_parallel

_BATCH_COST = 4e8  # operations between returns to Python, for the progress bar and Ctrl-C


@dataclass
class Tuning:
    kicks: float = 2  # on average, in a quarter turn
    turns: float = 1  # the mean length of a path, in quarter turns
    short: float = 0  # the share of paths that are shrunk
    usual: tuple[float, float] = (math.inf, 1.0)  # as in a `Plan`
    blocks: int = 1  # of hyperparameters
    stride: float = 1  # of their proposals
    quick: float = 0  # the share of iterations that test a draw from the surrogate, in one pass


class Chain:
    def __init__(self, target: Target, seed: np.random.SeedSequence) -> None:
        self._target, self._rng = target, np.random.default_rng(seed)
        self._map, self._prior = target.new_map(), target.new_prior()
        self._vectors, self._hypers = np.zeros((6, target.size)), np.zeros((2, target.start.size))
        self._likelihood = -math.inf

    def scatter(self, surrogate: Surrogate, grids: moves.Grids, peak: np.ndarray) -> None:
        """Start further out than the surrogate's own draws, unless the density collapses there."""
        target, marginal = self._target, Marginal(self._target, surrogate)
        z = self._rng.standard_normal(target.size) * min(1.5, 1 + 5 / math.sqrt(target.size))
        shares = self._rng.uniform(0.05, 0.95, peak.size)
        far = np.array(list(map(np.interp, shares, grids.cumulative, grids.edges, strict=True)))
        least = target.value(surrogate.centre, self._map) - 10 - 2 * target.size
        for shrink in (1, 0.7, 0.5, 0.25, 0.1, 0):
            hypers = peak + shrink * (far - peak)
            theta = marginal.theta_at(hypers, shrink * z) if shrink else surrogate.centre
            self._likelihood = target.value(theta, self._map)
            if self._likelihood > least and marginal(hypers) > -math.inf:
                break
        self._vectors[moves.THETA], self._hypers[moves.NOW] = theta, hypers

    def _plan(self, tuning: Tuning, length: int) -> moves.Plan:
        rng, count = self._rng, self._hypers.shape[1]
        turns = tuning.turns * rng.uniform(0.75, 1.25, length)
        if tuning.turns > 1:
            turns = rng.uniform(0.75, 2 * tuning.turns - 0.75, length)
        # A few paths take fine steps, to get in and out of corners where the usual step fails.
        fineness = np.where(rng.random(length) < (0.04 if tuning.kicks < 4 else 0.1), 4, 1)
        kicks = np.floor(tuning.kicks * turns * fineness + rng.random(length)).astype(np.int64)
        # Others are short as well, for narrow necks and for walls.
        turns *= np.where(rng.random(length) < tuning.short, 100 ** -rng.random(length), 1)
        is_quick = rng.random(length) < tuning.quick
        return moves.Plan(
            orders=rng.permuted(np.tile(np.arange(count), (length, 1)), axis=1),
            blocks=np.where(is_quick, 0, min(tuning.blocks, count)),
            uniforms=rng.random((length, count, moves.UNIFORMS)),
            momenta=rng.standard_normal((length, self._target.size)),
            angles=np.where(is_quick, 1, turns) * math.pi / 2,
            kicks=np.where(is_quick, 0, np.maximum(kicks, 1)),
            usual=tuning.usual,
            jitters=rng.standard_normal(length) * math.isfinite(tuning.usual[0]),
            coins=rng.random(length) < 0.5,
            thresholds=rng.random(length),
        )

    def run(
        self, surrogate: Surrogate, grids: moves.Grids, tuning: Tuning, length: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Theta and the hyperparameters side by side, and the record, at each iteration."""
        draws = np.empty((length, self._target.size + self._hypers.shape[1]))
        record = np.empty((length, len(moves.RECORD)))
        moves.iterate(
            self._target.likelihood.rows,
            self._map,
            self._prior,
            surrogate,
            grids,
            (new_factor(surrogate), new_factor(surrogate)),
            self._vectors,
            self._hypers,
            self._likelihood,
            self._plan(tuning, length),
            draws,
            record,
        )
        self._likelihood = float(record[-1, moves.LIKELIHOOD])
        return draws, record


class Ensemble:
    """The chains, with the surrogate and the tuning that they share."""

    def __init__(
        self, target: Target, surrogate: Surrogate, peak: np.ndarray, seed: int, count: int
    ) -> None:
        self.target, self.tuning = target, Tuning()
        self.use(surrogate, peak)
        self._chains = [Chain(target, each) for each in np.random.SeedSequence(seed).spawn(count)]
        in_parallel(lambda chain: chain.scatter(surrogate, self.grids, peak), self._chains)

    def use(self, surrogate: Surrogate, hypers: np.ndarray) -> None:
        self.surrogate, self.tuning.usual = surrogate, Tuning.usual
        self.grids = Marginal(self.target, surrogate).grids(hypers, self.tuning.stride)

    def pass_cost(self) -> float:
        """About how many operations a pass over all the rows takes."""
        return self.target.likelihood.cost

    def cost(self) -> float:
        """About how many operations one iteration of one chain takes."""
        size, shared, tuning = self.target.size, self.target.shared, self.tuning
        in_path = min(tuning.blocks, self.target.start.size) + tuning.kicks * tuning.turns
        passes = 1 + (1 - tuning.quick) * in_path
        algebra = (self.target.start.size + 2) * shared**2 * (size / 20 + 5)
        return algebra + passes * (2 * size * (shared + 20) + 5000 + self.target.likelihood.cost)

    def draw(self, length: int, advance: Advance, stage: str) -> np.ndarray:
        """Draws to keep, with chains along the first axis."""
        return self.run(length, advance, stage)[0]

    def run(self, length: int, advance: Advance, stage: str) -> tuple[np.ndarray, np.ndarray]:
        """The draws and the records, with chains along the first axis."""
        batches, most = [], max(1, min(int(_BATCH_COST / self.cost()), 1000))
        for done in range(0, length, most):
            advance(stage, done, length)
            batches.append(self._batch(min(most, length - done)))
        advance(stage, length, length)
        draws, records = (np.concatenate(each, axis=1) for each in zip(*batches, strict=True))
        return draws, records

    def _batch(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        settings = self.surrogate, self.grids, self.tuning, length
        draws, records = zip(*in_parallel(lambda c: c.run(*settings), self._chains), strict=True)
        return np.stack(draws), np.stack(records)

"""Chains that run on a sketch, and whose draws are then corrected against every row.

This is the importance Markov chain of Andral, Douc, Marival and Robert (2024). A draw is repeated
in proportion to its ratio of exact to sketched likelihood. No draw waits for the verdict on the
one before, so many are judged in one reading of the rows.
"""

import math

import numpy as np

from ogive.inference.chains import Ensemble
from ogive.inference.mode import Peak
from ogive.inference.moves import LIKELIHOOD
from ogive.inference.target import Target
from ogive.maths.machine.instructions import LANES
from ogive.progress import Advance

_MOST_SPREAD, _MOST_REPEATS = 0.6, 12


class PoorSketchError(Exception):
    """The ratios are too uneven to trust, so the chains must run on every row."""


class CorrectedEnsemble(Ensemble):
    def __init__(self, exact: Target, sketch: Target, peak: Peak, seed: int, count: int) -> None:
        self._exact, self._level = exact, math.nan
        super().__init__(sketch, *peak, seed, count)
        # What rounding has left over in each chain. A uniform start makes the rounding unbiased.
        self._carries = np.random.default_rng(seed).random((count, 1))
        self._waiting = [np.empty((0, sketch.size + sketch.start.size))] * count

    def pass_cost(self) -> float:
        return self._exact.likelihood.cost

    def cost(self) -> float:
        return super().cost() + self.pass_cost()

    def draw(self, length: int, advance: Advance, stage: str) -> np.ndarray:
        count = len(self._waiting)
        while (ready := min(map(len, self._waiting))) < length:
            advance(stage, ready, length)
            draws, records = self.run(max(LANES // count, 1), lambda *progress: None, stage)
            repeats = self._repeats(draws[..., : self.target.size], records[..., LIKELIHOOD])
            new = map(np.repeat, draws, repeats, [0] * count, strict=True)
            self._waiting = list(map(np.vstack, zip(self._waiting, new, strict=True)))
        advance(stage, length, length)
        found = np.stack([each[:length] for each in self._waiting])
        self._waiting = [each[length:] for each in self._waiting]
        return found

    def _repeats(self, thetas: np.ndarray, sketched: np.ndarray) -> np.ndarray:
        errors = (
            self._exact.values(thetas.reshape(sketched.size, -1)).reshape(sketched.shape) - sketched
        )
        if math.isnan(self._level):  # any level is right; this one gives about a copy a draw
            self._level = float(np.logaddexp.reduce(errors.ravel())) - math.log(errors.size)
        ratios = np.exp(errors - self._level)
        if not (np.abs(ratios - 1).mean() < _MOST_SPREAD and ratios.max() < _MOST_REPEATS):
            raise PoorSketchError
        owed = np.cumsum(np.hstack([self._carries, ratios]), axis=1)
        self._carries = owed[:, -1:] % 1
        return np.diff(owed.astype(int), axis=1)

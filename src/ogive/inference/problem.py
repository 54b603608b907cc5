"""A posterior to sample: free parameters theta, coefficients beta(theta), and hyperparameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from ogive.kernels.parts import Part
from ogive.maths import ops as m
from ogive.maths.derivatives import gradient
from ogive.maths.evaluate import Function
from ogive.maths.graph import ZERO, Expr, variable

BENDS = (m.exp, m.softplus, m.expit)


@cache
def bend_function() -> Function:
    """The value and the slope of `BENDS[kind]` at x."""
    x, kind = variable("x"), variable("kind")
    value = ZERO
    for number, bend in enumerate(BENDS):
        value = m.where(kind >= number, bend(x), value)
    return Function([x, kind], [value, *gradient(value, [x])])


@dataclass(frozen=True)
class Bent:
    """The share of beta that keeps to bounds: `mixing @ bend(shift + spreading @ theta)`."""

    mixing: np.ndarray  # (shared coefficients, bends)
    kinds: np.ndarray  # (bends,) positions in BENDS
    shift: np.ndarray  # (bends,)
    spreading: np.ndarray  # (bends, shared parameters)


@dataclass(frozen=True)
class CoefficientMap:
    """beta = offset + linear @ theta + any bent share, followed by the group effects unchanged.

    Theta should be scaled so that its prior sds are near 1, and zero should be a sound start.
    """

    offset: np.ndarray  # (shared coefficients,)
    linear: np.ndarray  # (shared coefficients, shared parameters)
    bent: Bent | None = None

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        """Beta for each theta along the last axis."""
        shared, effects = np.split(theta, [self.linear.shape[1]], axis=-1)
        beta = self.offset + shared @ self.linear.T
        if bent := self.bent:
            values = bend_function()(bent.shift + shared @ bent.spreading.T, bent.kinds)[0]
            beta += values @ bent.mixing.T
        return np.concatenate([beta, effects], axis=-1)

    def jacobian(self, theta: np.ndarray) -> np.ndarray:
        """The slopes of the shared coefficients in the shared parameters, at one theta."""
        if not (bent := self.bent):
            return self.linear
        inputs = bent.shift + bent.spreading @ theta[: self.linear.shape[1]]
        return self.linear + (bent.mixing * bend_function()(inputs, bent.kinds)[1]) @ bent.spreading


@dataclass(frozen=True)
class NormalPrior:
    """theta[i] is normal with sd `sd[i] exp(hyper[scale[i]])` about `hyper[tilt[i]] theta[j]`.

    Here j is `partner[i]`, which is less than i. An index of -1 leaves that factor or that mean
    out. An infinite sd is a flat prior, for a parameter whose prior is a `Part`.
    """

    sd: np.ndarray
    scale: np.ndarray
    partner: np.ndarray
    tilt: np.ndarray


@dataclass(frozen=True)
class Hyperparameter:
    """A log scale, or a tilt. Either should be in units that make 1 a large change."""

    variable: Expr
    log_prior: Expr  # of `variable`, with any Jacobian; -inf outside its bounds
    start: float


@dataclass(frozen=True)
class Problem:
    """Theta and beta both end with `levels` runs of `effects` group effects.

    These cost time linear in `levels`. A row may touch only one level's effects, and every level
    has the same prior, with partners inside the level.
    """

    parts: Sequence[Part]
    coefficients: CoefficientMap
    prior: NormalPrior
    hyperparameters: Sequence[Hyperparameter] = ()
    levels: int = 0
    effects: int = 0
    # The search for the mode frees theta[i] at stage[i]: location, then scale, then the rest.
    stage: np.ndarray = field(default_factory=lambda: np.zeros(1, dtype=int))

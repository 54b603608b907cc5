"""Constructions that give a family extra zeros. The last parameter is their share."""

from typing import ClassVar

import numpy as np

from ogive.families.base import Family
from ogive.families.parameters import COUNTS
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths.graph import ZERO, Expr
from ogive.maths.special import Tails


class ZeroInflated(Family):
    """Zero with some probability, and otherwise a draw from `base`."""

    base: ClassVar[type[Family]]
    support = COUNTS

    @classmethod
    def log_density(cls, y: Expr, *arguments: Expr) -> Expr:
        *inner, share = arguments
        rest = m.log1p(-share) + cls.base.log_density(y, *inner)
        at_zero = m.logaddexp(m.log(share), rest) if cls.support.discrete else m.log(share)
        return m.where(y > 0, rest, at_zero)

    @classmethod
    def log_tails(cls, y: Expr, *arguments: Expr) -> Tails:
        *inner, share = arguments
        lower, upper = cls.base.guarded_log_tails(y, *inner)
        return m.logaddexp(m.log(share), m.log1p(-share) + lower), m.log1p(-share) + upper

    @classmethod
    def moments(cls, *arguments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        *inner, share = arguments
        mean, variance = cls.base.moments(*inner)
        return (1 - share) * mean, (1 - share) * (variance + share * mean**2)

    @classmethod
    def draw(cls, rng: np.random.Generator, *arguments: np.ndarray) -> np.ndarray:
        *inner, share = arguments
        return cls.base.unchecked(*inner).rvs(seed=rng) * (rng.random(share.shape) >= share)

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return cls.base.start(sample)


class Hurdle(Family):
    """Zero with some probability, and otherwise a count from `base`, given that it is not zero."""

    base: ClassVar[type[Family]]
    support = COUNTS

    @classmethod
    def _log_rescaling(cls, *arguments: Expr) -> Expr:
        *inner, share = arguments
        return m.log1p(-share) - m.log1mexp(cls.base.log_density(ZERO, *inner))

    @classmethod
    def log_density(cls, y: Expr, *arguments: Expr) -> Expr:
        positive = cls.base.log_density(y, *arguments[:-1]) + cls._log_rescaling(*arguments)
        return m.where(y > 0, positive, m.log(arguments[-1]))

    @classmethod
    def log_tails(cls, y: Expr, *arguments: Expr) -> Tails:
        *inner, share = arguments
        lower, upper = cls.base.guarded_log_tails(y, *inner)
        rescaling = cls._log_rescaling(*arguments)
        upper = m.where(y > 0, upper + rescaling, m.log1p(-share))
        between = lower + m.log1mexp(cls.base.log_density(ZERO, *inner) - lower) + rescaling
        lower = m.logaddexp(m.log(share), m.where(y > 0, between, -m.INF))
        return m.where(upper < -m.LOG_2, m.log1mexp(upper), lower), upper

    @classmethod
    def moments(cls, *arguments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        *inner, share = arguments
        mean, variance = cls.base.moments(*inner)
        rescaling = (1 - share) / -np.expm1(cls.base.unchecked(*inner).logpdf(0))
        return rescaling * mean, rescaling * (variance + (1 - rescaling) * mean**2)

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return cls.base.start(sample.inside) | {cls.parameters[-1].name: sample.zero_share}

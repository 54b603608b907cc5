import numpy as np

from ogive.families.base import Family
from ogive.families.parameters import COUNTS, POSITIVE, location
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr
from ogive.maths.special import Tails
from ogive.maths.standard import LogGamma


class PO(Family):
    """Poisson, with mean mu."""

    aliases = ("Poisson",)
    parameters = (location(POSITIVE),)
    support = COUNTS

    @staticmethod
    def log_density(y: Expr, mu: Expr) -> Expr:
        return y * m.log(mu) - mu - special.log_factorial(y)

    @staticmethod
    def log_tails(y: Expr, mu: Expr) -> Tails:
        # Y <= y exactly when event y + 1 of a unit-rate process comes after time mu.
        root = m.sqrt(y + 1)
        before, after = LogGamma(1 / root).tails(root * m.log(mu / (y + 1)))
        return after, before

    @staticmethod
    def moments(mu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return mu, mu

    @staticmethod
    def draw(rng: np.random.Generator, mu: np.ndarray) -> np.ndarray:
        return rng.poisson(np.minimum(mu, 1e18))  # the most that a 64-bit count can hold

    @classmethod
    def draw_sum(cls, rng: np.random.Generator, mu: np.ndarray) -> np.ndarray:
        return cls.draw(rng, mu.sum(axis=0))

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return {"mu": sample.mean}

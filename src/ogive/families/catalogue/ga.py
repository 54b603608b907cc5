import numpy as np

from ogive.families.base import Family
from ogive.families.catalogue.gg import GG
from ogive.families.parameters import POSITIVE, POSITIVES, location, scale
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths.graph import ONE, Expr
from ogive.maths.special import Tails


class GA(Family):
    """Gamma, with mean mu and coefficient of variation sigma."""

    aliases = ("gamma",)
    parameters = (location(POSITIVE), scale())
    support = POSITIVES

    @staticmethod
    def log_density(y: Expr, mu: Expr, sigma: Expr) -> Expr:
        return GG.log_density(y, mu, sigma, ONE)

    @staticmethod
    def log_tails(y: Expr, mu: Expr, sigma: Expr) -> Tails:
        return GG.log_tails(y, mu, sigma, ONE)

    @staticmethod
    def quantile(lower: Expr, upper: Expr, mu: Expr, sigma: Expr) -> Expr:
        return GG.quantile(lower, upper, mu, sigma, ONE)

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return mu, (sigma * mu) ** 2

    @staticmethod
    def draw(rng: np.random.Generator, mu: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        return np.maximum(rng.gamma(sigma**-2, mu * sigma**2), m.TINY)

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return {"mu": sample.mean, "sigma": sample.spread / (1 + sample.spread**2) ** 0.25}

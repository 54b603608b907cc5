import numpy as np

from ogive.families.base import Family
from ogive.families.catalogue.po import PO
from ogive.families.parameters import COUNTS, POSITIVE, dispersion, location
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


class NBI(Family):
    """Negative binomial, with mean mu and variance mu + sigma mu^2."""

    aliases = ("negative binomial", "negbin")
    parameters = (location(POSITIVE), dispersion(typical=0.3))
    support = COUNTS
    start = PO.start

    @staticmethod
    def log_density(y: Expr, mu: Expr, sigma: Expr) -> Expr:
        rising = m.where(y > 1, special.log_rising(sigma, y), 0)
        kernel = y * m.log(mu) - (y + 1 / sigma) * m.log1p(sigma * mu)
        return kernel + rising - special.log_factorial(y)

    @classmethod
    def log_tails(cls, y: Expr, mu: Expr, sigma: Expr) -> Tails:
        p = 1 / (1 + sigma * mu)
        log_kernel = cls.log_density(y + 1, mu, sigma) + m.log(y + 1)
        tail = special.beta_tail(1 / sigma, y + 1, p, sigma * mu * p, log_kernel)
        return special.tails_from(*tail)

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return mu, mu + sigma * mu**2

    @staticmethod
    def draw(rng: np.random.Generator, mu: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        return PO.draw(rng, np.asarray(rng.gamma(1 / sigma, mu * sigma)))

    @staticmethod
    def draw_sum(rng: np.random.Generator, mu: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        return PO.draw_sum(rng, rng.gamma(1 / sigma, mu * sigma))

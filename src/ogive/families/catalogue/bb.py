import numpy as np

from ogive.families.base import Family
from ogive.families.catalogue.bi import BI
from ogive.families.parameters import COUNTS, PROBABILITY, dispersion, location
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr, apply
from ogive.maths.special import Tails


class BB(Family):
    """Beta-binomial: the chance of success is drawn from Beta(mu / sigma, (1 - mu) / sigma)."""

    aliases = ("beta-binomial",)
    parameters = (location(PROBABILITY), dispersion(typical=0.1))
    support = COUNTS
    has_trials = True
    start = BI.start

    @staticmethod
    def log_density(y: Expr, mu: Expr, sigma: Expr, trials: Expr) -> Expr:
        rising = special.log_rising(sigma / mu, y) + special.log_rising(
            sigma / (1 - mu), trials - y
        )
        return BI.log_density(y, mu, trials) + rising - special.log_rising(sigma, trials)

    @classmethod
    def log_tails(cls, y: Expr, mu: Expr, sigma: Expr, trials: Expr) -> Tails:
        # Sum away from the mean. An upper tail of successes is a lower tail of failures.
        upper = y + 0.5 > trials * mu
        a, b = m.swap_if(upper, mu / sigma, (1 - mu) / sigma)
        count = m.where(upper, trials - y - 1, y)
        total = apply("beta_binomial_series", a, b, count, trials)
        return special.tails_from(
            cls.log_density(y + upper, mu, sigma, trials) + m.log(total), upper
        )

    @staticmethod
    def moments(
        mu: np.ndarray, sigma: np.ndarray, trials: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = BI.moments(mu, trials)
        return mean, variance * (1 + (trials - 1) * sigma / (1 + sigma))

    @staticmethod
    def draw(
        rng: np.random.Generator, mu: np.ndarray, sigma: np.ndarray, trials: np.ndarray
    ) -> np.ndarray:
        return BI.draw(rng, rng.beta(mu / sigma, (1 - mu) / sigma), trials)

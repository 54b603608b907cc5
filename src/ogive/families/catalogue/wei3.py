import math

import numpy as np

from ogive.families.base import Family
from ogive.families.parameters import POSITIVE, POSITIVES, location, scale
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


def _log_scale(mu: Expr, sigma: Expr) -> Expr:
    return m.log(mu) - special.lgamma(1 + 1 / sigma)


class WEI3(Family):
    """Weibull, with mean mu and shape sigma."""

    aliases = ("Weibull",)
    parameters = (location(POSITIVE), scale())
    support = POSITIVES

    @staticmethod
    def log_density(y: Expr, mu: Expr, sigma: Expr) -> Expr:
        log_hazard = sigma * (m.log(y) - _log_scale(mu, sigma))
        return m.log(sigma) + log_hazard - m.exp(log_hazard) - m.log(y)

    @staticmethod
    def log_tails(y: Expr, mu: Expr, sigma: Expr) -> Tails:
        log_hazard = sigma * (m.log(y) - _log_scale(mu, sigma))
        upper = -m.exp(log_hazard)
        return m.where(log_hazard < -40, log_hazard, m.log1mexp(upper)), upper

    @staticmethod
    def quantile(lower: Expr, upper: Expr, mu: Expr, sigma: Expr) -> Expr:
        return m.exp(_log_scale(mu, sigma) + m.where(lower < -40, lower, m.log(-upper)) / sigma)

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import gammaln

        return mu, mu**2 * np.expm1(gammaln(1 + 2 / sigma) - 2 * gammaln(1 + 1 / sigma))

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return {"mu": sample.mean, "sigma": math.pi / math.sqrt(6) / sample.spread}

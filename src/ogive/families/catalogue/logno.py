import numpy as np

from ogive.families.base import Family
from ogive.families.catalogue.no import NO
from ogive.families.parameters import POSITIVES, REAL, location, scale
from ogive.maths import ops as m
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


class LOGNO(Family):
    """Log-normal: log Y has mean mu and sd sigma."""

    aliases = ("log-normal",)
    parameters = (location(REAL), scale())
    support = POSITIVES
    start = NO.start

    @staticmethod
    def log_density(y: Expr, mu: Expr, sigma: Expr) -> Expr:
        return NO.log_density(m.log(y), mu, sigma) - m.log(y)

    @staticmethod
    def log_tails(y: Expr, mu: Expr, sigma: Expr) -> Tails:
        return NO.log_tails(m.log(y), mu, sigma)

    @staticmethod
    def quantile(lower: Expr, upper: Expr, mu: Expr, sigma: Expr) -> Expr:
        return m.exp(NO.quantile(lower, upper, mu, sigma))

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.exp(mu + sigma**2 / 2)
        return mean, mean**2 * np.expm1(sigma**2)

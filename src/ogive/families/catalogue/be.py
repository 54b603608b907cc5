import math
from typing import Any

import numpy as np

from ogive.families.base import Family
from ogive.families.parameters import PROBABILITY, PROPORTIONS, location, scale
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


def _shapes(mu: Any, sigma: Any) -> tuple[Any, Any]:
    total = (1 - sigma) * (1 + sigma) / (sigma * sigma)
    return mu * total, (1 - mu) * total


def _log_kernel(y: Expr, mu: Expr, sigma: Expr) -> Expr:
    """log(y^a (1 - y)^b / B(a, b)), by Stirling's formula so that large shapes do not cancel."""
    a, b = _shapes(mu, sigma)
    errors = [special.stirling_error(1 / shape) for shape in (a + b, a, b)]
    constant = 0.5 * m.log(a * (1 - mu)) - m.LOG_ROOT_2PI + errors[0] - errors[1] - errors[2]
    return a * (m.log(y) - m.log(mu)) + b * (m.log1p(-y) - m.log1p(-mu)) + constant


class BE(Family):
    """Beta, with mean mu and variance sigma^2 mu (1 - mu)."""

    aliases = ("beta",)
    parameters = (location(PROBABILITY), scale(PROBABILITY))
    support = PROPORTIONS

    @staticmethod
    def log_density(y: Expr, mu: Expr, sigma: Expr) -> Expr:
        return _log_kernel(y, mu, sigma) - m.log(y) - m.log1p(-y)

    @staticmethod
    def log_tails(y: Expr, mu: Expr, sigma: Expr) -> Tails:
        a, b = _shapes(mu, sigma)
        return special.tails_from(*special.beta_tail(a, b, y, 1 - y, _log_kernel(y, mu, sigma)))

    def at_log_tails(self, log_lower: np.ndarray, log_upper: np.ndarray) -> Any:
        from scipy.special import betainccinv, betaincinv

        a, b = _shapes(*self.arguments)
        is_lower = log_lower < log_upper
        tail = np.exp(np.minimum(log_lower, log_upper))
        result = np.full(np.broadcast(a, tail).shape, np.nan)
        betaincinv(a, b, tail, out=result, where=is_lower)
        return betainccinv(a, b, tail, out=result, where=~is_lower)[()]

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return mu, sigma**2 * mu * (1 - mu)

    @staticmethod
    def draw(rng: np.random.Generator, mu: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        return np.clip(rng.beta(*_shapes(mu, sigma)), m.TINY, np.nextafter(1, 0))

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        variance = np.average((sample.y - sample.mean) ** 2, weights=sample.weights)
        sigma = math.sqrt(variance / (sample.mean * (1 - sample.mean)))
        return {"mu": sample.mean, "sigma": min(max(sigma, 1e-6), 0.95)}

import math
from functools import cache

import numpy as np

from ogive.families.base import Family
from ogive.families.parameters import POSITIVE, POSITIVES, location, scale, skewing_power
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.evaluate import Function
from ogive.maths.graph import Expr, variable
from ogive.maths.special import Tails
from ogive.maths.standard import LogGamma


class GG(Family):
    """Generalised gamma: theta (Y / mu)^nu is Gamma(theta), where theta = 1 / (sigma nu)^2."""

    aliases = ("generalised gamma", "generalized gamma")
    parameters = (location(POSITIVE), scale(), skewing_power())
    support = POSITIVES

    @staticmethod
    def log_density(y: Expr, mu: Expr, sigma: Expr, nu: Expr) -> Expr:
        w = (m.log(y) - m.log(mu)) * (1 / sigma)
        return LogGamma(sigma * nu).log_density(w) - m.log(sigma) - m.log(y)

    @staticmethod
    def log_tails(y: Expr, mu: Expr, sigma: Expr, nu: Expr) -> Tails:
        return LogGamma(sigma * nu).tails((m.log(y) - m.log(mu)) * (1 / sigma))

    @staticmethod
    def quantile(lower: Expr, upper: Expr, mu: Expr, sigma: Expr, nu: Expr) -> Expr:
        return mu * m.exp(sigma * LogGamma(sigma * nu).quantile(lower, upper))

    @staticmethod
    def moments(mu: np.ndarray, sigma: np.ndarray, nu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = _log_moments()(sigma, nu)
        mean = np.where(sigma**2 * nu > -1, mu * np.exp(first), np.inf)
        return mean, np.where(sigma**2 * nu > -0.5, mean**2 * np.expm1(second - 2 * first), np.inf)

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return {"mu": math.exp(sample.centre), "sigma": sample.spread}


@cache
def _log_moments() -> Function:
    """log E(Y / mu)^r for r = 1 and 2, from Stirling's formula, which holds through nu = 0."""
    sigma, nu = variable("sigma"), variable("nu")
    square = (sigma * nu) * (sigma * nu)
    outputs = []
    for order in (1, 2):
        growth = order * sigma * sigma * nu
        t = m.log1p(growth)
        leading = order * sigma * m.log1p_rel(growth)
        errors = special.stirling_error(square / (1 + growth)) - special.stirling_error(square)
        outputs.append(0.5 * (leading * leading * (1 + growth) * m.exprel2(-t) - t) + errors)
    return Function([sigma, nu], outputs)

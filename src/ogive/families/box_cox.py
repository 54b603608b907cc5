"""The Box-Cox construction: Z = ((Y / mu)^nu - 1) / (sigma nu) follows a symmetric distribution.

Since Y > 0, Z is cut off at a distance of 1 / (sigma |nu|) on one side, and the density is
divided by the mass that remains. Below, the "inner" tail is the one that ends at the cut.
"""

import math
from functools import cache
from typing import Any, ClassVar

import numpy as np

from ogive.families.base import Family
from ogive.families.parameters import POSITIVES
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths.evaluate import Function
from ogive.maths.graph import Expr, variable
from ogive.maths.special import Tails
from ogive.maths.standard import Symmetric

# When the inner tail is this small a part of what is cut off, subtraction loses it to rounding.
_SLIVER = 2e-3


def _cut(base: Symmetric, sigma: Expr, nu: Expr) -> tuple[Expr, Expr, Expr]:
    """The distance to the cut, and the logs of the mass lost beyond it and of the mass kept."""
    distance = 1 / m.maximum(sigma * abs(nu), 1e-150)
    log_lost = base.log_tail(distance)
    return distance, log_lost, m.log1p(-m.exp(log_lost))


def _log_mean_density(base: Symmetric, distance: Expr, gap: Expr) -> Expr:
    """The mean density over a narrow gap inside the cut, by two-point Gauss-Legendre."""
    nodes = (0.5 - math.sqrt(1 / 12), 0.5 + math.sqrt(1 / 12))
    return m.logaddexp(*(base.log_density(distance - gap * node) for node in nodes)) - m.LOG_2


class BoxCox(Family):
    support = POSITIVES
    standard: ClassVar[Any]  # (*shapes) -> Symmetric
    has_moment: ClassVar[Any]  # (order, sigma, nu, *shapes) -> whether it is finite, for nu >= 0
    restraint_text: ClassVar = {"sigma * nu": "weighted by (1 + (sigma * nu)^8)^-8"}

    @staticmethod
    def restraint(mu: Expr, sigma: Expr, nu: Expr, *shapes: Expr) -> Expr:
        """Keeps the cut away from the middle of Z.

        Beyond that, a ridge of ever larger sigma fits a small sample about as well as the truth
        does, with a mu that is no longer the median.
        """
        square = (sigma * nu) * (sigma * nu)
        return -8 * m.log1p((square * square) * (square * square))

    @classmethod
    def _log_ratio_density(cls, t: Expr, sigma: Expr, nu: Expr, *shapes: Expr) -> Expr:
        """The log density of t = log(Y / mu)."""
        base = cls.standard(*shapes)
        z = t * m.exprel(nu * t) * (1 / sigma)
        return base.log_density(z) + nu * t - m.log(sigma) - _cut(base, sigma, nu)[2]

    @classmethod
    def log_density(cls, y: Expr, mu: Expr, sigma: Expr, nu: Expr, *shapes: Expr) -> Expr:
        return cls._log_ratio_density(m.log(y) - m.log(mu), sigma, nu, *shapes) - m.log(y)

    @classmethod
    def log_tails(cls, y: Expr, mu: Expr, sigma: Expr, nu: Expr, *shapes: Expr) -> Tails:
        base, t = cls.standard(*shapes), m.log(y) - m.log(mu)
        distance, log_lost, log_kept = _cut(base, sigma, nu)
        z = t * m.exprel(nu * t) * (1 / sigma)
        towards, away = base.tails(m.where(nu < 0, -z, z))
        log_gap = nu * t + m.log(distance)
        sliver = log_gap + _log_mean_density(base, distance, m.exp(log_gap))
        inner = m.where(
            (towards - log_lost > _SLIVER) + (nu * t > -1e-6) * (distance > 1),
            towards + m.where(log_lost > -m.INF, m.log1mexp(log_lost - towards), 0),
            sliver,
        )
        return m.swap_if(nu < 0, inner - log_kept, away - log_kept)

    @classmethod
    def quantile(
        cls, lower: Expr, upper: Expr, mu: Expr, sigma: Expr, nu: Expr, *shapes: Expr
    ) -> Expr:
        base = cls.standard(*shapes)
        distance, log_lost, log_kept = _cut(base, sigma, nu)
        inner, outer = m.swap_if(nu < 0, lower + log_kept, upper + log_kept)
        z = m.where(nu < 0, -1, 1) * base.quantile(m.logaddexp(log_lost, inner), outer)
        log_gap = inner - base.log_density(distance)
        for _ in range(3):
            log_gap = inner - _log_mean_density(base, distance, m.exp(log_gap))
        t = m.where(
            inner - log_lost < math.log(_SLIVER),
            (log_gap - m.log(distance)) / nu,
            sigma * z * m.log1p_rel(sigma * nu * z),
        )
        return mu * m.exp(t)

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return {"mu": math.exp(sample.centre), "sigma": sample.spread}

    @classmethod
    def finite_moments(cls, mu: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
        # With nu < 0 the density at the cut gives Y a tail like y^nu, however thin the base is.
        nu = others[1]
        return [np.where(nu < 0, nu < -r, cls.has_moment(r, *others)) for r in (1, 2)]

    @classmethod
    def moments(cls, mu: np.ndarray, *others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        finite = cls.finite_moments(mu, *others)
        first, second = _excess_moments(cls, others, finite)
        variance = np.where(finite[1], mu**2 * (second - first**2), np.inf)
        return np.where(finite[0], mu * (1 + first), np.inf), variance


@cache
def _integrands(family: type[BoxCox]) -> Function:
    """(e^t - 1)^r times the density of t = log(Y / mu), at t and -t, for r = 1 and 2."""
    reach = variable("reach")
    others = [variable(name) for name in family.argument_names()[1:]]
    t = others[0] * reach
    log_shortfall = m.log(-m.expm1(-t))
    right, left = (family._log_ratio_density(side, *others) + m.log(t) for side in (t, -t))
    terms = [
        [
            m.where(density > -m.INF, m.exp(density + r * log_size), 0)
            for density, log_size in ((right, t + log_shortfall), (left, log_shortfall))
        ]
        for r in (1, 2)
    ]
    return Function([reach, *others], [terms[0][0] - terms[0][1], terms[1][0] + terms[1][1]])


def _excess_moments(
    family: type, others: tuple[np.ndarray, ...], wanted: list[np.ndarray]
) -> np.ndarray:
    """E(Y / mu - 1)^r for r = 1 and 2, by trapezia in s, where |t| = sigma e^(s - e^-s)."""
    needed = np.array(wanted).reshape(2, -1)
    flat = [array.ravel() for array in others]
    totals = np.zeros(needed.shape)
    active = np.flatnonzero(needed[0])
    for level in range(9):
        step = 0.25 / 2**level
        s = np.arange(-2.75, 16, step) if level == 0 else np.arange(step - 2.75, 16, 2 * step)
        weights = step * (1 + np.exp(-s))
        before = totals[:, active]
        for part in np.array_split(active, 1 + active.size * s.size // 500_000):
            values = _integrands(family)(np.exp(s - np.exp(-s)), *(a[part, None] for a in flat))
            totals[:, part] = totals[:, part] / 2 + [each @ weights for each in values]
        # The error is about the square of the last change.
        size = np.abs(totals[:, active]) + flat[0][active] ** 2
        moving = needed[:, active] & (np.abs(totals[:, active] - before) > 1e-7 * size)
        active = active[moving.any(axis=0) | (level == 0)]
    return totals.reshape(2, *others[0].shape)

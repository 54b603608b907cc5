"""Priors as the sampler takes them: on log scales, and on coefficients that may be bounded."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.errors import ModelError
from ogive.families.links import LINKS, Link
from ogive.families.parameters import REAL, Domain
from ogive.inference.problem import Hyperparameter
from ogive.maths import ops as m
from ogive.maths.derivatives import gradient
from ogive.maths.graph import Expr, variable
from ogive.priors import Prior


@dataclass(frozen=True)
class Truncated:
    """A prior, kept to the values that its quantity can take."""

    prior: Prior
    lower: float
    upper: float

    @classmethod
    def of(cls, name: str, prior: Prior, lower: float, upper: float) -> Truncated:
        kept = cls(prior, max(lower, prior.bounds[0]), min(upper, prior.bounds[1]))
        if not (kept.lower < kept.upper and np.ptp(kept._tails()) > 1e-9):
            raise ModelError(
                f"{name} lies between {lower:g} and {upper:g}, where {prior} has no weight. "
                "Choose a prior on that range."
            )
        return kept

    def _tails(self) -> np.ndarray:
        return self.prior.prob_below(np.array([self.lower, self.upper]))

    def ppf(self, p: np.ndarray | float) -> np.ndarray:
        below, above = self._tails()
        values = self.prior.ppf(below + (above - below) * np.asarray(p))
        return np.clip(values, np.nextafter(self.lower, 1e308), np.nextafter(self.upper, -1e308))


@dataclass(frozen=True)
class Hyper:
    """A scale, which the sampler sees as log(scale / reference), or with no reference a tilt."""

    kept: Truncated
    reference: float | None
    start: float = 0.0

    def sampled(self, name: str) -> Hyperparameter:
        x, prior = variable(name), self.kept.prior
        if self.reference is None:
            return Hyperparameter(x, prior.log_density(x), self.start)
        density = prior.log_density(self.reference * m.exp(x)) + x + math.log(self.reference)
        if self.kept.lower > 0:
            density = m.where(x > math.log(self.kept.lower / self.reference), density, -m.INF)
        if self.kept.upper < m.INF:
            density = m.where(x < math.log(self.kept.upper / self.reference), density, -m.INF)
        return Hyperparameter(x, density, self.start)

    def quantile(self, p: np.ndarray) -> np.ndarray:
        values = self.kept.ppf(p)
        return values if self.reference is None else np.log(values / self.reference)


@dataclass(frozen=True)
class Stated:
    """A user's prior on `link.inverse` of one coefficient.

    The coefficient is `base + width * bend(u)`, so that u is free of bounds.
    """

    kept: Truncated
    link: Link
    base: float
    width: float
    bend: Callable[[Expr], Expr] | None

    @classmethod
    def of(
        cls, name: str, prior: Prior, link: Link = LINKS["identity"], domain: Domain = REAL
    ) -> Stated:
        reach = max(domain.lower, link.reach[0]), min(domain.upper, link.reach[1])
        kept = Truncated.of(name, prior, *reach)
        ends = [
            infinity if end == limit and math.isfinite(limit) else float(link.apply(end))
            for end, limit, infinity in zip(
                (kept.lower, kept.upper), link.reach, (-m.INF, m.INF), strict=True
            )
        ]
        low, high = sorted(ends)
        if math.isfinite(low) and math.isfinite(high):
            return cls(kept, link, low, high - low, m.expit)
        if math.isfinite(low) or math.isfinite(high):
            return cls(kept, link, *((low, 1.0) if math.isfinite(low) else (high, -1.0)), m.exp)
        return cls(kept, link, 0.0, 1.0, None)

    def log_density(self, u: Expr) -> Expr:
        coefficient = self.base + self.width * (self.bend(u) if self.bend else u)
        value = self.link.inverse(coefficient)
        return self.kept.prior.log_density(value) + m.log(abs(gradient(value, [u])[0]))

    def free(self, coefficient: np.ndarray | float) -> np.ndarray:
        """The u of a coefficient; not finite outside the bounds."""
        bent = (np.asarray(coefficient) - self.base) / self.width
        return (
            bent
            if self.bend is None
            else LINKS["log" if self.bend is m.exp else "logit"].apply(bent)
        )

    def quantile(self, p: np.ndarray | float) -> np.ndarray:
        return self.free(self.link.apply(self.kept.ppf(p)))

    def start(self, wanted: float, step: float) -> float:
        """The u of the wanted coefficient, or else of a point a little inside the bounds."""
        if np.isfinite(self.free(wanted)):
            return float(self.free(wanted))
        median = float(self.link.apply(self.kept.ppf(0.5)))
        nearest = self.base
        if self.bend is m.expit and wanted > median:
            nearest += self.width
        return float(self.free(np.clip(median, nearest - step, nearest + step)))

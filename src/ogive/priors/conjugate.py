"""The two priors that update exactly: Beta on a probability, and Gamma on a rate."""

from __future__ import annotations  # so that inspect.signature needs no Matplotlib

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.errors import DataError, ModelError, name_rows
from ogive.families.base import Family
from ogive.families.catalogue.bb import BB
from ogive.families.catalogue.be import BE
from ogive.families.catalogue.bi import BI
from ogive.families.catalogue.ga import GA
from ogive.families.catalogue.nbi import NBI
from ogive.families.catalogue.no import NO
from ogive.families.catalogue.po import PO
from ogive.priors.base import Prior, tail_probabilities

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _batch(**named: ArrayLike) -> list[np.ndarray]:
    """Counts and their sizes as arrays of one length."""
    try:
        arrays = np.broadcast_arrays(*(np.atleast_1d(v).astype(float) for v in named.values()))
    except TypeError, ValueError:
        raise DataError(
            f"{' and '.join(named)} must be numbers, or arrays of one length."
        ) from None
    for name, array in zip(named, arrays, strict=True):
        whole = name != "exposure"
        good = np.isfinite(array) & (array >= 0) & ((array == np.floor(array)) | (not whole))
        _refuse(~good, f"{name} must be {'whole ' * whole}numbers of 0 or more, unlike")
    return [array.ravel() for array in arrays]


def _refuse(wrong: np.ndarray, message: str) -> None:
    if wrong.any():
        raise DataError(f"{message} {name_rows(np.flatnonzero(wrong))}.")


@dataclass(frozen=True, repr=False)
class Conjugate(Prior):
    # The prior that `update` turned into this one.
    previous: Conjugate | None = field(default=None, compare=False, kw_only=True)

    def hdi(self, prob: float = 0.9) -> tuple[float, float]:
        """The shortest interval that holds `prob`."""
        from scipy.optimize import brentq

        spare = 2 * tail_probabilities(prob)[0]

        def ends(below: float) -> np.ndarray:
            return self.ppf([below, min(below + prob, 1.0)])

        def imbalance(below: float) -> float:
            return float(np.subtract(*self.pdf(ends(below))))

        options, edge = [0.0, spare], 1e-12 * spare
        if imbalance(edge) < 0 < imbalance(spare - edge):
            options.append(brentq(imbalance, edge, spare - edge, xtol=1e-15))
        lower, upper = min(map(ends, options), key=np.ptp)
        return float(lower), float(upper)

    @classmethod
    def _of_mean(cls, mean: float, size: float) -> Self:
        """The member with this mean, which narrows as `size` grows."""
        raise NotImplementedError

    @classmethod
    def from_interval(cls, lower: float, upper: float, prob: float = 0.9) -> Self:
        """The prior whose equal-tailed interval this is."""
        from scipy.optimize import least_squares

        tails = tail_probabilities(prob)
        domain = cls._of_mean(0.5, 1).distribution.support.domain
        if not domain.lower < lower < upper < domain.upper:
            raise ModelError(f"The interval's ends must be {domain.text}, the lower one first.")
        wanted, link = NO(0, 1).ppf(tails), domain.link

        def member(point: np.ndarray) -> Any:
            return cls._of_mean(float(link.invert(point[0])), math.exp(point[1]))

        ends = link.apply([lower, upper])
        start = np.array([ends.mean(), 2 * math.log(np.ptp(wanted) / np.ptp(ends))])
        best = least_squares(
            lambda shift: member(start + shift).distribution.z([lower, upper]) - wanted,
            np.zeros(2),
            jac="3-point",
            bounds=([-25 - start[0], -25], [25 - start[0], 25]) if domain.upper == 1 else (-99, 99),
            xtol=1e-14,
            ftol=1e-14,
            gtol=1e-14,
        )
        if np.abs(best.fun).max() > 1e-6:
            raise ModelError(f"No {cls.__name__} has the interval {lower:g} to {upper:g}.")
        return member(start + best.x)

    def plot(self, path: Any = None) -> Figure:
        """The density, beside the prior and the likelihood if this came from `update`."""
        from ogive.drawing import draw_densities

        shown = {"Prior": self} if self.previous is None else {"Prior": self.previous}
        if self.previous is not None:
            if likelihood := self._likelihood(self.previous):
                shown["Likelihood (scaled)"] = likelihood
            shown["Posterior"] = self
        x = np.unique([each.ppf(np.linspace(0.001, 0.999, 400)) for each in shown.values()])
        x = np.union1d(x, np.linspace(x[0], x[-1], 400))
        label = "Probability" if self.bounds[1] == 1 else "Rate"
        return draw_densities(x, {name: each.pdf(x) for name, each in shown.items()}, label, path)

    def _likelihood(self, previous: Any) -> Conjugate | None:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Beta(Conjugate):
    alpha: float
    beta: float

    @property
    def distribution(self) -> Family:
        return BE(self.alpha / (self.alpha + self.beta), (self.alpha + self.beta + 1) ** -0.5)

    @classmethod
    def _of_mean(cls, mean: float, size: float) -> Self:
        return cls(size / (1 - mean), size / mean)

    @classmethod
    def from_mean_sd(cls, mean: float, sd: float) -> Self:
        if not (sd > 0 and sd**2 < mean * (1 - mean)):
            raise ModelError("A Beta needs a mean between 0 and 1, and 0 < sd^2 < mean (1 - mean).")
        total = mean * (1 - mean) / sd**2 - 1
        return cls(mean * total, (1 - mean) * total)

    def update(self, *, successes: ArrayLike, trials: ArrayLike) -> Beta:
        """The posterior, which is the prior for the next batch."""
        y, n = _batch(successes=successes, trials=trials)
        _refuse(y > n, "successes exceed trials in")
        return Beta(self.alpha + y.sum(), self.beta + (n - y).sum(), previous=self)

    def predictive(self, *, trials: ArrayLike) -> BB:
        """The distribution of the successes in further trials."""
        return BB(self.mean(), 1 / (self.alpha + self.beta), trials)

    def log_marginal_likelihood(self, *, successes: ArrayLike, trials: ArrayLike) -> float:
        after = self.update(successes=successes, trials=trials)
        y, n = _batch(successes=successes, trials=trials)
        return _bayes_identity(self, after, BI(after.mean(), n).logpdf(y))

    def _likelihood(self, previous: Beta) -> Beta:
        return Beta(self.alpha - previous.alpha + 1, self.beta - previous.beta + 1)


@dataclass(frozen=True, repr=False, kw_only=True)
class Gamma(Conjugate):
    """By keyword only, because a rate and a scale are so often swapped."""

    shape: float
    rate: float

    @property
    def distribution(self) -> Family:
        return GA(self.shape / self.rate, self.shape**-0.5)

    @classmethod
    def _of_mean(cls, mean: float, size: float) -> Self:
        return cls(shape=size, rate=size / mean)

    @classmethod
    def from_mean_sd(cls, mean: float, sd: float) -> Self:
        if not (mean > 0 and sd > 0):
            raise ModelError("A Gamma needs a positive mean and sd.")
        return cls._of_mean(mean, (mean / sd) ** 2)

    def update(self, *, events: ArrayLike, exposure: ArrayLike = 1) -> Gamma:
        """The posterior. One exposure beside an array of events is the exposure of each."""
        y, time = _batch(events=events, exposure=exposure)
        _refuse((y > 0) & (time == 0), "There are events with no exposure in")
        return Gamma(shape=self.shape + y.sum(), rate=self.rate + time.sum(), previous=self)

    def predictive(self, *, exposure: ArrayLike = 1) -> NBI:
        """The distribution of the events in further exposure."""
        return NBI(self.mean() * np.asarray(exposure), 1 / self.shape)

    def log_marginal_likelihood(self, *, events: ArrayLike, exposure: ArrayLike = 1) -> float:
        after = self.update(events=events, exposure=exposure)
        y, time = _batch(events=events, exposure=exposure)
        return _bayes_identity(self, after, PO(after.mean() * time[time > 0]).logpdf(y[time > 0]))

    def _likelihood(self, previous: Gamma) -> Gamma | None:
        if self.rate == previous.rate:
            return None
        return Gamma(shape=self.shape - previous.shape + 1, rate=self.rate - previous.rate)


def _bayes_identity(before: Prior, after: Prior, log_likelihoods: np.ndarray) -> float:
    """Likelihood times prior over posterior is the evidence at any point; here, the mean."""
    densities = [each.distribution.logpdf(after.mean()) for each in (before, after)]
    return float(log_likelihoods.sum() + densities[0] - densities[1])

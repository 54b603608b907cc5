"""Summaries of a response, from which starting values and default priors take their units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.families.parameters import Parameter, Support


@dataclass(frozen=True)
class Sample:
    """Weighted values. Counts come as rates, weighted by their exposure or trials."""

    y: np.ndarray
    weights: np.ndarray
    support: Support

    @cached_property
    def mean(self) -> float:
        total = float(self.weights.sum())
        if not self.support.discrete:
            return float(self.weights @ self.y) / total
        # Half an event keeps the rate of all-zero or all-success data off its bounds.
        return (float(self.weights @ self.y) + 0.5) / (total + total / self.y.size)

    @cached_property
    def zero_share(self) -> float:
        average = self.weights.mean()
        return float((self.weights @ (self.y == 0) + average / 2) / (self.weights.sum() + average))

    @cached_property
    def inside(self) -> Sample:
        """The sample without its zeros, if those are a mass of their own."""
        keep = self.y > 0
        if not self.support.has_zero or not keep.any():
            return self
        return replace(self, y=self.y[keep], weights=self.weights[keep])

    @cached_property
    def _straightened(self) -> tuple[float, float]:
        values, weights = self.support.domain.link.apply(self.inside.y), self.inside.weights
        centre = np.average(values, weights=weights)
        return float(centre), float(np.sqrt(np.average((values - centre) ** 2, weights=weights)))

    @property
    def centre(self) -> float:
        """The mean of y, or of its log or logit where its support calls for one."""
        return self._straightened[0]

    @property
    def spread(self) -> float:
        """The sd on the same scale."""
        return self._straightened[1] or 1.0

    def unit(self, parameter: Parameter) -> float:
        """What a parameter's `spread` and `effect` are multiples of."""
        if self.support.discrete:
            return 1.0
        if parameter.role == "location":
            return self.spread
        # A power skews in proportion to the coefficient of variation, so tight data need more.
        if parameter.role == "skewness" and self.support.domain.lower == 0:
            return max(1.0, 0.2 / self.spread)
        return 1.0

"""What every prior offers. Most are one of the families under its usual parameters."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ogive.errors import ModelError
from ogive.families.base import Family, Seed
from ogive.maths.graph import Expr, as_expr


def tail_probabilities(prob: float) -> tuple[float, float]:
    """The ends of the equal-tailed interval that holds `prob`."""
    if not (isinstance(prob, Real) and 0 < prob < 1):
        raise ModelError(f"prob must lie between 0 and 1, such as 0.9, not {prob!r}.")
    return (1 - prob) / 2, (1 + prob) / 2


@dataclass(frozen=True, repr=False)
class Prior:
    signed: ClassVar[tuple[str, ...]] = ()  # the fields that need not be positive

    def __post_init__(self) -> None:
        for name, value in self.settings().items():
            least = -math.inf if name in self.signed else 0
            if not (isinstance(value, Real) and least < float(value) < math.inf):
                kind = "finite" if name in self.signed else "positive"
                raise ModelError(
                    f"{type(self).__name__}'s {name} must be a {kind} number, not {value!r}."
                )
            object.__setattr__(self, name, float(value))

    def settings(self) -> dict[str, float]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.compare}

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value:.6g}" for name, value in self.settings().items())
        return f"{type(self).__name__}({shown})"

    @property
    def distribution(self) -> Family:
        raise NotImplementedError

    @property
    def bounds(self) -> tuple[float, float]:
        domain = self.distribution.support.domain
        return domain.lower, domain.upper

    def log_density(self, x: Expr) -> Expr:
        """As an expression, for x within the bounds."""
        distribution = self.distribution
        return distribution.log_density(x, *(as_expr(float(a)) for a in distribution.arguments))

    def pdf(self, x: ArrayLike) -> Any:
        return self.distribution.pdf(x)

    def ppf(self, p: ArrayLike) -> Any:
        return self.distribution.ppf(p)

    def prob_below(self, value: ArrayLike) -> Any:
        return self.distribution.cdf(value)

    def prob_above(self, value: ArrayLike) -> Any:
        return self.distribution.sf(value)

    def mean(self) -> float:
        return float(self.distribution.mean())

    def sd(self) -> float:
        return float(self.distribution.std())

    def interval(self, prob: float = 0.9) -> tuple[float, float]:
        """The equal-tailed interval."""
        lower, upper = self.ppf(tail_probabilities(prob))
        return float(lower), float(upper)

    def rvs(self, size: int | tuple[int, ...] | None = None, seed: Seed = None) -> Any:
        return self.ppf(np.random.default_rng(seed).random(size))

"""Priors with no conjugate update."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.errors import ModelError
from ogive.families.base import Family
from ogive.families.catalogue.ga import GA
from ogive.families.catalogue.gg import GG
from ogive.families.catalogue.logno import LOGNO
from ogive.families.catalogue.no import NO
from ogive.families.catalogue.tf import TF
from ogive.maths.graph import Expr, as_expr
from ogive.priors.base import Prior


@dataclass(frozen=True, repr=False)
class Normal(Prior):
    mu: float = 0
    sigma: float = 1
    signed = ("mu",)

    @property
    def distribution(self) -> Family:
        return NO(self.mu, self.sigma)


@dataclass(frozen=True, repr=False)
class HalfNormal(Prior):
    sigma: float = 1

    @property
    def distribution(self) -> Family:
        return GG(self.sigma, math.sqrt(0.5), 2)


@dataclass(frozen=True, repr=False)
class StudentT(Prior):
    nu: float
    mu: float = 0
    sigma: float = 1
    signed = ("mu",)

    @property
    def distribution(self) -> Family:
        return TF(self.mu, self.sigma, self.nu)


@dataclass(frozen=True, repr=False)
class Exponential(Prior):
    rate: float = 1

    @property
    def distribution(self) -> Family:
        return GA(1 / self.rate, 1)

    def log_density(self, x: Expr) -> Expr:
        # Every smoothing scale has this prior by default, so it is kept to two instructions.
        return math.log(self.rate) - self.rate * x


@dataclass(frozen=True, repr=False)
class LogNormal(Prior):
    mu: float = 0
    sigma: float = 1
    signed = ("mu",)

    @property
    def distribution(self) -> Family:
        return LOGNO(self.mu, self.sigma)


@dataclass(frozen=True, repr=False)
class Uniform(Prior):
    lower: float = 0
    upper: float = 1
    signed = ("lower", "upper")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lower >= self.upper:
            raise ModelError(f"The lower end of {self} must be below its upper end.")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.lower, self.upper

    def log_density(self, x: Expr) -> Expr:
        return as_expr(-math.log(self.upper - self.lower))

    def pdf(self, x: ArrayLike) -> Any:
        return (np.clip(x, self.lower, self.upper) == x) / (self.upper - self.lower)

    def ppf(self, p: ArrayLike) -> Any:
        return self.lower + (self.upper - self.lower) * np.asarray(p)

    def prob_below(self, value: ArrayLike) -> Any:
        return np.clip((np.asarray(value) - self.lower) / (self.upper - self.lower), 0, 1)

    def prob_above(self, value: ArrayLike) -> Any:
        return 1 - self.prob_below(value)

    def mean(self) -> float:
        return (self.lower + self.upper) / 2

    def sd(self) -> float:
        return (self.upper - self.lower) / math.sqrt(12)

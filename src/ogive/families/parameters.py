"""What a family says about its parameters and about the values that it can take."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive.families.links import LINKS, Link
from ogive.maths.ops import INF


@dataclass(frozen=True)
class Domain:
    """An open interval, with the links that suit it, the default first."""

    text: str
    lower: float
    upper: float
    links: tuple[str, ...]

    @property
    def link(self) -> Link:
        return LINKS[self.links[0]]

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (values > self.lower) & (values < self.upper)


REAL = Domain("finite", -INF, INF, ("identity", "log"))
POSITIVE = Domain("above 0", 0, INF, ("log", "identity", "sqrt", "inverse"))
PROBABILITY = Domain("between 0 and 1", 0, 1, ("logit", "probit", "cloglog", "log", "identity"))


@dataclass(frozen=True)
class Support:
    """The values of y: the inside of a domain, perhaps with zero, or the whole numbers."""

    text: str
    domain: Domain
    has_zero: bool = False
    discrete: bool = False


REALS = Support("any number", REAL)
POSITIVES = Support("values above 0", POSITIVE)
PROPORTIONS = Support("values between 0 and 1, ends excluded", PROBABILITY)
ZERO_OR_POSITIVES = Support("values of 0 or more", POSITIVE, has_zero=True)
COUNTS = Support("whole numbers of 0 or more", POSITIVE, has_zero=True, discrete=True)


@dataclass(frozen=True)
class Parameter:
    """A parameter, with the sizes, on its default link, that its default priors follow.

    The role decides what an unstated formula means: a scale takes the location's terms, a
    skewness takes its smooths, and a shape is constant.
    """

    name: str
    domain: Domain
    role: Literal["location", "scale", "skewness", "shape"]
    typical: float | None = None  # where its intercept's prior is centred; None follows the data
    spread: float = 2.5  # the sd of that prior
    effect: float = 1.0  # how much a covariate typically moves it


def location(domain: Domain) -> Parameter:
    return Parameter("mu", domain, "location")


def scale(domain: Domain = POSITIVE) -> Parameter:
    return Parameter("sigma", domain, "scale", effect=0.6)


def power(name: str) -> Parameter:
    return Parameter(name, POSITIVE, "shape", typical=2, spread=0.75, effect=0.25)


def degrees_of_freedom(name: str) -> Parameter:
    return Parameter(name, POSITIVE, "shape", typical=12, spread=1.5, effect=0.4)


def dispersion(typical: float) -> Parameter:
    return Parameter("sigma", POSITIVE, "shape", typical=typical, spread=2, effect=0.5)


def zero_share(name: str, typical: float | None) -> Parameter:
    return Parameter(name, PROBABILITY, "shape", typical=typical, spread=2, effect=0.6)


def skewing_power() -> Parameter:
    return Parameter("nu", REAL, "skewness", typical=0, spread=3, effect=0.6)

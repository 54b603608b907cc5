"""The construction that shifts and stretches a symmetric distribution."""

from typing import Any, ClassVar

from ogive.families.base import Family
from ogive.families.parameters import REALS
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


class LocationScale(Family):
    support = REALS
    standard: ClassVar[Any]  # (*shapes) -> Symmetric

    @classmethod
    def log_density(cls, y: Expr, mu: Expr, sigma: Expr, *shapes: Expr) -> Expr:
        return cls.standard(*shapes).log_density((y - mu) * (1 / sigma)) - m.log(sigma)

    @classmethod
    def log_tails(cls, y: Expr, mu: Expr, sigma: Expr, *shapes: Expr) -> Tails:
        return cls.standard(*shapes).tails((y - mu) / sigma)

    @classmethod
    def quantile(cls, lower: Expr, upper: Expr, mu: Expr, sigma: Expr, *shapes: Expr) -> Expr:
        return mu + sigma * cls.standard(*shapes).quantile(lower, upper)

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        return {"mu": sample.centre, "sigma": sample.spread}

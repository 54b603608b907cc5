"""Links, which map a parameter to the scale on which its formula is additive."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.derivatives import gradient
from ogive.maths.evaluate import Function
from ogive.maths.graph import Expr, variable


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Expr], Expr]
    inverse: Callable[[Expr], Expr]
    reach: tuple[float, float]  # the open range of the parameter values that it can give

    @cached_property
    def _forward(self) -> Function:
        x = variable("x")
        return Function([x], [self.forward(x), *gradient(self.forward(x), [x])])

    @cached_property
    def _inverse(self) -> Function:
        x = variable("x")
        return Function([x], [self.inverse(x)])

    def apply(self, value: ArrayLike) -> np.ndarray:
        return self._forward(value)[0]

    def slope(self, value: ArrayLike) -> np.ndarray:
        return self._forward(value)[1]

    def invert(self, predictor: ArrayLike) -> np.ndarray:
        return self._inverse(predictor)[0]


def _probit(p: Expr) -> Expr:
    return special.normal_quantile(m.log(p), m.log1p(-p))


LINKS = {
    link.name: link
    for link in (
        Link("identity", lambda x: x, lambda x: x, (-m.INF, m.INF)),
        Link("log", m.log, m.exp, (0, m.INF)),
        Link("sqrt", m.sqrt, lambda x: x * abs(x), (-m.INF, m.INF)),
        Link("inverse", lambda x: 1 / x, lambda x: 1 / x, (-m.INF, m.INF)),
        Link("logit", lambda p: m.log(p) - m.log1p(-p), m.expit, (0, 1)),
        Link("probit", _probit, lambda x: m.exp(special.normal_tails(x)[0]), (0, 1)),
        Link("cloglog", lambda p: m.log(-m.log1p(-p)), lambda x: -m.expm1(-m.exp(x)), (0, 1)),
    )
}

"""A family's quantile function as a PyTensor operation."""

from typing import Any

import numpy as np
from pytensor.graph import Apply

from ogive.families import FAMILIES
from ogive.maths import ops as m
from ogive.maths.derivatives import gradient
from ogive.maths.graph import ZERO, apply, variable
from ogive.pymc.graphs import Broadcasting, to_pytensor


class Quantile(Broadcasting):
    """Takes a probability and the family's arguments. Invalid ones give NaN."""

    __props__ = ("family",)

    def __init__(self, family: str) -> None:
        self.family = family

    def __str__(self) -> str:
        return f"OgiveQuantile{{{self.family}}}"

    def perform(self, node: Apply, inputs: Any, storage: Any) -> None:
        family, (p, *arguments) = FAMILIES[self.family], inputs
        for k, parameter in enumerate(family.parameters):
            arguments[k] = np.where(parameter.domain.holds(arguments[k]), arguments[k], np.nan)
        storage[0][0] = np.asarray(family.unchecked(*arguments).ppf(p), dtype=float)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        """By implicit differentiation of cdf(y) = p."""
        family = FAMILIES[self.family]
        y, seed = variable("y"), variable("cotangent")
        arguments = [variable(name) for name in family.argument_names()]
        slopes = [ZERO] * len(inputs)
        if not family.support.discrete:
            log_density = family.log_density(y, *arguments)
            log_lower = family.guarded_log_tails(y, *arguments)[0]
            ratio = m.exp(log_lower - log_density)
            slopes = [m.exp(-log_density), *(-ratio * s for s in gradient(log_lower, arguments))]
            moves = seed * (y > 0) if family.support.has_zero else seed
            slopes = [apply("chain", moves, slope) for slope in slopes]
        given = {y: outputs[0], seed: cotangents[0]} | dict(zip(arguments, inputs[1:], strict=True))
        return self.unbroadcast(inputs, to_pytensor(slopes, given))

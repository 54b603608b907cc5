"""A PyMC distribution for each registered family."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import DistributionMeta, _support_point
from pymc.distributions.shape_utils import maybe_resize
from pymc.distributions.transforms import _default_transform, log, logodds
from pymc.logprob.abstract import _icdf, _logccdf, _logcdf, _logprob
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.basic import UniformRV
from pytensor.tensor.random.op import RandomVariable

from ogive.families import FAMILIES
from ogive.families.base import Family
from ogive.families.parameters import POSITIVES, PROPORTIONS
from ogive.maths.graph import Expr, variable
from ogive.pymc.graphs import as_doubles, to_pytensor
from ogive.pymc.quantiles import Quantile

# Draws and quantiles call the family's own array code, on purpose. No density does.
warnings.filterwarnings("ignore", r"Numba will use object mode to run (OgiveQuantile|ogive_)")

_TRANSFORMS = {POSITIVES: log, PROPORTIONS: logodds}


class FamilyRV(RandomVariable):
    family: ClassVar[type[Family]]

    def rng_fn(self, rng: np.random.Generator, *arguments_and_size: Any) -> np.ndarray:
        *arguments, size = arguments_and_size
        return self.family(*arguments).rvs(size, seed=rng)


def _checked(op: FamilyRV, result: Any, size: Any, arguments: Any, **options: Any) -> Any:
    rules = {
        f"{p.name} {p.domain.text}": (value > p.domain.lower) & (value < p.domain.upper)
        for p, value in zip(op.family.parameters, arguments, strict=False)
    }
    if op.family.has_trials:
        trials = arguments[-1]
        rules["trials a whole number of 0 or more"] = (trials >= 0) & pt.eq(trials % 1, 0)
    checked = check_parameters(result, *rules.values(), msg=", ".join(rules), **options)
    return maybe_resize(checked, size)


def _evaluate(
    op: FamilyRV, formula: Callable[..., Expr], value: Any, size: Any, arguments: Any
) -> TensorVariable:
    variables = [variable(name) for name in ("y", *op.family.argument_names())]
    given = dict(zip(variables, (value, *arguments), strict=True))
    return _checked(op, to_pytensor([formula(*variables)], given)[0], size, arguments)


@_logprob.register(FamilyRV)
def _log_density(op: FamilyRV, values: Any, rng: Any, size: Any, *arguments: Any, **_: Any) -> Any:
    return _evaluate(op, op.family.guarded_log_density, values[0], size, arguments)


@_logcdf.register(FamilyRV)
def _log_lower_tail(op: FamilyRV, value: Any, rng: Any, size: Any, *arguments: Any) -> Any:
    return _evaluate(op, lambda *v: op.family.guarded_log_tails(*v)[0], value, size, arguments)


@_logccdf.register(FamilyRV)
def _log_upper_tail(op: FamilyRV, value: Any, rng: Any, size: Any, *arguments: Any) -> Any:
    return _evaluate(op, lambda *v: op.family.guarded_log_tails(*v)[1], value, size, arguments)


@_icdf.register(FamilyRV)
def _quantile(op: FamilyRV, value: Any, rng: Any, size: Any, *arguments: Any) -> Any:
    result: Any = Quantile(op.family.__name__)(value, *arguments)
    # A count's quantile is a float so that it can be infinite or NaN. But pm.Truncated draws by
    # the quantile of a uniform, and takes its type from that.
    if value.owner is not None and isinstance(value.owner.op, UniformRV):
        result = result.astype(op.dtype)
    return _checked(op, result, size, arguments, can_be_replaced_by_ninf=False)


@_support_point.register(FamilyRV)
def _median(op: FamilyRV, rv: Any, rng: Any, size: Any, *arguments: Any) -> Any:
    return maybe_resize(Quantile(op.family.__name__)(0.5, *arguments), size)


@_default_transform.register(FamilyRV)
def _transform(op: FamilyRV, rv: Any) -> Any:
    return _TRANSFORMS.get(op.family.support)


def _define(family: type[Family]) -> dict[str, type]:
    """A family's distribution and its random variable, under the names that pickle looks for."""
    code, names, discrete = family.__name__, family.argument_names(), family.support.discrete
    base = pm.Discrete if discrete else pm.Continuous
    settings = {
        "__module__": __name__,
        "family": family,
        "name": f"ogive_{code}",
        "signature": f"{','.join('()' for _ in names)}->()",
        "dtype": "int64" if discrete else "float64",
        "_print_name": (code, f"\\operatorname{{{code}}}"),
    }
    rv_type = type(f"{code}RV", (FamilyRV,), settings)

    def dist(cls: type, *values: Any, **options: Any) -> TensorVariable:
        arguments = [*values, *(options.pop(n) for n in names[len(values) :] if n in options)]
        if len(arguments) != len(names) or not options.keys().isdisjoint(names):
            raise TypeError(f"{code} takes {', '.join(names)}.")
        return super(base, cls).dist([as_doubles(each) for each in arguments], **options)

    members = {
        "__module__": __name__,
        "__doc__": f"{family.__doc__}\n\nTakes {', '.join(names)}, as `ogive.{code}` does.",
        "rv_op": rv_type(),
        "dist": classmethod(dist),
    }
    return {code: DistributionMeta(code, (base,), members), rv_type.__name__: rv_type}


for _family in FAMILIES.values():
    globals().update(_define(_family))

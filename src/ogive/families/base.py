"""A family with values for its parameters: a distribution with SciPy's methods."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.errors import DataError, ModelError, name_rows
from ogive.families.maths import FamilyMaths
from ogive.families.sample import Sample
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.evaluate import Function
from ogive.maths.graph import Expr, variable

type Seed = int | np.random.Generator | None


def _keeping_nan(inputs: Sequence[Expr], outputs: Sequence[Expr]) -> Function:
    """A formula's branches could otherwise turn a missing input into a plausible number."""
    known = reduce(m.minimum, inputs) <= m.INF
    return Function(inputs, [m.where(known, each, np.nan) for each in outputs])


@cache
def formula_of(family: type[FamilyMaths], name: str) -> Function:
    """One of a family's formulas, as a function of y (or two log tails) and its arguments."""
    arguments = [variable(each) for each in family.argument_names()]
    y, tails = variable("y"), [variable("log_lower"), variable("log_upper")]
    if name == "quantile":
        return _keeping_nan([*tails, *arguments], [family.guarded_quantile(*tails, *arguments)])
    outputs = {
        "log_density": lambda: [family.guarded_log_density(y, *arguments)],
        "log_tails": lambda: family.guarded_log_tails(y, *arguments),
        "z": lambda: [special.normal_quantile(*family.mid_tails(y, *arguments))],
    }[name]()
    return _keeping_nan([y, *arguments], outputs)


class Family(FamilyMaths):
    """A distribution. Parameters and arguments are numbers or arrays, and broadcast."""

    moments: ClassVar[Any]  # (*arguments) -> (mean, variance), on arrays
    # Where moments take a quadrature: (*arguments) -> whether each of the two is finite.
    finite_moments: ClassVar[Any] = None
    draw: ClassVar[Any] = None  # (rng, *arguments) -> array; None inverts the cdf
    draw_sum: ClassVar[Any] = None  # the same, summed over the first axis, if that is quicker

    def __init__(self, *values: ArrayLike, **named: ArrayLike) -> None:
        names, family = self.argument_names(), type(self).__name__
        given = dict(zip(names, values, strict=False)) | named
        if set(given) != set(names) or len(values) + len(named) != len(names):
            raise ModelError(f"{family} takes {', '.join(names)}.")
        try:
            self.arguments = [np.asarray(given[name], dtype=float) for name in names]
            np.broadcast_shapes(*(argument.shape for argument in self.arguments))
        except (TypeError, ValueError) as error:
            raise ModelError(f"{family} takes numbers, or arrays that broadcast: {error}") from None
        rules: list[tuple[str, Any]] = [(p.domain.text, p.domain.holds) for p in self.parameters]
        rules.append(("a whole number of 0 or more", lambda n: (n >= 0) & (n % 1 == 0)))
        for name, value, (text, holds) in zip(names, self.arguments, rules, strict=False):
            wrong = ~(holds(value) | np.isnan(value))
            if wrong.any():
                raise ModelError(f"{family}'s {name} must be {text}, not {value[wrong].flat[0]}.")

    @classmethod
    def unchecked(cls, *arguments: np.ndarray) -> Self:
        distribution = cls.__new__(cls)
        distribution.arguments = list(arguments)
        return distribution

    def __getattr__(self, name: str) -> Any:
        if name not in self.argument_names():
            raise AttributeError(f"{type(self).__name__} has no {name!r}")
        return self.arguments[self.argument_names().index(name)][()]

    def __repr__(self) -> str:
        shown = (
            np.array2string(a, precision=6, threshold=6, separator=", ") for a in self.arguments
        )
        pairs = (
            f"{n}={a.removesuffix('.')}" for n, a in zip(self.argument_names(), shown, strict=True)
        )
        return f"{type(self).__name__}({', '.join(pairs)})"

    def _evaluate(self, formula: str, *values: ArrayLike) -> list[Any]:
        family: type = type(self)
        return [each[()] for each in formula_of(family, formula)(*values, *self.arguments)]

    def _numbers(self, values: ArrayLike) -> np.ndarray:
        try:
            array = np.asarray(values, dtype=float)
            np.broadcast(array, *self.arguments)
        except (TypeError, ValueError) as error:
            raise DataError(
                f"{type(self).__name__} takes numbers that broadcast with its parameters: {error}"
            ) from None
        return array

    def logpdf(self, y: ArrayLike) -> Any:
        """The log density, or for a count the log probability."""
        return self._evaluate("log_density", self._numbers(y))[0]

    def pdf(self, y: ArrayLike) -> Any:
        return np.exp(self.logpdf(y))

    logpmf, pmf = logpdf, pdf

    def log_tails_at(self, y: ArrayLike) -> list[Any]:
        """`logcdf` and `logsf` for the price of one."""
        return self._evaluate("log_tails", self._numbers(y))

    def logcdf(self, y: ArrayLike) -> Any:
        return self.log_tails_at(y)[0]

    def logsf(self, y: ArrayLike) -> Any:
        return self.log_tails_at(y)[1]

    def cdf(self, y: ArrayLike) -> Any:
        return np.exp(self.logcdf(y))

    def sf(self, y: ArrayLike) -> Any:
        return np.exp(self.logsf(y))

    def z(self, y: ArrayLike) -> Any:
        """The normal score of y, finite far out in the tails. Mass at y itself counts half."""
        return self._evaluate("z", self._numbers(y))[0]

    def ppf(self, p: ArrayLike) -> Any:
        """The least y whose cdf reaches p."""
        return self.at_log_tails(*self._log_tails_of(p, towards=0))

    def isf(self, p: ArrayLike) -> Any:
        return self.at_log_tails(*self._log_tails_of(p, towards=1)[::-1])

    def _log_tails_of(self, p: ArrayLike, towards: int) -> tuple[np.ndarray, np.ndarray]:
        p = self._numbers(p)
        if self.support.discrete:  # so that a rounded cdf(k) leads back to k
            p = np.where((p > 0) & (p < 1), np.nextafter(p, towards), p)
        p = np.where((p >= 0) & (p <= 1), p, np.nan)
        with np.errstate(divide="ignore"):
            return np.log(p), np.log1p(-p)

    def at_log_tails(self, log_lower: np.ndarray, log_upper: np.ndarray) -> Any:
        """The quantile with these log probabilities below and above it."""
        if self.quantile is not None:
            return self._evaluate("quantile", log_lower, log_upper)[0]
        from ogive.families.search import search_quantile

        return search_quantile(self, log_lower, log_upper)[()]

    def median(self) -> Any:
        return self.ppf(0.5)

    def _moments(self) -> list[Any]:
        arguments = np.broadcast_arrays(*self.arguments)
        unknown = np.isnan(sum(arguments))
        with np.errstate(all="ignore"):
            return [np.where(unknown, np.nan, each)[()] for each in self.moments(*arguments)]

    def mean(self) -> Any:
        """Infinite or NaN where the mean does not exist."""
        return self._moments()[0]

    def var(self) -> Any:
        return self._moments()[1]

    def std(self) -> Any:
        return np.sqrt(self.var())

    def rvs(self, size: int | tuple[int, ...] | None = None, seed: Seed = None) -> Any:
        rng = np.random.default_rng(seed)
        shape = np.broadcast(0, *self.arguments).shape if size is None else size
        try:
            arguments = [np.broadcast_to(argument, shape) for argument in self.arguments]
        except ValueError:
            raise ModelError(f"The parameters' shapes do not fit a size of {size}.") from None
        known = not any(np.isnan(argument).any() for argument in self.arguments)
        if self.draw is not None and known:
            return np.asarray(self.draw(rng, *arguments))[()]
        values = np.asarray(self.ppf(np.maximum(rng.random(shape), 2.0**-54)))
        return (values.astype(np.int64) if self.support.discrete and known else values)[()]

    @classmethod
    def start(cls, sample: Sample) -> dict[str, float]:
        """Rough values for the parameters that have no typical one."""
        raise NotImplementedError

    @classmethod
    def fit(cls, y: ArrayLike, *, trials: ArrayLike | None = None) -> Self:
        """The maximum-likelihood distribution."""
        from ogive.families.likelihood import maximise_likelihood

        if (trials is not None) != cls.has_trials:
            raise ModelError(f"{cls.__name__} {'needs' if cls.has_trials else 'takes no'} trials=.")
        try:
            values = np.asarray(y, dtype=float).ravel()
            counts = None if trials is None else np.broadcast_to(trials, values.shape).astype(float)
        except (TypeError, ValueError) as error:
            raise DataError(f"{cls.__name__}.fit takes numbers: {error}") from None
        if (wrong := np.flatnonzero(~cls.allows(values, counts))).size:
            raise DataError(
                f"{cls.__name__} takes {cls.support.text}"
                f"{', up to the trials' if cls.has_trials else ''}, "
                f"but y is {values[wrong[0]]:g} in {name_rows(wrong)}."
            )
        spread = values[values != 0] if cls.support.has_zero else values
        if values.size == 0 or not (cls.support.discrete or (spread.size and np.ptp(spread))):
            raise DataError(
                f"{cls.__name__}.fit needs at least two different values"
                f"{' above 0' if cls.support.has_zero and values.size else ''}."
            )
        return cls(*maximise_likelihood(cls, values, counts), *([] if trials is None else [trials]))

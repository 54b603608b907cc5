"""What a family defines, as expressions, and the guarded forms that follow from it."""

from typing import Any, ClassVar

import numpy as np

from ogive.families.parameters import Parameter, Support
from ogive.maths import ops as m
from ogive.maths import special
from ogive.maths.graph import Expr
from ogive.maths.special import Tails


class FamilyMaths:
    """A family's formulas take y, then its parameters in order, then `trials` if it has any.

    They may assume that y is in the support and that the parameters are valid.
    """

    aliases: ClassVar[tuple[str, ...]]  # plain names, the usual one first
    parameters: ClassVar[tuple[Parameter, ...]]
    support: ClassVar[Support]
    has_trials: ClassVar[bool] = False

    log_density: ClassVar[Any]  # (y, *arguments) -> Expr
    log_tails: ClassVar[Any]  # (y, *arguments) -> Tails
    quantile: ClassVar[Any] = None  # (log_lower, log_upper, *arguments) -> Expr; None searches
    # (*arguments) -> Expr of at most 0: the log of a factor in the default prior, and its text.
    restraint: ClassVar[Any] = None
    restraint_text: ClassVar[dict[str, str]] = {}
    diluted_by: ClassVar[str | None] = None  # a share of extra zeros that is confounded with mu

    @classmethod
    def argument_names(cls) -> tuple[str, ...]:
        return (*(p.name for p in cls.parameters), *(["trials"] if cls.has_trials else []))

    @classmethod
    def allows(cls, y: np.ndarray, trials: np.ndarray | None = None) -> np.ndarray:
        inside = cls.support.domain.holds(y) | ((y == 0) & cls.support.has_zero)
        if cls.support.discrete:
            inside &= y == np.floor(y)
        return inside if trials is None else inside & (y <= trials)

    @classmethod
    def _bounds(cls, y: Expr, arguments: tuple[Expr, ...]) -> tuple[Expr, Expr]:
        """Whether y has no mass at or below it, and whether it has none above it."""
        domain = cls.support.domain
        below = y < 0 if cls.support.has_zero else y <= domain.lower
        return below, y >= (arguments[-1] if cls.has_trials else domain.upper)

    @classmethod
    def guarded_log_density(cls, y: Expr, *arguments: Expr) -> Expr:
        """`log_density` at any y."""
        below, above = cls._bounds(y, arguments)
        outside = below + (y > arguments[-1] if cls.has_trials else above)
        if cls.support.discrete:
            outside = outside + (m.floor(y) < y)
        return m.where(outside, -m.INF, cls.log_density(y, *arguments))

    @classmethod
    def guarded_log_tails(cls, y: Expr, *arguments: Expr) -> Tails:
        """`log_tails` at any y, with the larger taken from the smaller, which is more exact."""
        if cls.support.discrete:
            y = m.floor(y)
        below, above = cls._bounds(y, arguments)
        lower, upper = cls.log_tails(y, *arguments)
        is_upper = m.where(below, 0, m.where(above, 1, upper < lower))
        smaller = m.where(below + above, -m.INF, m.where(is_upper, upper, lower))
        return special.tails_from(smaller, is_upper)

    @classmethod
    def guarded_quantile(cls, log_lower: Expr, log_upper: Expr, *arguments: Expr) -> Expr:
        domain = cls.support.domain
        inside = cls.quantile(log_lower, log_upper, *arguments)
        ends = m.where(log_lower < log_upper, domain.lower, domain.upper)
        return m.where(m.minimum(log_lower, log_upper) <= -m.INF, ends, inside)

    @classmethod
    def mid_tails(cls, y: Expr, *arguments: Expr) -> Tails:
        """The tails with any mass at y itself split between them, which gives a count one z."""
        lower, upper = cls.guarded_log_tails(y, *arguments)
        if not cls.support.has_zero:
            return lower, upper
        mass = cls.guarded_log_density(y, *arguments)
        half = (mass if cls.support.discrete else m.where(y > 0, -m.INF, mass)) - m.LOG_2
        # At least half of the lower tail remains, so this subtraction is safe.
        remains = m.where(half > -m.INF, m.log1mexp(m.minimum(half - lower, -m.LOG_2)), 0)
        return lower + remains, m.logaddexp(upper, half)

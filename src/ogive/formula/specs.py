"""What a formula asks for, before it has met any data."""

from typing import Literal

from msgspec import Struct

from ogive.formula.expressions import Expression, number_text, quote, quote_text

type Direction = Literal["increasing", "decreasing"]


class Variable(Struct, frozen=True):
    expression: Expression
    is_factor: bool = False  # stated by C(); a text column is a factor without it
    reference: str | None = None

    @property
    def text(self) -> str:
        if not self.is_factor:
            return self.expression.text
        reference = "" if self.reference is None else f", reference={quote_text(self.reference)}"
        return f"C({self.expression.text}{reference})"


class Product(Struct, frozen=True):
    """A variable or an interaction. With no variables, the intercept."""

    variables: tuple[Variable, ...] = ()

    @property
    def text(self) -> str:
        return ":".join(variable.text for variable in self.variables) or "1"

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(variable.expression for variable in self.variables)


class SmoothSpec(Struct, frozen=True):
    """s(x), or te(x, z) if there are two expressions."""

    expressions: tuple[Expression, ...]
    k: tuple[int, ...] = ()  # one for each expression, if stated
    by: str | None = None
    power: float | None = None
    monotone: Direction | None = None
    cyclic: tuple[float, ...] | None = None  # () for the data's range, (period,) or (low, high)

    @property
    def text(self) -> str:
        options = {
            "k": _numbers_text(self.k) if self.k else None,
            "by": None if self.by is None else quote(self.by),
            "power": None if self.power is None else number_text(self.power),
            "monotone": self.monotone and quote_text(self.monotone),
            "cyclic": None if self.cyclic is None else _numbers_text(self.cyclic) or "True",
        }
        arguments = [x.text for x in self.expressions]
        arguments += [f"{name}={value}" for name, value in options.items() if value]
        return f"{'s' if len(self.expressions) == 1 else 'te'}({', '.join(arguments)})"


def _numbers_text(values: tuple[float, ...]) -> str:
    text = ", ".join(map(number_text, values))
    return f"({text})" if len(values) > 1 else text


class GroupSpec(Struct, frozen=True):
    """(effects | group)."""

    effects: tuple[Product, ...]
    group: str

    @property
    def text(self) -> str:
        return f"({_sum_text(self.effects)} | {quote(self.group)})"

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(x for effect in self.effects for x in effect.expressions)


type Spec = Product | SmoothSpec | GroupSpec
INTERCEPT = Product()


def _sum_text(terms: tuple[Spec, ...]) -> str:
    shown = [term.text for term in terms if term != INTERCEPT]
    return " + ".join(shown if INTERCEPT in terms else ["0", *shown]) or "1"


class Formula(Struct, frozen=True):
    response: Expression | None
    terms: tuple[Spec, ...]
    offsets: tuple[Expression, ...] = ()

    @property
    def text(self) -> str:
        right = " + ".join([_sum_text(self.terms), *(f"offset({x.text})" for x in self.offsets)])
        return right if self.response is None else f"{self.response.text} ~ {right}"

    @property
    def expressions(self) -> tuple[Expression, ...]:
        """Those on the right-hand side."""
        return (*(x for term in self.terms for x in term.expressions), *self.offsets)

    @property
    def by_columns(self) -> tuple[str, ...]:
        return tuple(t.by for t in self.terms if isinstance(t, SmoothSpec) and t.by is not None)

    @property
    def group_columns(self) -> tuple[str, ...]:
        return tuple(term.group for term in self.terms if isinstance(term, GroupSpec))

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns on the right-hand side."""
        named = [name for x in self.expressions for name in x.columns]
        return tuple(dict.fromkeys([*named, *self.by_columns, *self.group_columns]))

    @property
    def columns(self) -> tuple[str, ...]:
        left = () if self.response is None else self.response.columns
        return tuple(dict.fromkeys([*left, *self.covariates]))

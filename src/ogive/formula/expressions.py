"""Arithmetic on columns, as data that can be saved, printed and evaluated."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from msgspec import Struct

from ogive import tables
from ogive.errors import DataError, name_rows

NAME = r"[^\W\d][\w.]*"
KEYWORDS = {"and": "&", "or": "|", "not": "not"}
MOST_DEPTH = 100

type _Operation = Callable[..., np.ndarray]

FUNCTIONS: dict[str, _Operation] = {
    "I": np.positive,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sqrt": np.sqrt,
}
# Each with how tightly it binds.
OPERATORS: dict[str, tuple[int, _Operation]] = {
    "|": (1, np.logical_or),
    "&": (2, np.logical_and),
    "not": (3, np.logical_not),
    "==": (4, np.equal),
    "!=": (4, np.not_equal),
    "<": (4, np.less),
    "<=": (4, np.less_equal),
    ">": (4, np.greater),
    ">=": (4, np.greater_equal),
    "+": (5, np.add),
    "-": (5, np.subtract),
    "*": (6, np.multiply),
    "/": (6, np.divide),
    "negative": (7, np.negative),
    "^": (8, np.power),
}
_ARITY = (
    dict.fromkeys(OPERATORS, 2)
    | dict.fromkeys([*FUNCTIONS, "negative", "not", "is", "is not"], 1)
    | {"column": 0, "number": 0}
)


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = re.fullmatch(NAME, name) and name not in KEYWORDS
    return name if plain else "`" + name.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


class Expression(Struct, frozen=True, omit_defaults=True):
    """A column, a number, or `op` of the arguments. "is" compares a column's label with `name`."""

    op: str
    arguments: tuple[Expression, ...] = ()
    name: str = ""
    number: float = 0.0

    def __post_init__(self) -> None:
        if _ARITY.get(self.op) != len(self.arguments):
            raise ValueError(f"{self.op!r} is no operation on {len(self.arguments)} values")
        if self.op in ("is", "is not") and self.arguments[0].column is None:
            raise ValueError("only a column can be compared with text")
        if self.depth > MOST_DEPTH:
            raise ValueError("an expression is nested too deeply")

    @property
    def depth(self) -> int:
        return 1 + max([argument.depth for argument in self.arguments], default=0)

    def nodes(self) -> Iterator[Expression]:
        yield self
        for argument in self.arguments:
            yield from argument.nodes()

    @property
    def column(self) -> str | None:
        return self.name if self.op == "column" else None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self.nodes() if node.op == "column"))

    @property
    def comparisons(self) -> list[tuple[str, str]]:
        """Each column that is compared with text, and that text."""
        return [(n.arguments[0].name, n.name) for n in self.nodes() if n.op in ("is", "is not")]

    @property
    def text(self) -> str:
        if self.op == "column":
            return quote(self.name)
        if self.op == "number":
            return number_text(self.number)
        first = self.arguments[0]
        if self.op in FUNCTIONS:
            return f"{self.op}({first.text})"
        if self.op in ("is", "is not"):
            return f"{first.text} {'==' if self.op == 'is' else '!='} {quote_text(self.name)}"
        binding = self._binding
        if self.op in ("negative", "not"):
            return ("not " if self.op == "not" else "-") + first._within(binding)
        left = first._within(binding + (self.op == "^" or binding == OPERATORS["=="][0]))
        right = self.arguments[1]._within(binding + 1)
        return f"{left}^{right}" if self.op == "^" else f"{left} {self.op} {right}"

    @property
    def _binding(self) -> int:
        op = "==" if self.op in ("is", "is not") else self.op
        return OPERATORS[op][0] if op in OPERATORS else 9

    def _within(self, binding: int) -> str:
        return self.text if self._binding >= binding else f"({self.text})"


def column_of(name: str) -> Expression:
    return Expression("column", name=name)


def evaluate(expression: Expression, frame: pl.DataFrame) -> np.ndarray:
    """A number for each row, or NaN where a column is missing. An undefined value is an error."""
    values, undefined = evaluate_leniently(expression, frame)
    if undefined.any():
        raise undefined_error(expression, np.flatnonzero(undefined))
    return values


def undefined_error(expression: Expression, rows: np.ndarray) -> DataError:
    return DataError(
        f"{expression.text} has no finite value in {name_rows(rows)}. A log needs values above 0, "
        "a root needs values of 0 or more, and a divisor must not be 0. Correct those rows, leave "
        "them out, or change the formula."
    )


def evaluate_leniently(
    expression: Expression, frame: pl.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which are NaN because they are undefined rather than missing."""
    undefined = np.zeros(frame.height, dtype=bool)

    def value_of(node: Expression) -> np.ndarray:
        if node.op == "number":
            return np.full(frame.height, node.number)
        if node.op == "column":
            return tables.numbers(frame, node.name)
        if node.op in ("is", "is not"):
            same = tables.labels(frame, node.arguments[0].name) == node.name
            return (same if node.op == "is" else ~same).cast(pl.Float64).to_numpy()
        arguments = [value_of(argument) for argument in node.arguments]
        values = (FUNCTIONS.get(node.op) or OPERATORS[node.op][1])(*arguments)
        known = ~np.isnan(arguments).any(axis=0)
        if node.op == "&":  # one side can settle these, whatever the other is
            known |= ~values
        elif node.op == "|":
            known |= (np.abs(arguments) > 0).any(axis=0)
        undefined[known & ~np.isfinite(values)] = True
        return np.where(known & np.isfinite(values), values, np.nan)

    with np.errstate(all="ignore"):
        values = value_of(expression)
    return values, undefined & np.isnan(values)

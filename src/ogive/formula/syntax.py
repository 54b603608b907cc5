"""Text to a tree of tokens. What the tree means is decided in `reading`."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from ogive.formula.expressions import KEYWORDS, NAME

if TYPE_CHECKING:
    from lark import Lark, Token

MOST_BRACKETS = 20
_SPELLINGS = KEYWORDS | {"**": "^", "!": "not"}

_GRAMMAR = rf"""
start: [either] TILDE either | either
?either: both | either (BAR | OR) both -> binary
?both: denial | both (AMPERSAND | AND) denial -> binary
?denial: comparison | (BANG | NOT) denial -> unary
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum SIGN product -> binary
?product: interaction | product TIMES interaction -> binary
?interaction: signed | interaction COLON signed -> binary
?signed: power | SIGN signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NAME -> leaf | QUOTED -> leaf | NUMBER -> leaf | TEXT -> leaf
    | OPEN either ("," either)* ")" -> brackets
    | NAME OPEN (argument ("," argument)*)? ")" -> call
?argument: either | NAME "=" either -> option

TILDE: "~"
BAR: "|"
AMPERSAND: "&"
BANG: /!(?!=)/
OR: "or"
AND: "and"
NOT: "not"
COMPARE: /[=!]=|[<>]=?/
SIGN: /[-+]/
TIMES: /\*(?!\*)|\//
COLON: ":"
POWER: /\^|\*\*/
OPEN: "("
NAME: /{NAME}/
QUOTED: /`(?:[^`]|``)+`/
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?/
TEXT: /"[^"]*"|'[^']*'/
%ignore /\s+/
"""


@dataclass(frozen=True, eq=False)
class Node:
    kind: str  # a rule's name, or for a leaf: name, number or text
    text: str
    position: int
    children: tuple[Node, ...] = ()

    def is_binary(self, *operators: str) -> bool:
        return self.kind == "binary" and self.text in operators


class Misread(Exception):
    """A fault at a place in a formula, which `parse_formula` shows with its context."""

    def __init__(self, message: str, where: Node | int) -> None:
        super().__init__(message)
        self.position = where if isinstance(where, int) else where.position


def _node(kind: str, token: Token, *children: Node) -> Node:
    return Node(kind, _SPELLINGS.get(token, str(token)), token.start_pos or 0, children)


class _Builder:
    """Lark calls the method named after each rule as it completes, so nothing recurses."""

    def start(self, parts: list[Any]) -> tuple[Node | None, Node]:
        return parts[0] if len(parts) > 1 else None, parts[-1]

    def binary(self, parts: list[Any]) -> Node:
        return _node("binary", parts[1], parts[0], parts[2])

    def unary(self, parts: list[Any]) -> Node:
        return _node("unary", *parts)

    def brackets(self, parts: list[Any]) -> Node:
        return _node("brackets" if len(parts) == 2 else "tuple", *parts)

    def call(self, parts: list[Any]) -> Node:
        return _node("call", parts[0], *parts[2:])

    def option(self, parts: list[Any]) -> Node:
        return _node("option", *parts)

    def leaf(self, parts: list[Any]) -> Node:
        (token,) = parts
        if token.type == "QUOTED":
            return Node("name", token[1:-1].replace("``", "`"), token.start_pos)
        if token.type == "TEXT":
            return Node("text", token[1:-1], token.start_pos)
        return _node(token.type.lower(), token)


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def parse_sides(text: str) -> tuple[Node | None, Node]:
    """The trees to the left and the right of any tilde."""
    from lark import UnexpectedCharacters, UnexpectedToken

    opened: list[int] = []
    try:
        for token in _parser().lex(text):
            if token == "(":
                opened.append(token.start_pos or 0)
            elif token == ")":
                del opened[-1:]
            if len(opened) > MOST_BRACKETS:
                raise Misread(f"Brackets may be nested at most {MOST_BRACKETS} deep.", opened[-1])
        sides: Any = _parser().parse(text)
    except UnexpectedCharacters as error:
        message = f"{error.char!r} has no meaning in a formula. {_BACKTICKS}"
        if error.char in "`'\"":
            message = "This quotation mark is never closed."
        raise Misread(message, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        raise _out_of_place(error.token, opened, len(text.rstrip())) from None
    return sides


_BACKTICKS = "Put a name with spaces or signs in backticks, as in `Weight (kg)`."


def _out_of_place(token: Token, opened: list[int], end: int) -> Misread:
    if token.type == "$END":
        if opened:
            return Misread("This bracket is never closed.", opened[-1])
        return Misread("The formula ends too soon.", end)
    hints = {
        "NAME": f" Join terms with +. {_BACKTICKS}",
        "NUMBER": f" Join terms with +. {_BACKTICKS}",
        "BAR": " For uncorrelated effects write (1 | g) + (0 + x | g).",
        "EQUAL": " Write ~ after the response, and == to compare.",
    }
    return Misread(
        f"{token[:40]!r} is out of place.{hints.get(token.type, '')}", token.start_pos or 0
    )

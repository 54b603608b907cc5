"""The algebra of terms: sums, removals, products and groups."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from ogive.errors import FormulaError
from ogive.formula.calls import (
    read_arguments,
    read_column,
    read_covariate,
    read_factor,
    read_smooth,
)
from ogive.formula.expressions import MOST_DEPTH, Expression, evaluate
from ogive.formula.specs import INTERCEPT, Formula, GroupSpec, Product, Spec, Variable
from ogive.formula.syntax import Misread, Node, parse_sides

MOST_CHARACTERS = 10_000
MOST_TERMS = 500

type _Item = Spec | Expression  # a bare expression is an offset


def parse_formula(text: str, *, response: bool) -> Formula:
    """With `response`, the text is "y ~ terms". Otherwise it is the terms, after any tilde."""
    with _pointing(text):
        left, right = parse_sides(text)
        if response and left is None:
            raise Misread('Start with the response and a tilde, as in "weight ~ s(age)".', 0)
        if left and not response:
            raise Misread("Only the first formula names the response. Give the terms alone.", left)
        items = _read_sum(right, 0, [INTERCEPT])
        terms = tuple(item for item in items if not isinstance(item, Expression))
        if not terms:
            raise Misread("No term is left to estimate. Write 1 for a constant.", right)
        offsets = tuple(item for item in items if isinstance(item, Expression))
        return Formula(read_covariate(left) if left else None, terms, offsets)


def parse_expression(text: str) -> Expression:
    """Arithmetic or a condition on columns, such as `age < 18 and sex == "F"`."""
    with _pointing(text):
        left, right = parse_sides(text)
        if left or text.lstrip().startswith("~"):
            raise Misread("A tilde has no meaning here. To negate, write not.", text.index("~"))
        return read_covariate(right)


def rows_meeting(condition: str, frame: pl.DataFrame) -> np.ndarray:
    """Which rows pass. One that a missing value leaves undecided does not."""
    return np.nan_to_num(evaluate(parse_expression(condition), frame)) != 0


@contextmanager
def _pointing(text: str) -> Iterator[None]:
    """Checks the text, and shows where in it any fault lies."""
    if not isinstance(text, str):
        raise FormulaError(f'A formula is text, such as "s(age)", not {type(text).__name__}.')
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(
            f"A formula may have {MOST_CHARACTERS:,} characters, and this one has {len(text):,}."
        )
    try:
        yield
    except Misread as fault:
        raise FormulaError(f"{fault}\n{_point_at(text, fault.position)}") from None


def _point_at(text: str, position: int) -> str:
    start = max(0, position - 50)
    shown = "".join(c if c.isprintable() else " " for c in text[start : position + 30])
    return f"    {shown}\n    {' ' * (position - start)}^"


def _signed_parts(node: Node) -> Iterator[tuple[bool, Node]]:
    """Each part of a sum from the right, and whether it is added. A loop, as sums are long."""
    while node.is_binary("+", "-"):
        yield node.text == "+", node.children[1]
        node = node.children[0]
    yield True, node


def _read_sum(node: Node, depth: int, start: Iterable[_Item] = ()) -> list[_Item]:
    if depth > MOST_DEPTH:
        raise Misread(f"A term may chain at most {MOST_DEPTH} operations.", node)
    items = {_identity(item): item for item in start}
    for added, part in reversed(list(_signed_parts(node))):
        while part.kind == "unary" and part.text != "not":
            added, part = added == (part.text == "+"), part.children[0]
        if part.kind == "number" and float(part.text) in (0, 1):
            added, found = added == (float(part.text) == 1), [INTERCEPT]
        elif added and part.kind == "brackets" and not part.children[0].is_binary("|"):
            # Read in place, so that a 0 or a removal inside the brackets still counts.
            inner = _read_sum(part.children[0], depth + 1, items.values())
            items = {_identity(item): item for item in inner}
            continue
        else:
            found = _read_part(part, depth + 1)
        for item in found:
            if added:
                items.setdefault(_identity(item), item)
            else:
                items.pop(_identity(item), None)
        _check_count(len(items), part)
    return list(items.values())


def _identity(item: _Item) -> object:
    return frozenset(item.variables) if isinstance(item, Product) else item


def _check_count(count: int, node: Node) -> None:
    if count > MOST_TERMS:
        raise Misread(f"A formula may expand to at most {MOST_TERMS} terms.", node)


def _read_part(node: Node, depth: int) -> list:
    if node.kind == "brackets":
        (inner,) = node.children
        return [_read_group(inner, depth)] if inner.is_binary("|") else _read_sum(inner, depth)
    if node.is_binary(":", "*"):
        left, right = (_read_products(child, depth) for child in node.children)
        crossed = _cross(left, right, node)
        return crossed if node.text == ":" else [*left, *right, *crossed]
    if node.is_binary("^"):
        return _read_power(node, depth)
    if node.kind == "call" and node.text in ("s", "te"):
        return [read_smooth(node)]
    if node.kind == "call" and node.text == "offset":
        return [read_covariate(read_arguments(node, 1)[0][0])]
    if node.kind == "call" and node.text == "C":
        return [Product((read_factor(node),))]
    if node.is_binary("|"):
        raise Misread("Put a random effect in brackets, as in (1 | site).", node)
    if node.kind in ("binary", "unary", "number"):
        raise Misread(
            "Put arithmetic and comparisons inside I(), as in I(dose / 10). A name that starts "
            "with a digit or holds a sign goes in backticks.",
            node,
        )
    return [Product((Variable(read_covariate(node)),))]


def _read_products(node: Node, depth: int, start: Iterable[Product] = ()) -> list[Product]:
    items = _read_sum(node, depth, start)
    products = [item for item in items if isinstance(item, Product)]
    if len(products) < len(items):
        raise Misread(
            "Smooths, offsets and random effects can only be added to other terms. For a curve "
            "per group write s(x, by=g).",
            node,
        )
    if not products:
        raise Misread("No term is left here.", node)
    return products


def _cross(left: list[Product], right: list[Product], node: Node) -> list[Product]:
    crossed: dict[object, Product] = {}
    for first in left:
        for second in right:
            product = Product(tuple(dict.fromkeys(first.variables + second.variables)))
            crossed.setdefault(_identity(product), product)
        _check_count(len(crossed), node)
    return list(crossed.values())


def _read_power(node: Node, depth: int) -> list[Product]:
    """(a + b + c)^2 is every term and every pair."""
    base, exponent = node.children
    products = _read_products(base, depth)
    if len(products) == 1 or exponent.kind != "number" or exponent.text not in ("2", "3", "4"):
        raise Misread("Put a power inside I(), as in I(age^2).", node)
    result = products
    for _ in range(int(exponent.text) - 1):
        result = _cross(result, products, node)
    return sorted(result, key=lambda product: len(product.variables))


def _read_group(node: Node, depth: int) -> GroupSpec:
    effects, group = node.children
    products = _read_products(effects, depth, [INTERCEPT])
    return GroupSpec(tuple(products), read_column(group, "After the bar comes"))

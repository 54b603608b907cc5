"""The meaning of what stands inside a call: arithmetic, and the options of C(), s() and te()."""

import math

import polars as pl

from ogive.errors import listing
from ogive.formula.expressions import (
    FUNCTIONS,
    MOST_DEPTH,
    OPERATORS,
    Expression,
    column_of,
    evaluate_leniently,
)
from ogive.formula.specs import Direction, SmoothSpec, Variable
from ogive.formula.syntax import Misread, Node

LEAST_K, MOST_K = 4, 200
_TRUTHS = {"true": True, "false": False, "none": False}


def read_expression(node: Node, depth: int = 1) -> Expression:
    if depth >= MOST_DEPTH:
        raise Misread(f"An expression may chain at most {MOST_DEPTH} operations.", node)
    if node.kind == "name":
        return column_of(node.text)
    if node.kind == "number":
        if not math.isfinite(float(node.text)):
            raise Misread("This number is too large.", node)
        return Expression("number", number=float(node.text))
    if node.is_binary("==", "!=") and any(child.kind == "text" for child in node.children):
        other, text = sorted(node.children, key=lambda child: child.kind == "text")
        column = column_of(read_column(other, "Text can be compared only with"))
        return Expression("is" if node.text == "==" else "is not", (column,), text.text.strip())
    if node.kind == "brackets" or (node.kind == "unary" and node.text == "+"):
        return read_expression(node.children[0], depth + 1)
    if node.kind == "unary":
        op = "negative" if node.text == "-" else "not"
        return Expression(op, (read_expression(node.children[0], depth + 1),))
    if node.is_binary(*OPERATORS):
        return Expression(node.text, tuple(read_expression(c, depth + 1) for c in node.children))
    if node.kind == "call" and node.text in FUNCTIONS:
        (argument,), _ = read_arguments(node, 1)
        return Expression(node.text, (read_expression(argument, depth + 1),))
    if node.kind == "call":
        raise Misread(
            f"There is no function {node.text[:40]}() here. Arithmetic may use "
            f"{', '.join(FUNCTIONS)}; a term may also be C(), s(), te() or offset(). Put a name "
            "with brackets in backticks, as in `Weight (kg)`.",
            node,
        )
    if node.kind == "text":
        raise Misread('Text serves only to compare, as in I(sex == "M"). Names take `...`.', node)
    raise Misread("This has no meaning in arithmetic.", node)


def read_covariate(node: Node) -> Expression:
    expression = read_expression(node)
    if not expression.columns:
        raise Misread("This names no column.", node)
    return expression


def read_column(node: Node, subject: str) -> str:
    if node.kind == "call" and node.text == "C" and len(node.children) == 1:
        node = node.children[0]
    if node.kind != "name":
        raise Misread(f"{subject} the name of one column. Make that column first.", node)
    return node.text


def read_arguments(call: Node, count: int, *known: str) -> tuple[list[Node], dict[str, Node]]:
    """A call's `count` plain arguments, and its options by name."""
    plain = [child for child in call.children if child.kind != "option"]
    options: dict[str, Node] = {}
    for child in call.children:
        if child.kind != "option":
            continue
        if child.text not in known:
            takes = f"Its options are {listing(known)}." if known else "It takes none."
            raise Misread(f"{call.text}() has no option {child.text[:40]}=. {takes}", child)
        if child.text in options:
            raise Misread(f"{child.text}= is given twice.", child)
        options[child.text] = child.children[0]
    if len(plain) != count:
        wanted = "one argument" if count == 1 else "two arguments"
        hint = " For a surface write te(x, z); name options, as in k=10." * (call.text == "s")
        raise Misread(f"{call.text}() takes {wanted}, not {len(plain)}.{hint}", call)
    return plain, options


def read_factor(call: Node) -> Variable:
    (argument,), options = read_arguments(call, 1, "reference")
    reference = options.get("reference")
    if reference and reference.kind not in ("text", "name", "number"):
        raise Misread('reference= takes a level, as in reference="F".', reference)
    column = column_of(read_column(argument, "C() takes"))
    return Variable(column, True, reference.text if reference else None)


def read_smooth(call: Node) -> SmoothSpec:
    if call.text == "s":
        plain, options = read_arguments(call, 1, "k", "by", "power", "monotone", "cyclic")
    else:
        plain, options = read_arguments(call, 2, "k", "by")
    expressions = tuple(map(read_covariate, plain))
    if len(set(expressions)) < len(expressions):
        raise Misread("te() takes two different variables.", plain[1])
    by = options.get("by")
    spec = SmoothSpec(
        expressions,
        _read_sizes(options["k"], len(plain)) if "k" in options else (),
        None if by is None else by.text if by.kind == "text" else read_column(by, "by= takes"),
        _read_power(options["power"]) if "power" in options else None,
        _read_direction(options["monotone"]) if "monotone" in options else None,
        _read_cycle(options["cyclic"]) if "cyclic" in options else None,
    )
    if spec.cyclic is not None and (spec.monotone or spec.power not in (None, 1)):
        raise Misread("A cyclic smooth takes neither monotone= nor power=.", options["cyclic"])
    return spec


def _read_numbers(node: Node) -> tuple[float, ...]:
    """A number or a bracketed list of them. Each may be arithmetic, such as 1/3."""
    listed = node.kind == "tuple" or (node.kind == "call" and node.text == "c")
    numbers = []
    for item in node.children if listed else [node]:
        expression = read_expression(item)
        if expression.columns:
            raise Misread("A number is needed here.", item)
        values, undefined = evaluate_leniently(expression, pl.DataFrame({"row": [0]}))
        if undefined[0]:
            raise Misread("This is not a finite number.", item)
        numbers.append(float(values[0]))
    return tuple(numbers)


def _read_sizes(node: Node, count: int) -> tuple[int, ...]:
    sizes = _read_numbers(node)
    if len(sizes) not in (1, count) or any(k % 1 or not LEAST_K <= k <= MOST_K for k in sizes):
        raise Misread(f"k must be a whole number from {LEAST_K} to {MOST_K}.", node)
    return tuple(map(int, sizes)) * (count // len(sizes))


def _read_power(node: Node) -> float:
    powers = _read_numbers(node)
    if len(powers) != 1 or abs(powers[0]) > 5:
        raise Misread("power must be a number from -5 to 5; 0 takes the log.", node)
    return powers[0]


def _read_direction(node: Node) -> Direction | None:
    word = node.text.lower() if node.kind in ("name", "text") else ""
    if word == "decreasing":
        return "decreasing"
    if word != "increasing" and word not in _TRUTHS:
        raise Misread('monotone must be True, "increasing" or "decreasing".', node)
    return "increasing" if _TRUTHS.get(word, True) else None


def _read_cycle(node: Node) -> tuple[float, ...] | None:
    if node.kind == "name" and node.text.lower() in _TRUTHS:
        return () if _TRUTHS[node.text.lower()] else None
    ends = _read_numbers(node)
    if len(ends) not in (1, 2) or not 0 < ends[-1] - sum(ends[:-1]) < math.inf:
        raise Misread("cyclic must be True, a period such as 24, or ends such as (0, 24).", node)
    return ends

"""Formulas: text is parsed into data, and never executed."""

from ogive.formula.expressions import Expression, evaluate, quote
from ogive.formula.reading import parse_expression, parse_formula, rows_meeting
from ogive.formula.specs import Formula, GroupSpec, Product, SmoothSpec, Variable

__all__ = [
    "Expression",
    "Formula",
    "GroupSpec",
    "Product",
    "SmoothSpec",
    "Variable",
    "evaluate",
    "parse_expression",
    "parse_formula",
    "quote",
    "rows_meeting",
]

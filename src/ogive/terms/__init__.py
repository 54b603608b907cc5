"""Terms: what is learnt from the data (levels, knots, ranges), and the designs that it gives."""

from ogive.terms.grouped import Grouped
from ogive.terms.linear import Linear
from ogive.terms.smooth import Smooth

Term = Linear | Smooth | Grouped

__all__ = ["Grouped", "Linear", "Smooth", "Term"]

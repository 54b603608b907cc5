"""What the row loop is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.maths.design import Design
from ogive.maths.graph import Expr


@dataclass(frozen=True)
class Part:
    """Rows that share a formula. The target is the weighted sum of `log_density` over all parts.

    Observed, left-censored and right-censored rows are a part each. So is a prior that is not
    normal, with one row.
    """

    log_density: Expr  # of the keys of `predictors` and `data`; -inf or NaN rejects the point
    predictors: Mapping[Expr, Sequence[Design]]  # each is the sum of its designs times beta
    data: Mapping[Expr, np.ndarray]
    weights: np.ndarray

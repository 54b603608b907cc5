"""The default prior of a zero-inflated count is on its overall mean, not on mu.

The data fix (1 - share) mu far better than either factor. In those terms the posterior is a long
curved ridge, and in these it is straight.
"""

from collections.abc import Collection

import numpy as np

from ogive.inference.problem import BENDS, Bent, CoefficientMap
from ogive.maths.ops import softplus
from ogive.model.structure import Model


def dilution(
    model: Model, positions: np.ndarray, to: CoefficientMap, stated: Collection[str]
) -> Bent | None:
    """What to add to mu's intercept: -log(1 - share), at the share's centred intercept."""
    share, names = model.distribution.diluted_by, model.coefficient_names
    links = {predictor.parameter: predictor.link for predictor in model.predictors}
    intercepts = "mu.Intercept", f"{share}.Intercept"
    if share is None or (links["mu"], links[share]) != ("log", "logit"):
        return None
    if not set(intercepts) <= set(names) or any(n.split(".")[0] in ("mu", share) for n in stated):
        return None
    target, source = (positions[names.index(name)] for name in intercepts)
    mixing, spreading = np.zeros((to.offset.size, 1)), np.zeros((1, to.linear.shape[1]))
    own = np.flatnonzero(to.linear[source])[0]
    mixing[target], spreading[0, own] = 1, to.linear[source, own]
    return Bent(mixing, np.array([BENDS.index(softplus)]), to.offset[[source]], spreading)

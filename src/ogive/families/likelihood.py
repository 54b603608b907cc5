"""Maximum likelihood for a family with constant parameters."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import minimize

from ogive.families.sample import Sample
from ogive.maths.derivatives import gradient
from ogive.maths.evaluate import Function
from ogive.maths.graph import variable

if TYPE_CHECKING:
    from ogive.families.base import Family


def maximise_likelihood(
    family: type[Family], y: np.ndarray, trials: np.ndarray | None
) -> list[float]:
    sizes = np.ones(y.size) if trials is None else np.maximum(trials, 1)
    sample = Sample(y / sizes, sizes, family.support)
    parameters, guesses = family.parameters, family.start(sample)
    links = [p.domain.link for p in parameters]
    origin = np.array(
        [p.domain.link.apply(guesses.get(p.name, p.typical or 0)) for p in parameters]
    )
    units = np.array([sample.unit(p) for p in parameters])

    predictors = [variable(p.name) for p in parameters]
    knowns = [variable("y"), *([] if trials is None else [variable("trials")])]
    values = [link.inverse(each) for link, each in zip(links, predictors, strict=True)]
    log_density = family.log_density(knowns[0], *values, *knowns[1:])
    function = Function([*predictors, *knowns], [log_density, *gradient(log_density, predictors)])
    rows, counts = np.unique([y] if trials is None else [y, trials], axis=1, return_counts=True)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        with np.errstate(all="ignore"):
            means = np.array(function(*(origin + units * point), *rows)) @ counts / y.size
        if not np.isfinite(means).all():
            return np.inf, np.zeros(point.size)
        return -means[0], -means[1:] * units

    # BFGS's first steps are short, so it stays clear of the false optimum that a truncated
    # Box-Cox density has at a large sigma. Other starts guard against local optima in the shapes.
    axes = np.eye(len(parameters))
    starts = [0 * origin] + [
        sign * p.spread / 2 * axis
        for p, axis in zip(parameters, axes, strict=True)
        for sign in (-1, 1)
        if p.typical is not None
    ]
    with np.errstate(all="ignore"):
        searches = [
            minimize(objective, start, jac=True, method="BFGS", options={"gtol": 1e-9})
            for start in starts
        ]
        best = min(searches, key=lambda search: search.fun)
        if np.abs(best.jac).max() > 1e-6:  # a cusp, as power exponentials have below power 1
            options = {"xatol": 1e-9, "fatol": 1e-13, "maxfev": 4000}
            best = minimize(
                lambda x: objective(x)[0], best.x, method="Nelder-Mead", options=options
            )
    # An optimum on a boundary is reported just inside it.
    return [
        float(np.clip(link.invert(value), *np.nextafter([p.domain.lower, p.domain.upper], 0.5)))
        for p, link, value in zip(parameters, links, origin + units * best.x, strict=True)
    ]

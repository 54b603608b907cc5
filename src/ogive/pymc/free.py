"""The free variables of a regression in PyMC, and the coefficients and scales that they give."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval

from ogive.inference.problem import bend_function
from ogive.maths import ops as m
from ogive.maths.graph import ZERO, Expr, rewrite, variable
from ogive.model.blocks import Flat
from ogive.model.layout import Layout
from ogive.model.stated import Hyper
from ogive.pymc.centring import Centring
from ogive.pymc.graphs import to_pytensor
from ogive.terms import Grouped

_X = variable("x")


def _vector(
    name: str,
    log_densities: Callable[[], list[Expr]],
    quantiles: Sequence[Callable[[np.ndarray], np.ndarray]],
    start: np.ndarray,
    **options: Any,
) -> Any:
    """Independent variables, each with its own log density in `x` and its own quantiles."""

    def logp(value: Any) -> Any:
        position, chosen = variable("position"), ZERO
        for k, density in enumerate(log_densities()):
            chosen = m.where(position >= k, density, chosen)
        return to_pytensor([chosen], {_X: value, position: np.arange(len(quantiles))})[0]

    def random(rng: np.random.Generator, size: Any) -> np.ndarray:
        p = rng.random(size)
        return np.stack([quantile(p[..., k]) for k, quantile in enumerate(quantiles)], axis=-1)

    return pm.CustomDist(
        name,
        logp=logp,
        random=random,
        support_point=lambda rv, size: pt.full(size, start),
        shape=len(quantiles),
        class_name=f"ogive_{name}",
        **options,
    )


def _hyperparameters(hypers: Sequence[Hyper], start: np.ndarray) -> Any:
    ends = np.array([[each.kept.lower, each.kept.upper] for each in hypers])
    with np.errstate(divide="ignore"):
        lower, upper = np.transpose(
            [
                own if each.reference is None else np.log(own / each.reference)
                for own, each in zip(ends, hypers, strict=True)
            ]
        )
    interval = Interval(bounds_fn=lambda *inputs: (pt.constant(lower), pt.constant(upper)))
    return _vector(
        "hyperparameters",
        lambda: [each.sampled("x").log_prior for each in hypers],
        [each.quantile for each in hypers],
        start,
        default_transform=interval if np.isfinite([lower, upper]).any() else None,
    )


def _stated(flats: Sequence[Flat], centres: np.ndarray, spreads: np.ndarray) -> Any:
    """The parameters whose priors are not normal."""
    lines = [
        (flat, flat.start + flat.step * centre, flat.step * spread)
        for flat, centre, spread in zip(flats, centres.tolist(), spreads.tolist(), strict=True)
    ]

    def log_density(flat: Flat, start: float, step: float) -> Expr:
        u = variable("u")
        density = flat.stated.log_density(u) + math.log(step)
        return rewrite([density], lambda node: start + step * _X if node is u else node)[0]

    def quantile(flat: Flat, start: float, step: float, p: np.ndarray) -> np.ndarray:
        return (flat.stated.quantile(p) - start) / step

    return centres + spreads * _vector(
        "stated",
        lambda: [log_density(*line) for line in lines],
        [partial(quantile, *line) for line in lines],
        np.zeros(len(flats)),
    )


def _theta(layout: Layout, centring: Centring, hypers: Any) -> Any:
    prior = layout.unobserved.prior
    theta, normal = pt.zeros(len(prior.sd)), np.flatnonzero(np.isfinite(prior.sd))
    if normal.size:
        log_scales = pt.concatenate([hypers, pt.zeros(1)])[prior.scale[normal]]  # -1 is the zero
        sd = prior.sd[normal] * pt.exp(log_scales)
        spread = sd / pt.sqrt(1 + centring.information[normal] * sd**2)
        centre = centring.pull[normal] * spread  # in spreads
        # A support point, since `pm.do` and `pm.observe` refuse models with an `initval`.
        z = pm.CustomDist(
            "standardised",
            -centre,
            sd / spread,
            dist=lambda mean, width, size: pm.Normal.dist(mean, width, size=size),
            support_point=lambda rv, size, *_: pt.zeros(size),
            shape=normal.size,
            class_name="Normal",
        )
        theta = theta[normal].set((centre + z) * spread)
    if places := [flat.parameter for flat in layout.flats]:
        variances = 1 / centring.information[places]
        stated = _stated(layout.flats, centring.pull[places] * variances, np.sqrt(variances))
        theta = theta[places].set(stated)
    if (tilted := np.flatnonzero(prior.partner >= 0)).size:
        theta = theta[tilted].inc(hypers[prior.tilt[tilted]] * theta[prior.partner[tilted]])
    return theta


def _coefficients(layout: Layout, theta: Any) -> Any:
    mapping = layout.unobserved.coefficients
    shared, effects = theta[: mapping.linear.shape[1]], theta[mapping.linear.shape[1] :]
    beta = mapping.offset + pt.dot(mapping.linear, shared)
    if bent := mapping.bent:
        bend, inputs = bend_function(), (bent.shift + pt.dot(bent.spreading, shared), bent.kinds)
        (values,) = to_pytensor(bend.outputs[:1], dict(zip(bend.inputs, inputs, strict=True)))
        beta += pt.dot(bent.mixing, values)
    return pt.concatenate([beta, effects])[layout.positions] * layout.stretch


def _scales(layout: Layout, hypers: Any) -> Any:
    """Sds and correlations, as `Layout.unpack` gives them."""
    scales = pt.exp(hypers)
    for placed in layout.model.placed():
        if isinstance(placed.term, Grouped) and len(placed.term.scale_names) > placed.term.width:
            first, *others = range(placed.scales.start, placed.scales.stop)
            slopes, tilts = others[: placed.term.width - 1], others[placed.term.width - 1 :]
            shared = hypers[tilts] * scales[first]
            sds = pt.sqrt(scales[slopes] ** 2 + shared**2)
            scales = scales[slopes + tilts].set(pt.concatenate([sds, shared / sds]))
    return scales * np.array([each.reference or 1.0 for each in layout.hypers])


def coefficients_and_scales(layout: Layout, centring: Centring) -> tuple[Any, Any]:
    """Add the free variables to the open model."""
    hypers = _hyperparameters(layout.hypers, centring.hypers) if layout.hypers else pt.zeros(0)
    return _coefficients(layout, _theta(layout, centring, hypers)), _scales(layout, hypers)

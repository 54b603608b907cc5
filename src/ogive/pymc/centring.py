"""Coordinates in which NUTS finds a regression easy, chosen from the fit's own draws.

A smooth or a group effect makes a funnel if it is centred and the data are weak, and also if it
is non-centred and they are strong. So each parameter theta, whose prior sd is s, is written as

    theta = (pull + sqrt(precision) z) / precision,   precision = information + 1 / s^2,

which is non-centred where the data carry no information and centred where they carry much. The
prior on z is the one that this implies. These numbers therefore change the speed of a sampler,
and never the model.
"""

from dataclasses import dataclass

import numpy as np

from ogive.model.layout import Layout
from ogive.model.posterior import Posterior
from ogive.results.draws import thinned
from ogive.results.ranks import available_draws

_DRAWS = 1000
_SHARES = np.geomspace(0.01, 2, 24)  # candidates for the information, times the posterior variance


@dataclass(frozen=True)
class Centring:
    information: np.ndarray
    pull: np.ndarray
    hypers: np.ndarray  # where to start


def _theta(layout: Layout, coefficients: np.ndarray) -> np.ndarray:
    """The parameters behind (draws, coefficients), by Gauss and Newton's method."""
    mapping = layout.unobserved.coefficients
    entries, shared = mapping.linear.shape
    beta = np.zeros((len(coefficients), max(entries, layout.positions.max() + 1)))
    beta[:, layout.positions] = coefficients / layout.stretch
    seen = layout.positions[layout.positions < entries]
    theta = np.zeros((len(beta), shared))
    if mapping.bent is None:
        theta = np.linalg.lstsq(mapping.linear[seen], (beta[:, seen] - mapping.offset[seen]).T)[0].T
    else:
        point = theta[0]
        for k, wanted in enumerate(beta[:, seen]):
            for _ in range(30):
                step = np.linalg.lstsq(mapping.jacobian(point)[seen], wanted - mapping(point)[seen])
                size = np.abs(step[0]).max()
                point = point + step[0] / max(1, size)
                if size < 1e-2:
                    break
            theta[k] = point
    return np.hstack([theta, beta[:, entries:]])


def choose_centring(posterior: Posterior, layout: Layout) -> Centring:
    count, prior = min(_DRAWS, available_draws(posterior)), layout.unobserved.prior
    theta = _theta(layout, thinned(posterior.coefficients, count).T)
    scales = thinned(posterior.scales, count).T
    hypers = np.zeros((count, len(layout.hypers) + 1))  # an index of -1 reads the spare zero
    for k, hyper in enumerate(layout.hypers):
        if hyper.reference is not None:
            kept = np.clip(scales[:, k], *hyper.kept.ppf(np.array([1e-6, 1 - 1e-6])))
            hypers[:, k] = np.log(kept / hyper.reference)
    known = (prior.sd * np.exp(hypers[:, prior.scale])) ** -2.0

    # The information and pull under which the draws, given their scales, are likeliest.
    variance = np.maximum(theta.var(axis=0), 1e-24)
    best = np.full((3, len(variance)), -np.inf)
    for share in _SHARES:
        information = np.where(np.isfinite(prior.sd), share, 1) / variance
        precision = information + known
        pull = theta.sum(axis=0) / (1 / precision).sum(axis=0)
        fit = (np.log(precision) - precision * (theta - pull / precision) ** 2).sum(axis=0)
        best = np.where(fit > best[0], [fit, information, pull], best)
    # A tilted parameter's draws are not those of its own innovation, so it stays non-centred.
    information, pull = np.where(prior.partner >= 0, 0, best[1:])
    return Centring(information, pull, np.median(hypers[:, :-1], axis=0))

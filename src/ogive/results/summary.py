"""The table of a posterior's coefficients, constant parameters and scales."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from ogive.errors import ModelError
from ogive.families.links import LINKS, Link
from ogive.maths.convergence import mcse_mean
from ogive.model.posterior import Posterior, constant_parameters
from ogive.model.structure import Model
from ogive.priors.base import tail_probabilities
from ogive.priors.conjugate import Conjugate
from ogive.threads import in_parallel

_BLOCK = 2**16  # values at a time, so that they stay in the cache
_KINDS = {"eti": False, "equal-tailed": False, "hdi": True}


def _is_shortest(kind: str) -> bool:
    if not isinstance(kind, str) or kind.lower() not in _KINDS:
        raise ModelError(f"kind must be 'eti' (equal-tailed) or 'hdi' (shortest), not {kind!r}.")
    return _KINDS[kind.lower()]


def interval(draws: np.ndarray, prob: float = 0.9, kind: str = "eti") -> np.ndarray:
    """The lower and upper ends for draws of shape (n,), (n, Q) or (chains, n, Q)."""
    tails = tail_probabilities(prob)
    flat = draws.reshape(-1, draws.shape[-1]) if draws.ndim > 2 else draws
    if not _is_shortest(kind):
        return np.quantile(flat, tails, axis=0)
    ordered = np.sort(flat, axis=0)
    span = min(int(prob * len(ordered)), len(ordered) - 1)
    start = np.argmin(ordered[span:] - ordered[: len(ordered) - span], axis=0)
    return np.take_along_axis(ordered, np.stack([start, start + span]), axis=0)


def main_names(model: Model) -> list[str]:
    """The summary's rows that people read: not a spline's weights, nor each group's effect."""
    constants = constant_parameters(model)
    names = []
    for placed in model.placed():
        if placed.term.scale_names:
            names += model.scale_names[placed.scales]
        elif placed.parameter in constants:
            names.append(placed.parameter)
        else:
            names += model.coefficient_names[placed.coefficients]
    return names


def summary(posterior: Posterior, prob: float = 0.9, kind: str = "eti") -> pl.DataFrame:
    names, draws = posterior.quantities()
    if (exact := posterior.exact) is None:
        blocks = np.array_split(draws, min(len(names), 1 + draws.size // _BLOCK), axis=2)
        *described, error = np.hstack(in_parallel(partial(_describe, prob, kind), blocks))
    else:
        predictor = posterior.model.predictors[0]
        links = [LINKS["identity" if n == predictor.parameter else predictor.link] for n in names]
        described = list(np.array([_exactly(exact, link, prob, kind) for link in links]).T)
        error = np.zeros(len(names))
    diagnostics = posterior.diagnostics
    return pl.DataFrame(
        {
            "name": list(names),
            **dict(zip(("mean", "sd", "lower", "upper"), described, strict=True)),
            "ess_bulk": diagnostics.ess_bulk,
            "ess_tail": diagnostics.ess_tail,
            "r_hat": diagnostics.r_hat,
            "mcse": error,
        }
    )


def _describe(prob: float, kind: str, draws: np.ndarray) -> np.ndarray:
    """The mean, sd, interval and Monte Carlo error of each quantity."""
    draws = np.ascontiguousarray(draws.transpose(2, 0, 1)).transpose(1, 2, 0)
    moments = draws.mean(axis=(0, 1)), draws.std(axis=(0, 1), ddof=1)
    return np.vstack([*moments, interval(draws, prob, kind), mcse_mean(draws)])


def _exactly(exact: Conjugate, link: Link, prob: float, kind: str) -> list[float]:
    """The mean, sd and interval of a conjugate posterior on a link's scale."""
    if link.name == "identity":
        ends = exact.hdi(prob) if _is_shortest(kind) else exact.interval(prob)
        return [exact.mean(), exact.sd(), *ends]

    def quantile(p: np.ndarray) -> np.ndarray:
        return link.apply(exact.ppf(p).clip(*np.nextafter(exact.bounds, 0.5)))

    # The trapezium rule over normal scores converges geometrically.
    scores = np.linspace(-8, 8, 161)
    values, weights = quantile(LINKS["probit"].invert(scores)), np.exp(-(scores**2) / 2)
    mean = np.average(values, weights=weights)
    sd = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    below = _shortest_start(quantile, prob) if _is_shortest(kind) else tail_probabilities(prob)[0]
    return [mean, sd, *np.sort(quantile(np.array([below, below + prob])))]


def _shortest_start(quantile: Callable[[np.ndarray], np.ndarray], prob: float) -> float:
    from scipy.optimize import minimize_scalar

    def width(below: float) -> float:
        return np.ptp(quantile(np.array([below, below + prob])))

    return minimize_scalar(width, bounds=(0, 1 - prob), options={"xatol": 1e-10}).x

"""A fit as the `DataTree` that ArviZ reads."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from ogive import __version__
from ogive.errors import ModelError
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.model.request import require_whole
from ogive.pymc.extra import require
from ogive.pymc.naming import ROW, named_quantities, response_name
from ogive.results.draws import Predictions
from ogive.results.scores import log_likelihood
from ogive.results.simulation import simulate

_USUAL_VALUES = 50_000_000  # rows times draws in a group, which is 400 MB
_MOST_VALUES = 250_000_000
_LEAST_DRAWS = 25  # per chain


def to_arviz(
    posterior: Posterior,
    observations: Observations | None,
    *,
    draws: int | None = None,
    seed: int = 0,
) -> Any:
    """`draws` is how many of each chain the groups about rows keep; 0 leaves those groups out."""
    require("xarray")
    import xarray as xr

    values = posterior.quantities()[1]
    chains, length, _ = values.shape
    coords = {"chain": np.arange(chains), "draw": np.arange(length)}
    named = named_quantities(posterior.model)
    variables = {n.name: (("chain", "draw", *n.coords), values[..., n.place]) for n in named}
    labels = {dim: names for each in named for dim, names in each.coords.items()}
    groups = {"posterior": xr.Dataset(variables, coords | labels)}
    if draws is not None:
        draws = require_whole("draws", draws, 0, _MOST_VALUES)
    if observations is not None and draws != 0:
        kept = _kept_draws(chains, length, int(observations.counts.sum()), draws)
        groups |= _row_groups(posterior, observations, kept, require_whole("seed", seed, 0, 2**63))
    for group in groups.values():
        group.attrs = {"inference_library": "ogive", "inference_library_version": __version__}
    return xr.DataTree.from_dict(groups)


def _kept_draws(chains: int, length: int, rows: int, wanted: int | None) -> np.ndarray:
    count = min(length, wanted or max(_LEAST_DRAWS, _USUAL_VALUES // (chains * rows)))
    if count * chains * rows > _MOST_VALUES:
        raise ModelError(
            f"{count * chains:,} draws for {rows:,} observations need "
            f"{count * chains * rows * 16e-9:.0f} GB. Ask for fewer per chain with draws=, or for "
            "draws=0, which gives the posterior alone."
        )
    return np.arange(count) * length // count


def _row_groups(
    posterior: Posterior, observations: Observations, kept: np.ndarray, seed: int
) -> dict[str, Any]:
    import xarray as xr

    labels = observations.rows
    if (observations.counts != 1).any():  # LOO leaves out an observation, not a row of them
        observations = observations.take(
            np.repeat(np.arange(labels.size), observations.counts.astype(np.intp))
        )
        labels = np.arange(observations.y.size)
    # Without `exact`, so that every group follows the posterior's own draws.
    thinned = replace(
        posterior,
        coefficients=posterior.coefficients[:, kept],
        scales=posterior.scales[:, kept],
        record=structs.replace(posterior.record, exact=None),
    )
    chains = len(thinned.coefficients)
    predictions = Predictions(thinned, observations.frame, draws=chains * kept.size)
    densities = np.full((predictions.size, labels.size), np.nan)
    for rows in predictions.blocks():
        densities[:, rows] = log_likelihood(predictions, observations, rows).T
    replicates, y = simulate(thinned, observations.frame, predictions.size, seed), observations.y
    if observations.family.support.discrete and np.isfinite(replicates.sum() + y.sum()):
        replicates, y = replicates.astype(np.int64), y.astype(np.int64)  # ArviZ plots by type

    name = response_name(posterior.model)
    coords = {"chain": np.arange(chains), "draw": kept, ROW: labels}
    groups = {
        group: xr.Dataset({name: (tuple(coords), each.reshape(chains, kept.size, -1))}, coords)
        for group, each in (("log_likelihood", densities), ("posterior_predictive", replicates))
    }
    groups["observed_data"] = xr.Dataset({name: (ROW, y)}, {ROW: labels})
    if observations.side.any():
        groups["constant_data"] = xr.Dataset({"censored": (ROW, observations.side)}, {ROW: labels})
    return groups

"""How long PyMC with nutpie takes to reach the effective sample size of an Ogive fit."""

import time
from unittest import mock

import numpy as np
import nutpie

from benchmarks import plain_pymc
from ogive.maths.convergence import diagnose
from ogive.pymc import distributions, regression

CHAINS, DRAWS = 2, 500


def prepare(fit, plain):
    """The fit's own model, with Ogive's density or a `plain` one. Compiling is not timed."""
    summary = fit.summary()
    wanted = min(summary["ess_bulk"].min(), summary["ess_tail"].min())
    with mock.patch.object(regression, "distributions", plain_pymc if plain else distributions):
        model = fit.to_pymc()
    compiled = nutpie.compile_pymc_model(model)

    names = [each.name for each in model.deterministics]  # the rows of Ogive's summary

    def sample():
        start = time.perf_counter()
        trace = nutpie.sample(
            compiled, draws=DRAWS, chains=CHAINS, adaptation="low_rank", seed=1, progress_bar=False
        )
        seconds = time.perf_counter() - start
        # Warm-up is paid once, so only the share of gradients spent on draws is scaled.
        drawing = float(trace["sample_stats"]["n_steps"].sum())
        share = drawing / (drawing + float(trace["warmup_sample_stats"]["n_steps"].sum()))
        return seconds * (1 - share + share * wanted / _least_ess(trace["posterior"], names))

    return sample


def _least_ess(posterior, names):
    draws = [posterior[name].to_numpy().reshape(CHAINS, DRAWS, -1) for name in names]
    found = diagnose(np.concatenate(draws, axis=2))
    return np.nanmin([found.ess_bulk, found.ess_tail])

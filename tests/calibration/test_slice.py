"""A quick seeded slice of `python -m calibration`."""

import numpy as np
import pytest
from scipy import stats

from calibration import convergence, coverage, ranks
from calibration.populations import TYPICAL
from ogive.families import FAMILIES


def test_every_family_is_in_the_suite():
    assert set(TYPICAL) == set(FAMILIES)


@pytest.mark.parametrize(("shift", "stretch"), [(0.7, 1), (0, 1.8), (0, 0.45)])
def test_the_rank_test_sees_a_biased_narrow_or_wide_posterior(shift, stretch):
    truths = np.random.default_rng(0).normal(size=(200, 20))
    assert ranks.uniformity(stats.norm.cdf(truths)).min() > ranks.LEVEL / 20
    assert np.median(ranks.uniformity(stats.norm.cdf(shift + stretch * truths))) < 1e-5


def test_ranks_are_uniform():
    names = ["family NO", "term cyclic", "term group"]
    cases, quantities = ranks.simulate(names, scale=0.3)
    assert cases["not converged"].sum() == 0
    assert quantities["p"].min() > ranks.LEVEL / quantities.height
    assert 2.5 < quantities["above 95%"].mean() < 7.5


def test_centile_intervals_cover_a_fixed_truth():
    results = coverage.simulate(scale=0.7, scenarios=["NO, spread triples"], sizes=[120])
    (found,) = coverage.by_size(results).to_dicts()
    assert found["not converged"] == 0
    assert abs(found["coverage %"] - 90) < 3 * found["standard error"] < 10


def test_small_data_sets_converge_under_wrong_models_too():
    numbers = [n for n in range(42) if convergence.data_set(n)[0]["data"].height < 500]
    results = convergence.simulate(numbers)
    assert results["flaw"].n_unique() >= 4
    assert results["outcome"].to_list() == ["converged"] * len(numbers)

import numpy as np
import pytest
from arviz_stats.base import array_stats

from ogive.maths.convergence import diagnose, mcse_mean


@pytest.fixture(params=[300, 501])
def draws(request):
    """Chains that are sticky, antithetic, tied, skewed, shifted or of unequal spread."""
    rng = np.random.default_rng(request.param)
    chains = rng.normal(size=(4, request.param, 6))
    for t in range(1, request.param):
        chains[:, t] += [0.9, -0.4, 0, 0.5, 0.3, 0] * chains[:, t - 1]
        stuck = rng.random(4) < 0.5
        chains[stuck, t, 2] = chains[stuck, t - 1, 2]
    chains[..., 3] = np.exp(chains[..., 3])
    chains[0, :, 4] += 0.5
    chains[0, :, 5] *= 2
    return chains


def test_diagnostics_match_arviz(draws):
    found, axes = diagnose(draws), {"chain_axis": 0, "draw_axis": 1}
    assert found.r_hat == pytest.approx(array_stats.rhat(draws, **axes), abs=2e-4)
    assert found.ess_bulk == pytest.approx(array_stats.ess(draws, **axes), rel=0.01)
    tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)
    assert found.ess_tail == pytest.approx(tail, rel=0.02)
    assert mcse_mean(draws) == pytest.approx(array_stats.mcse(draws, **axes), rel=0.01)


def test_failing_names_the_unmixed_quantities(draws):
    assert {0, 4, 5} <= set(diagnose(draws).failing())
    assert 1 not in diagnose(draws).failing()


def test_chains_stuck_or_not_finite_fail():
    stuck = np.arange(4.0).repeat(500).reshape(4, 500, 1)
    assert diagnose(np.dstack([stuck, 0 * stuck, np.nan * stuck])).failing().size == 3

"""Leave-one-out predictive densities from one fit, and their totals under weights and designs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ogive.checks.cases import Cases
from ogive.checks.psis import leave_one_out, reliable_k
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.results.draws import Predictions
from ogive.results.ranks import available_draws
from ogive.results.scores import log_likelihood

THOROUGH = 8_000_000  # rows times draws
_LEAST_DRAWS = 64
# Below this multiple of their mean, importance ratios have no tail that smoothing would change.
_GENTLE = 3.0


@dataclass(frozen=True)
class Loo:
    """One value for each of `cases`."""

    cases: Cases
    left_out: np.ndarray
    left_in: np.ndarray
    unreliable: np.ndarray  # Pareto k is too high for the number of draws
    k: np.ndarray

    @property
    def elpd(self) -> float:
        return float(np.sum(self.cases.weights * self.left_out))

    @property
    def se(self) -> float:
        return _standard_error(self.cases, self.left_out)

    @property
    def p_loo(self) -> float:
        return float(np.sum(self.cases.weights * self.left_in)) - self.elpd

    def minus(self, other: Loo) -> tuple[float, float]:
        """The difference in elpd, and its standard error."""
        return self.elpd - other.elpd, _standard_error(self.cases, self.left_out - other.left_out)


def _standard_error(cases: Cases, values: np.ndarray) -> float:
    if not np.isfinite(values).all():
        return np.inf
    deviations = cases.weights * (values - np.average(values, weights=cases.weights))
    return float(np.sqrt(cases.variances(sparse.csr_array(deviations[None]))[0]))


def loo(posterior: Posterior, observations: Observations, effort: int = THOROUGH) -> Loo:
    """PSIS-LOO. One person is left out at a time, whatever the weight or frequency of the row.

    If `effort` allows, every draw is used. Otherwise all rows get a few draws, and those whose
    importance ratios vary much are done again with more.
    """
    size, available = observations.y.size, available_draws(posterior)
    found = np.empty((size, 3))
    unreliable = np.zeros(size, dtype=bool)
    pending, used = np.ones(size, dtype=bool), 0
    for is_last in (False, True):
        draws = min(max(effort // max(int(pending.sum()), 1), _LEAST_DRAWS), available)
        if draws <= used or not pending.any():
            break
        gentle = 1 if draws == available and not is_last else _GENTLE
        found[pending] = _estimates(posterior, observations, pending, draws, gentle)[pending]
        unreliable[pending] = ~(found[pending, 2] <= reliable_k(draws))
        pending, used, effort = pending & (found[:, 2] != -np.inf), draws, effort // 4
    cases = Cases.of(observations, np.ones(size, dtype=bool), repeat=False)
    left_out, left_in, k = found[cases.rows].T
    return Loo(cases, left_out, left_in, unreliable[cases.rows], k)


def _estimates(
    posterior: Posterior, observations: Observations, where: np.ndarray, draws: int, gentle: float
) -> np.ndarray:
    predictions = Predictions(posterior, observations.frame, draws=draws)

    def work(rows: np.ndarray) -> np.ndarray:
        values = log_likelihood(predictions, observations, rows)
        return np.column_stack(leave_one_out(values, gentle))

    return predictions.each_row(work, (3,), where=where, keys=[observations.y, observations.side])

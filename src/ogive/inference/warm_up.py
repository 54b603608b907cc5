"""Tune the chains: refit the surrogate to their draws, and set the steps by their acceptance."""

import numpy as np

from ogive.inference.chains import Ensemble
from ogive.inference.moves import PATH_ACCEPTANCE, REMAINDER, SCALE_ACCEPTANCE
from ogive.inference.surrogates import averaged_surrogate
from ogive.progress import Advance

_COSTLY = 4e6  # operations in a pass, beyond which passes are rationed
_MOST_KICKS = 48


def _adapt(ensemble: Ensemble, records: np.ndarray, rejection: float) -> bool:
    """Steer towards this share of rejected paths, and say whether the tuning was about right."""
    tuning, count = ensemble.tuning, ensemble.target.start.size
    by_chain = 1 - records[..., PATH_ACCEPTANCE].mean(axis=1)
    # Rejections fall with the square of the step, and a stuck chain counts for more.
    excess = (2 * by_chain.mean() + by_chain.max()) / 3 / rejection
    change = float(np.clip(np.sqrt(excess), 0.7, 2))
    tuning.kicks = float(np.clip(tuning.kicks * change, 1, _MOST_KICKS))
    settled = change < 1.35
    accepted = records[..., SCALE_ACCEPTANCE].mean() if count else 1
    if accepted < 0.6 and tuning.blocks < count:
        tuning.blocks = min(count, tuning.blocks * 2)
        settled = False
    elif accepted < 0.35:
        tuning.stride, settled = max(tuning.stride / 2, 0.1), False
    elif accepted > 0.85 and tuning.stride < 1:
        tuning.stride *= 2
    elif accepted > 0.8:
        tuning.blocks = (tuning.blocks + 1) // 2
    return settled


def refit(ensemble: Ensemble, draws: np.ndarray, slopes: int, curvatures: int) -> None:
    pooled, size = draws.reshape(-1, draws.shape[2]), ensemble.target.size
    chosen = pooled[np.linspace(0, len(pooled) - 1, min(slopes, len(pooled))).astype(int), :size]
    surrogate = averaged_surrogate(ensemble.target, np.ascontiguousarray(chosen), curvatures)
    ensemble.use(surrogate, np.median(pooled[:, size:], axis=0))


def _one_pass_serves(ensemble: Ensemble, advance: Advance) -> bool:
    """With many rows the surrogate may be so good that its own draws are nearly always accepted."""
    kicks, ensemble.tuning.kicks = ensemble.tuning.kicks, 0
    records = ensemble.run(12, advance, "Warming up")[1][:, 2:]
    if records[..., PATH_ACCEPTANCE].mean() > 0.65 and records[..., REMAINDER].std() < 0.6:
        return True
    ensemble.tuning.kicks = kicks
    return False


def warm_up(ensemble: Ensemble, advance: Advance, rejection: float = 0.15, effort: int = 1) -> None:
    is_costly = ensemble.target.likelihood.cost > _COSTLY
    may_skip = is_costly and effort == 1
    length = (8 if is_costly else 12) * effort
    for round_number in range(8):
        if may_skip and round_number < 3 and _one_pass_serves(ensemble, advance):
            return
        settled = _adapt(ensemble, ensemble.run(length, advance, "Warming up")[1], rejection)
        if settled and round_number >= 2:
            return
        draws, records = ensemble.run(length, advance, "Warming up")
        _adapt(ensemble, records, rejection)
        refit(ensemble, draws, 4 * length, (4 if is_costly else 10) * effort)

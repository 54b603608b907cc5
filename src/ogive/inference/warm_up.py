"""Tune the chains: refit the surrogate to their draws, and set the steps by their acceptance."""

import numpy as np

from ogive.inference.chains import Ensemble
from ogive.inference.moves import PATH_ACCEPTANCE, REMAINDER, SCALE_ACCEPTANCE
from ogive.inference.surrogates import averaged_surrogate
from ogive.inference.target import Target
from ogive.progress import Advance

_CHEAP, _COSTLY = 1e5, 4e6  # operations in a pass, by which passes are rationed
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


def _try_shortcuts(ensemble: Ensemble, advance: Advance) -> bool:
    """Save passes where the surrogate is so good that its own draws are mostly accepted."""
    tuning = ensemble.tuning
    tuning.quick = 1
    records = ensemble.run(16, advance, "Warming up")[1][:, 2:]
    accepted = records[..., PATH_ACCEPTANCE].mean()
    if accepted < 0.65 or records[..., REMAINDER].std() > 0.6:
        tuning.quick = 0
        return False
    # Some paths remain, to reach any tail that is heavier than the surrogate's.
    tuning.quick, tuning.blocks, tuning.kicks = 0.9 if accepted > 0.8 else 0.75, 0, 1.2
    return True


def warm_up_on_sketch(ensemble: Ensemble, exact: Target, advance: Advance) -> bool:
    """Tune on the sketch, then hand the accept step to `exact`. Says whether that works well."""
    for _ in range(2):
        draws, records = ensemble.run(10, advance, "Warming up")
        _adapt(ensemble, records, rejection=0.05)
        refit(ensemble, draws[:, 3:], slopes=28, curvatures=4)
    ensemble.judge_by(exact)
    ensemble.tuning.blocks = 0
    return ensemble.run(10, advance, "Warming up")[1][..., PATH_ACCEPTANCE].mean() > 0.6


def warm_up(ensemble: Ensemble, advance: Advance, rejection: float = 0.15, effort: int = 1) -> None:
    cost, tuning = ensemble.target.likelihood.cost, ensemble.tuning
    is_costly, may_skimp = cost > _COSTLY, effort == 1 and cost > _CHEAP
    length, curvatures = (6, 4) if is_costly else (8, 6) if may_skimp else (16, 10)
    for round_number in range(8):
        if may_skimp and 1 - is_costly <= round_number <= 2 and _try_shortcuts(ensemble, advance):
            return
        records = ensemble.run(length * effort, advance, "Warming up")[1]
        if _adapt(ensemble, records, rejection) and round_number >= 2:
            if may_skimp and records[..., SCALE_ACCEPTANCE].mean() > 0.8:
                tuning.blocks //= 2
            return
        draws, records = ensemble.run(length * effort, advance, "Warming up")
        _adapt(ensemble, records, rejection)
        refit(ensemble, draws, 4 * length * effort, curvatures * effort)

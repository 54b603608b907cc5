"""Tune the chains: refit the surrogate to their draws, and set the steps by their acceptance."""

import numpy as np

from ogive.inference.chains import Ensemble
from ogive.inference.marginal import Marginal
from ogive.inference.moves import OUT_OF_BOUNDS, PATH_ACCEPTANCE, REMAINDER, SCALE_ACCEPTANCE
from ogive.inference.surrogates import averaged_surrogate, spaced
from ogive.progress import Advance

_CHEAP, _COSTLY = 1e5, 4e6  # operations in a pass, by which passes are rationed
_PER_PARAMETER = 500  # operations that a draw takes to place and to diagnose
_MOST_ROUNDS = 8


def _most_kicks(ensemble: Ensemble) -> float:
    """In a path, on average."""
    return float(np.clip(5e7 / (ensemble.target.likelihood.cost + 1), 6, 80))


def _adapt(ensemble: Ensemble, records: np.ndarray, rejection: float) -> bool:
    """Steer towards this share of rejected paths, and say whether the tuning was about right."""
    tuning, count = ensemble.tuning, ensemble.target.start.size
    by_chain = 1 - records[..., PATH_ACCEPTANCE].mean(axis=1)
    if tuning.kicks > 6:  # finer steps do not keep a path within a parameter's bounds
        by_chain -= records[..., OUT_OF_BOUNDS].mean(axis=1)
        tuning.short = 0.2
    # Rejections fall with the square of the step, and a stuck chain counts for more.
    excess = (2 * by_chain.mean() + by_chain.max()) / 3 / rejection
    change = float(np.clip(np.sqrt(abs(excess)), 0.7, 2))
    tuning.kicks = float(np.clip(tuning.kicks * change, 1, 30 * _most_kicks(ensemble)))
    tuning.turns = min(tuning.turns, _most_kicks(ensemble) / tuning.kicks)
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
    chosen = spaced(pooled, slopes)[:, :size]
    surrogate = averaged_surrogate(ensemble.target, np.ascontiguousarray(chosen), curvatures)
    ensemble.use(surrogate, np.median(pooled[:, size:], axis=0))


def _try_shortcuts(ensemble: Ensemble, advance: Advance) -> bool:
    """Save passes where the surrogate is so good that its own draws are mostly accepted."""
    tuning = ensemble.tuning
    tuning.quick = 1
    records = ensemble.run(16, advance, "Warming up")[1][:, 2:]
    accepted = records[..., PATH_ACCEPTANCE].mean()
    if accepted < 0.73 or records[..., REMAINDER].std() > 0.55:
        tuning.quick = 0
        return False
    # Some paths remain, to reach any tail that is heavier than the surrogate's.
    tuning.quick, tuning.blocks, tuning.kicks = 0.9 if accepted > 0.8 else 0.75, 0, 1.2
    return True


def lengthen_paths(ensemble: Ensemble, draws: np.ndarray) -> None:
    """A quarter turn crosses the surrogate, so a wider posterior needs a longer path."""
    pooled, size = draws.reshape(-1, draws.shape[2]), ensemble.target.size
    marginal, rng = Marginal(ensemble.target, ensemble.surrogate), np.random.default_rng(0)
    hypers = rng.choice(pooled[:, size:], 60)
    expected = np.var([marginal.theta_at(h, rng.standard_normal(size)) for h in hypers], axis=0)
    widest = np.sqrt(np.fmax.reduce(pooled[:, :size].var(axis=0) / expected, initial=1))
    tuning = ensemble.tuning
    wanted = max(tuning.turns, min(widest, 12) if widest > 2.2 else 1)
    tuning.turns = float(min(wanted, _most_kicks(ensemble) / tuning.kicks))


def warm_up(ensemble: Ensemble, advance: Advance, rejection: float, effort: int = 1) -> None:
    cost, tuning = ensemble.target.likelihood.cost, ensemble.tuning
    is_costly, may_skimp = cost > _COSTLY, effort == 1 and cost > _CHEAP
    length, curvatures = (6, 4) if is_costly else (8, 6) if may_skimp else (16, 10)
    # One-pass draws are more often rejected, so they pay only if the passes are most of the work.
    may_cut_short = may_skimp and cost > _PER_PARAMETER * ensemble.target.size
    for round_number in range(_MOST_ROUNDS):
        is_due = 1 - is_costly <= round_number <= 2
        if may_cut_short and is_due and _try_shortcuts(ensemble, advance):
            return
        records = ensemble.run(length * effort, advance, "Warming up")[1]
        settled = _adapt(ensemble, records, rejection)
        if (settled and round_number >= 2) or round_number == _MOST_ROUNDS - 1:
            break
        draws, records = ensemble.run(length * effort, advance, "Warming up")
        _adapt(ensemble, records, rejection)
        refit(ensemble, draws, 4 * length * effort, curvatures * effort)
        if tuning.kicks > 4 and round_number > 0 and records[..., PATH_ACCEPTANCE].mean() > 0.7:
            lengthen_paths(ensemble, draws)
    if may_skimp and records[..., SCALE_ACCEPTANCE].mean() > 0.85:
        tuning.blocks //= 2
    low, middle = np.quantile(records[..., REMAINDER], [0.16, 0.5]).tolist()
    if middle - low > 0.5:
        tuning.usual = 2 * middle - low, 1 + middle - low


def retune(ensemble: Ensemble, draws: np.ndarray, failures: int, advance: Advance) -> None:
    """Learn from draws that mixed too slowly, and take more care."""
    tuning = ensemble.tuning
    tuning.quick, tuning.short, tuning.blocks = 0, 0.15, max(tuning.blocks, 1)
    tuning.turns = 1 + failures / 2
    refit(ensemble, draws, slopes=200, curvatures=30)
    lengthen_paths(ensemble, draws)
    warm_up(ensemble, advance, rejection=0.12, effort=1 + failures)

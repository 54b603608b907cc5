"""Draw until every reported quantity has converged, retuning if that is too slow."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ogive.inference.chains import Ensemble
from ogive.inference.correction import CorrectedEnsemble, PoorSketchError
from ogive.inference.factor import link_lapack
from ogive.inference.mode import find_mode
from ogive.inference.problem import Problem
from ogive.inference.reduction import is_reducible, sketch_at_peak
from ogive.inference.target import Target
from ogive.inference.warm_up import retune, warm_up
from ogive.maths.convergence import LEAST_ESS, Diagnostics, diagnose
from ogive.progress import Advance
from ogive.threads import one_blas_thread

type Report = Callable[[np.ndarray, np.ndarray], np.ndarray]

_FIRST_DRAWS, _MOST_KEPT = 1200, 4000  # over all chains
# The most iterations over all chains in each attempt, the most operations (2e9 to a second), and
# the passes over the rows that are added to those, so that many rows earn time.
_BUDGETS = ((6_000, 6e9, 3_600), (24_000, 2e10, 7_200), (250_000, 8e10, 60_000))
_HOPELESS_R_HAT = 1.8  # after retuning


@dataclass(frozen=True)
class Run:
    theta: np.ndarray
    hypers: np.ndarray
    reported: np.ndarray
    diagnostics: Diagnostics

    @property
    def converged(self) -> bool:
        return self.diagnostics.converged


def sample(
    problem: Problem,
    report: Report,
    *,
    seed: int,
    draws: int | None = None,
    chains: int = 4,
    advance: Advance = lambda stage, done, total: None,
) -> Run:
    """Keep at least `draws` a chain. `report` maps theta and the hypers to what must converge."""
    advance("Finding the peak", 0, 1)
    link_lapack()
    with one_blas_thread, np.errstate(all="ignore"):
        if is_reducible(problem):
            target, sketch, peak = sketch_at_peak(problem)
            with suppress(PoorSketchError):
                corrected = CorrectedEnsemble(target, sketch, peak, seed, chains)
                return _converge(corrected, report, draws, chains, advance)
            peak = find_mode(target, near=peak)
        else:
            target = Target(problem)
            peak = find_mode(target)
        return _converge(Ensemble(target, *peak, seed, chains), report, draws, chains, advance)


def _converge(
    ensemble: Ensemble, report: Report, draws: int | None, chains: int, advance: Advance
) -> Run:
    warm_up(ensemble, advance, rejection=0.15)
    for attempt, (most, patience, passes) in enumerate(_BUDGETS, 1):
        patience += passes * ensemble.pass_cost()
        most = int(min(most, patience / ensemble.cost()))
        is_last = attempt == len(_BUDGETS)
        run = _draw(ensemble, report, draws, chains, most, is_last, advance)
        is_hopeless = attempt > 1 and not run.diagnostics.r_hat.max() < _HOPELESS_R_HAT
        if run.converged or is_last or is_hopeless:
            break
        retune(ensemble, np.concatenate([run.theta, run.hypers], axis=2), attempt, advance)
    return run


def _draw(
    ensemble: Ensemble,
    report: Report,
    least: int | None,
    chains: int,
    most: int,
    is_last: bool,
    advance: Advance,
) -> Run:
    """Extend the chains while they look set to converge within `most` iterations."""
    size = ensemble.target.size
    # The more quantities there are, the more draws it takes for none to fail R-hat by chance.
    first = min(_FIRST_DRAWS * max(1, math.log10(size) - 1), max(most, 200))
    wanted = max(least or 0, math.ceil(first / chains))
    room = max(2 * (least or 0), _MOST_KEPT // chains)
    kept, thinning = np.empty((chains, 0, size + ensemble.target.start.size)), 1
    suspects = np.zeros(0, dtype=int)
    while True:
        while wanted > room:
            kept, wanted, thinning = kept[:, 1::2], math.ceil(wanted / 2), 2 * thinning
        stage = "Sampling further" if kept.size else "Sampling"
        new = ensemble.draw(max(wanted - kept.shape[1], 1) * thinning, advance, stage)
        kept = np.concatenate([kept, new[:, thinning - 1 :: thinning]], axis=1)
        theta, hypers = kept[..., :size], kept[..., size:]
        reported = report(theta, hypers)
        diagnostics = diagnose(reported[..., suspects])
        if is_whole := diagnostics.converged:
            diagnostics = diagnose(reported)
            suspects = diagnostics.failing()[:50]
        if not suspects.size:
            break
        done = chains * kept.shape[1] * thinning
        # R-hat is noisy at first, so the outlook goes by ESS: twice the least passes R-hat too.
        needed = done * 2 * LEAST_ESS / np.nan_to_num(diagnostics.ess_bulk.min(), nan=1e-3)
        if done >= 2 * most or needed > most * (np.clip(most / done, 2, 8) if is_last else 2):
            break
        wanted = math.ceil(kept.shape[1] * np.clip(diagnostics.shortfall().max() ** 0.7, 1.2, 2))
    diagnostics = diagnostics if is_whole else diagnose(reported)
    return Run(theta, hypers, reported, diagnostics)

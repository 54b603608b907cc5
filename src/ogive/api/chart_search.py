"""`og.chart`'s search: bases large enough for the data, then the simplest family that will do."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from ogive.api.chart_candidates import Candidate
from ogive.api.fitted import Fit
from ogive.checks.loo import Loo, loo
from ogive.checks.pilot import Pilot
from ogive.errors import ConvergenceError, OgiveError
from ogive.formula.calls import MOST_K
from ogive.model.estimation import estimate
from ogive.model.posterior import Choice
from ogive.model.request import Request
from ogive.model.structure import Input
from ogive.progress import Advance
from ogive.tables import numbers
from ogive.terms import Smooth

_EFFORT = 800_000  # rows times draws for each LOO
_LEAST_GAIN = 2.0  # in elpd; a richer model must also gain half a standard error
_ROOT, _LEAST_SPAN = 0.4, 5  # a second power, for an x whose ends differ by this factor
_MUCH, _CLOSE = 10.0, 0.7  # a guessed gain, and a share of the best one, that earn a fit
_SUSPECT, _CERTAIN = 1e-3, 1e-10  # p-values of a pattern in the residuals


@dataclass(frozen=True)
class Ranked:
    candidate: Candidate
    fit: Fit
    loo: Loo

    @property
    def sizes(self) -> tuple[int, int]:
        """The basis sizes of the location and of the scale; 0 if the scale has no smooth."""
        model = self.fit.posterior.model
        roles = {p.name: p.role for p in model.distribution.parameters}
        smooths = [(roles[p.parameter], p.term) for p in model.placed()]
        found = {role: term.splines[0].size for role, term in smooths if isinstance(term, Smooth)}
        return found["location"], found.get("scale", 0)

    @property
    def name(self) -> str:
        location, scale = self.sizes
        name = f"{self.candidate.family}, power={self.x.power:g}, k={location}"
        return f"{name} (sigma: {scale})" if self.candidate.scale_k else name

    @property
    def x(self) -> Input:
        return next(each for each in self.fit.posterior.model.inputs if each.smooth)

    @cached_property
    def pilot(self) -> Pilot:
        return Pilot(self.fit.posterior, self.loo.cases.observations)

    def beats(self, other: Ranked) -> bool:
        gain, error = self.loo.minus(other.loo)
        return gain > max(_LEAST_GAIN, error / 2)


@dataclass
class Search:
    base: Request
    frame: pl.DataFrame
    advance: Advance
    ranked: list[Ranked] = field(default_factory=list)
    failures: list[tuple[str, OgiveError]] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)

    def run(self, first: Candidate, families: list[str]) -> Ranked:
        """`families` come simplest first."""
        finalists: list[Ranked] = []
        waiting, spare = list(families), set[str]()
        while waiting:
            family = waiting.pop(0)
            if family in spare and len(finalists) > 1:
                self.passed_over[family] = "its tails suit BCCG's residuals less well"
                continue
            if (
                family == "ZINBI"
                and finalists[2:]
                and not any(f.beats(finalists[0]) for f in finalists)
            ):
                self.passed_over[family] = "neither NBI nor ZIP improves on PO"
                continue
            shape = finalists[0].candidate if finalists else first
            if (found := self._attempt(replace(shape, family=family))) is None:
                continue
            finalists.append(found if finalists else self._enlarged(self._stretched(found)))
            if family == "BCCG" and waiting:
                waiting, spare = _by_promise(finalists[0].pilot.tail_gains())
        if not finalists:
            raise self._all_failed()
        best = max(finalists, key=lambda each: each.loo.elpd)
        ties = [each for each in finalists if not best.beats(each)]
        return min(ties, key=lambda t: (len(t.fit.posterior.model.predictors), -t.loo.elpd))

    def _attempt(self, candidate: Candidate) -> Ranked | None:
        stated = {"power": candidate.power, "k": candidate.k}
        name = candidate.family + "".join(
            f", {k}={v:g}" for k, v in stated.items() if v is not None
        )
        try:
            return self._rank(candidate)
        except OgiveError as error:
            self.failures.append((name, error))
        except (np.linalg.LinAlgError, ArithmeticError) as error:
            self.failures.append((name, ConvergenceError(f"Its arithmetic broke down: {error}.")))
        return None

    def _rank(self, candidate: Candidate) -> Ranked:
        def advance(stage: str, done: int, total: int) -> None:
            self.advance(f"{candidate.family}: {stage}", done, total)

        posterior, observations, layout = estimate(
            candidate.request(self.base), self.frame, advance
        )
        fit = Fit(posterior, observations, layout)
        if not posterior.record.converged:
            raise ConvergenceError("The sampler did not converge.", fit)
        found = loo(posterior, observations, _EFFORT)
        if not np.isfinite(found.elpd):
            raise ConvergenceError("Some of its draws give a row no density.", fit)
        self.ranked.append(Ranked(candidate, fit, found))
        return self.ranked[-1]

    def _stretched(self, plain: Ranked) -> Ranked:
        """The smooth's own choice of power looks at the location alone, and leans towards 1."""
        x = plain.x
        if (
            plain.candidate.power is not None
            or x.power != 1
            or not 0 <= x.low <= x.high / _LEAST_SPAN
        ):
            return plain
        root = self._attempt(replace(plain.candidate, power=_ROOT))
        return root if root is not None and root.loo.elpd > plain.loo.elpd else plain

    def _enlarged(self, best: Ranked) -> Ranked:
        """Double a basis while the residuals hold a finer pattern; keep what predicts best."""
        latest, observations = best, best.loo.cases.observations
        distinct = np.unique(numbers(observations.frame, best.candidate.x)).size
        most = min(MOST_K, distinct + 1)
        fruitless = 0
        while fruitless < 2:
            location, scale = latest.sizes
            p_mean, p_spread = latest.pilot.leftover_patterns(latest.sizes)
            # A basis can be so far short that doubling it once gains nothing.
            limit = _CERTAIN if fruitless else _SUSPECT
            if p_mean < limit and location < most:
                larger = replace(latest.candidate, k=min(2 * location, most))
            elif p_spread < limit and 0 < scale < most:
                larger = replace(latest.candidate, scale_k=min(2 * scale, most))
            else:
                return best
            if (found := self._attempt(larger)) is None:
                return best
            latest = found
            best, fruitless = (found, 0) if found.beats(best) else (best, fruitless + 1)
        return best

    def _all_failed(self) -> OgiveError:
        errors = [error for _, error in self.failures]
        if not any(isinstance(error, ConvergenceError) for error in errors):
            return errors[0]
        reasons = "".join(f"\n  {name}: {error}" for name, error in self.failures)
        return ConvergenceError(
            f"No model could be fitted.{reasons}\nLook for gross errors and for many tied values, "
            "or state a simpler model with og.fit.",
            getattr(errors[0], "fit", None),
        )

    def choices(self, chosen: Ranked) -> tuple[Choice, ...]:
        ranked = [
            Choice(
                each.name, self._outcome(each, chosen), each.loo.elpd, each.loo.se, each is chosen
            )
            for each in self.ranked
        ]
        return (
            *ranked,
            *(Choice(name, f"not fitted: {why}") for name, why in self.passed_over.items()),
            *(Choice(name, f"failed: {error}") for name, error in self.failures),
        )

    def _outcome(self, each: Ranked, chosen: Ranked) -> str:
        if each is chosen:
            if len(self.ranked) == 1:
                return "chosen: the only model fitted"
            is_best = chosen is max(self.ranked, key=lambda other: other.loo.elpd)
            return "chosen: predicts best" if is_best else "chosen: the simplest that ties for best"
        gain, error = each.loo.minus(chosen.loo)
        size = f"{abs(gain):,.1f} (standard error {error:,.1f})"
        if chosen.beats(each):
            return f"behind by {size}"
        return f"a tie: {'ahead' if gain > 0 else 'behind'} by {size}"


def _by_promise(gains: dict[str, float]) -> tuple[list[str], set[str]]:
    """The families, most promising first, and those needed only if the first one fails."""
    first, *others = order = sorted(gains, key=lambda name: -gains[name])
    return order, {name for name in others if gains[name] < max(_MUCH, _CLOSE * gains[first])}

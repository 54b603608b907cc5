"""A methods paragraph that says what was done in one particular fit, and nothing else."""

import math
from typing import TYPE_CHECKING

import polars as pl

from ogive.maths.convergence import LEAST_ESS, MOST_R_HAT
from ogive.model.posterior import Posterior, Record
from ogive.model.structure import Model, Predictor
from ogive.terms import Grouped, Smooth, Term
from ogive.terms.splines import Spline
from ogive.wording import counted, in_words, percentage, sentences

if TYPE_CHECKING:
    from ogive.checks.outcome import Check


def family_name(model: Model) -> str:
    return f"{model.distribution.aliases[0]} ({model.family})"


def methods(posterior: Posterior, summary: pl.DataFrame, check: Check | None, prob: float) -> str:
    model, record = posterior.model, posterior.record
    return sentences(
        *_data(model, record),
        *_structure(model),
        *_design(record),
        _priors(model, record),
        _choice(record),
        _computation(posterior, summary),
        f"Results are given as posterior medians with {percentage(prob)} equal-tailed credible "
        "intervals.",
        check is not None and _checking(check),
        *(note for note in record.notes if note.startswith("Adapted")),
        f"The analysis used Ogive {record.version}.",
    )


def _data(model: Model, record: Record) -> list[object]:
    response = model.response.column or model.response.text
    dropped = [f"{count:,} ({reason})" for reason, count in record.dropped.items()]
    sides = zip(record.censored, ("left", "right"), strict=True)
    censored = [f"{counted(count, 'value')} as {side}-censored" for count, side in sides if count]
    trials = f"the number of trials given by {model.trials}"
    if not isinstance(model.trials, str):
        trials = counted(model.trials or 1, "trial")
    return [
        f"We modelled {response} in {counted(record.rows, 'observation')} by Bayesian "
        f"distributional regression, with the {family_name(model)} distribution.",
        record.where and f"The analysis was restricted to those with {record.where}.",
        dropped and f"We had excluded {in_words(dropped)}.",
        model.frequency and f"Each observation counted as often as {model.frequency} states.",
        model.distribution.has_trials and f"Each count was out of {trials}.",
        model.exposure and f"The parameter mu was proportional to the exposure, {model.exposure}.",
        censored and f"The likelihood treated {in_words(censored)}.",
    ]


def _structure(model: Model) -> list[object]:
    """A sentence for each distinct formula, naming all the parameters that share it."""
    sharing: dict[str, list[str]] = {}
    for parameter, predictor in zip(model.distribution.parameters, model.predictors, strict=True):
        name = f"{parameter.role} ({parameter.name}, {predictor.link} link)"
        sharing.setdefault(_dependence(predictor), []).append(name)
    parts: list[object] = [
        f"The {in_words(names)} "
        + (f"depended on {terms}." if terms else f"{'were' if names[1:] else 'was'} constant.")
        for terms, names in sharing.items()
    ]
    terms = [placed.term for placed in model.placed()]
    return [
        *parts,
        any(isinstance(term, Smooth) for term in terms)
        and "Smooths were penalised cubic B-splines, whose smoothness was inferred with the other "
        "parameters.",
        any(isinstance(term, Grouped) for term in terms) and "Random effects were normal.",
    ]


def _dependence(predictor: Predictor) -> str:
    # A smooth for each level brings the levels' intercepts with it.
    implied = {term.by for term in predictor.terms if isinstance(term, Smooth)}
    shown = [term for term in predictor.terms if term.columns]
    shown = [t for t in shown if t.scale_names or t.columns[1:] or t.columns[0] not in implied]
    parts = [*map(_term, shown), *(f"the offset {each.text}" for each in predictor.offsets)]
    return in_words(parts) if parts else ""


def _term(term: Term) -> str:
    if isinstance(term, Grouped):
        effects = [f"slopes in {t.label}" if t.columns else "intercepts" for t in term.varying]
        return f"random {in_words(effects)} for {term.group} ({counted(len(term.levels), 'level')})"
    if not isinstance(term, Smooth):
        return term.label
    sizes = " by ".join(str(spline.size) for spline in term.splines)
    kind = "smooth of" if len(term.splines) == 1 else "tensor-product interaction of"
    if term.monotone:
        kind = f"monotone {term.monotone} {kind}"
    each = f" for each level of {term.by}" if term.by else ""
    return f"a {kind} {in_words(map(_variable, term.splines))}{each} ({sizes} basis functions)"


def _variable(spline: Spline) -> str:
    axis, name = spline.axis, spline.expression.column or spline.expression.text
    if axis.cyclic:
        return f"{name}, cyclic with period {axis.high - axis.low:.6g}"
    if axis.power == 1:
        return name
    if axis.origin:
        name = f"({name} {'-' if axis.origin > 0 else '+'} {abs(axis.origin):.6g})"
    return f"log {name}" if axis.power == 0 else f"{name} to the power {axis.power:.3g}"


def _design(record: Record) -> list[str]:
    if (survey := record.survey) is None:
        return []
    parts = {"weights": survey.weights, "strata": survey.strata, "sampling units": survey.psu}
    design = in_words(f"{part} ({column})" for part, column in parts.items() if column)
    freedom = (
        f", which has {counted(record.design_df, 'degree')} of freedom" if record.design_df else ""
    )
    return [
        "The likelihood was weighted by the survey weights, and the spread of the resulting "
        f"pseudo-posterior was corrected by a sandwich estimate for the design's {design}{freedom}."
    ]


def _priors(model: Model, record: Record) -> str:
    defaults = "the software's weakly informative defaults, which follow the data's units"
    if not record.stated_priors:
        return f"Priors were {defaults}."
    stated = in_words(f"{prior} on {name}" for name, prior in record.stated_priors.items())
    if set(model.priors) <= set(record.stated_priors):
        return f"The {'priors were' if len(record.stated_priors) > 1 else 'prior was'} {stated}."
    return f"We set {stated}; any other priors were {defaults}."


def _choice(record: Record) -> str:
    compared = sum(each.elpd is not None for each in record.choices)
    return (compared > 1) * (
        f"The model was chosen from {compared} candidates by Pareto-smoothed leave-one-out "
        "cross-validation, with the simpler one preferred on a tie; the intervals do not allow for "
        "that choice."
    )


def _computation(posterior: Posterior, summary: pl.DataFrame) -> str:
    if posterior.exact is not None:
        return f"The prior is conjugate, so the posterior of mu, {posterior.exact}, is exact."
    chains, draws, _ = posterior.coefficients.shape
    sampled = (
        f"We kept {counted(draws, 'draw')} from {'each of ' * (chains > 1)}"
        f"{counted(chains, 'chain')} of Hamiltonian Monte Carlo (seed {posterior.record.seed})"
    )
    if not posterior.record.converged:
        return (
            f"{sampled}, which did not converge to an R-hat of {MOST_R_HAT} and an effective "
            f"sample size of {LEAST_ESS}, so the results are unreliable."
        )
    # Rounded outwards, so that "at most" and "at least" stay true.
    r_hat = math.ceil(1000 * summary["r_hat"].to_numpy().max()) / 1000
    ess = math.floor(summary["ess_bulk", "ess_tail"].to_numpy().min())
    return (
        f"{sampled}; every R-hat was at most {r_hat:.3f}, and every bulk and tail effective sample "
        f"size at least {ess:,}."
    )


def _checking(check: Check) -> str:
    specific = "the share of observations below each centile"
    if check.is_count:
        specific = "posterior predictive checks of dispersion and zeros"
    rows = f" on {counted(check.rows, 'held-out observation')}" * check.held_out
    outcome = "showed no misfit that matters" if check.passed else "showed misfit"
    return f"Worm plots, Q-statistics and {specific}{rows} {outcome}."

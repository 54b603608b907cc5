"""From a request and a table to a posterior."""

from typing import Any

import numpy as np

from ogive.maths.convergence import LEAST_ESS, MOST_R_HAT, Diagnostics
from ogive.maths.evaluate import Function
from ogive.model.conjugate import exact_draws, exact_posterior, is_conjugate
from ogive.model.layout import Layout, lay_out
from ogive.model.learning import learn_model, resolve_formulas
from ogive.model.likelihood import parts_with_rows
from ogive.model.observations import Observations, observe
from ogive.model.posterior import (
    Posterior,
    Record,
    quantity_draws,
    quantity_names,
    round_for_storage,
)
from ogive.model.request import Request
from ogive.progress import Advance
from ogive.wording import counted

_FEW_DESIGN_DF = 8
_MANY_TIES = 0.1  # the share of rows on one value


def estimate(
    request: Request, data: Any, advance: Advance = lambda stage, done, total: None
) -> tuple[Posterior, Observations, Layout]:
    """The posterior, converged or not: its record says which."""
    if not is_conjugate(request):
        Function.use_machine()  # chains magnify a last digit, and a seed must fix the draws
    formulas = resolve_formulas(request.family, request.formula, dict(request.formulas))
    observations = observe(request, formulas, data)
    layout = lay_out(
        learn_model(request, formulas, observations), observations, dict(request.priors)
    )
    model = layout.model
    exact = exact_posterior(request, model, observations)
    if exact is None:
        coefficients, scales, diagnostics = sample_layout(request, observations, layout, advance)
    else:
        coefficients = exact_draws(exact, model, request)
        scales, diagnostics = coefficients[..., :0], None
    design, side = observations.design, observations.side
    record = Record(
        rows=observations.y.size,
        dropped=observations.dropped,
        censored=(int(np.sum(side < 0)), int(np.sum(side > 0))),
        seed=request.seed,
        converged=diagnostics is None or diagnostics.converged,
        survey=request.survey,
        where=request.where,
        stated_priors={name: str(prior) for name, prior in request.priors.items()},
        design_df=design.degrees_of_freedom(observations.counts) if design else None,
        exact=exact,
        fingerprint=observations.fingerprint,
        notes=(*request.notes, *_design_notes(observations)),
    )
    posterior = Posterior(model, coefficients, scales, record)
    if diagnostics is not None:
        vars(posterior)["diagnostics"] = diagnostics  # fills the cached property
    return posterior, observations, layout


def sample_layout(
    request: Request, observations: Observations, layout: Layout, advance: Advance
) -> tuple[np.ndarray, np.ndarray, Diagnostics]:
    from ogive.inference.sampling import sample

    model = layout.model
    parts = parts_with_rows(model, observations, layout.positions)
    problem = layout.problem([part for _, part in parts])
    correct = None
    if observations.design is not None:
        from ogive.model.survey import DesignCorrection

        correct = DesignCorrection(problem, [rows for rows, _ in parts], observations)

    def report(theta: np.ndarray, hypers: np.ndarray) -> np.ndarray:
        coefficients, scales = layout.unpack(correct(theta, hypers) if correct else theta, hypers)
        return quantity_draws(model, round_for_storage(model, coefficients), scales)

    run = sample(
        problem,
        report,
        seed=request.seed,
        draws=request.draws,
        chains=request.chains,
        advance=advance,
    )
    first_scale = run.reported.shape[-1] - len(model.scale_names)
    coefficients = np.ascontiguousarray(run.reported[..., : len(model.coefficient_names)])
    return coefficients, np.ascontiguousarray(run.reported[..., first_scale:]), run.diagnostics


def _design_notes(observations: Observations) -> list[str]:
    design, notes = observations.design, []
    if design is None:
        return []
    if lonely := int(np.sum(design.unit_counts[np.unique(design.strata)] == 1)):
        notes.append(
            f"{lonely:,} of the survey's strata {'has' if lonely == 1 else 'have'} one sampling "
            "unit. Such a unit is compared with the whole sample, which widens the intervals."
        )
    if (df := design.degrees_of_freedom(observations.counts)) < _FEW_DESIGN_DF:
        notes.append(
            f"The survey's design has only {counted(df, 'degree')} of freedom, so the "
            "intervals are widened and their widths are rough."
        )
    return notes


def failure_message(posterior: Posterior, observations: Observations | None = None) -> str:
    """Which quantities have not converged, by how much, and what to try."""
    names, found = quantity_names(posterior.model), posterior.diagnostics
    failing = found.failing()
    lines = [
        f"The sampler did not converge: {failing.size:,} of {len(names):,} quantities miss an "
        f"effective sample size (ESS) of {LEAST_ESS} or an R-hat of {MOST_R_HAT}. The worst:",
        *(
            f"  {names[i]}: bulk ESS {found.ess_bulk[i]:.0f}, tail ESS {found.ess_tail[i]:.0f}, "
            f"R-hat {found.r_hat[i]:.3f}"
            for i in failing[:5]
        ),
        *(_suspect_data(observations) if observations else ()),
        "Things to try:",
        *(f"  - {remedy}" for remedy in _remedies(posterior, [names[i] for i in failing])),
        "The draws are in this error's `fit`, for inspection only: see fit.summary() and "
        "fit.plot_trace().",
    ]
    return "\n".join(lines)


def _suspect_data(observations: Observations) -> list[str]:
    support, y = observations.family.support, observations.y
    values, ties = np.unique(
        y[(observations.side == 0) & support.domain.holds(y)], return_counts=True
    )
    if support.discrete or ties.max() < max(3, _MANY_TIES * y.size):
        return []
    return [
        f"{ties.max() / y.size:.0%} of the responses equal {values[ties.argmax()]:g}, and a "
        "flexible family can collapse onto such a value. If it is a limit, mark it as censored."
    ]


def _remedies(posterior: Posterior, failing: list[str]) -> list[str]:
    model, remedies = posterior.model, []
    troubled = {name.split(".")[0] for name in failing}
    for parameter, predictor in zip(model.distribution.parameters, model.predictors, strict=True):
        name, usual = parameter.name, parameter.domain.link.name
        if predictor.link != usual:
            remedies.append(f"give {name} its usual {usual} link, which keeps it in range")
        if name in troubled and parameter.role != "location" and len(predictor.terms) > 1:
            remedies.append(f'simplify the formula for {name}, as far as {name}="1"')
    if len(model.predictors) > 2:
        remedies.append(f"choose a family with fewer parameters than {model.family}")
    return [
        *remedies,
        "look for gross errors, for many tied values, and for terms that fit the response exactly",
        "give the quantities above firmer priors, with priors=",
    ]

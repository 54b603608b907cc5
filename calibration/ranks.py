"""Simulation-based calibration: draw from the prior, simulate, fit, and rank the truth.

Default priors follow the data, which the method forbids. So each case fixes them on a pilot sample,
and every replicate is sampled under those same priors.
"""

import time
from dataclasses import dataclass, field
from functools import cache
from itertools import count

import numpy as np
import polars as pl
from scipy import stats

from calibration.populations import TYPICAL, Population
from calibration.running import markdown, replicate
from ogive.errors import DataError
from ogive.families import FAMILIES
from ogive.model.estimation import sample_layout
from ogive.model.layout import lay_out
from ogive.model.learning import learn_model, resolve_formulas
from ogive.model.observations import observe
from ogive.model.posterior import Posterior, Record
from ogive.model.request import make_request
from ogive.priors import HalfNormal, Normal
from ogive.results.draws import Predictions, thinned
from ogive.results.scores import log_likelihood
from ogive.terms import Smooth

LEVEL = 0.01  # the chance that a right sampler fails any test of a run
DRAWS = 199
PLAUSIBLE = 6  # how many times wider or narrower than the pilot a data set may be
# The default priors' tails reach a tau of 0.05, at which a single fit takes minutes.
TAU_PRIORS = {"tau.Intercept": Normal(0.8, 0.2), "tau.sd(s(age))": HalfNormal(0.2)}


@dataclass(frozen=True)
class Case:
    family: str
    formula: str
    options: dict = field(default_factory=dict)
    rows: int = 150
    replicates: int = 100
    trend: float = 1.0  # multiplies the prior sd of each smooth's linear trend


def _family_case(code):
    trials = {"trials": "trials"} if FAMILIES[code].has_trials else {}
    return Case(code, "y ~ s(age, k=6)", trials, replicates=60)


CASES = {f"family {code}": _family_case(code) for code in TYPICAL} | {
    "term linear": Case("GA", "y ~ age + x"),
    "term factor": Case("NBI", "y ~ sex * x + site"),
    "term smooth": Case("NO", "y ~ s(age)"),
    "term by": Case("NO", "y ~ s(age, by=sex, k=8)"),
    "term monotone": Case("NO", "y ~ s(age, k=8, monotone=True)", {"sigma": "1"}),
    "term cyclic": Case("PO", "y ~ s(age, k=8, cyclic=(0, 20))"),
    "term te": Case("NO", "y ~ te(age, x, k=5)", {"sigma": "1"}),
    "term group": Case("NO", "y ~ (1 | site)"),
    "term group slope": Case("NO", "y ~ x + (x | site)", {"sigma": "1"}),
    "term censoring": Case("LOGNO", "y ~ s(age, k=6)", {"censored": "side"}),
    "term smooth tau": Case(
        "BCPE",
        "y ~ s(age, k=6)",
        {"sigma": "1", "nu": "1", "tau": "s(age)", "priors": TAU_PRIORS},
        rows=400,
        replicates=200,
        trend=0.25,
    ),
}


def _observed(data, request, formulas, limits):
    if request.censored:
        y = pl.col("y")
        data = data.with_columns(y.clip(*limits), side=(y > limits[1]).cast(int) - (y < limits[0]))
    return observe(request, formulas, data)


@cache
def prepare(name):
    """The request, its formulas, the pilot sample, its limits of detection, and the priors."""
    case = CASES[name]
    request = make_request(case.formula, family=case.family, **case.options)
    formulas = resolve_formulas(request.family, request.formula, dict(request.formulas))
    pilot = Population(case.family, {"mu": ("plateau", 1)}).sample(
        np.random.default_rng(0), case.rows
    )
    limits = np.quantile(pilot["y"], [0.25, 0.9])
    observations = _observed(pilot, request, formulas, limits)
    layout = lay_out(learn_model(request, formulas, observations), observations, request.priors)
    linear, prior = layout.unobserved.coefficients.linear, layout.unobserved.prior
    for placed in layout.model.placed():
        if isinstance(placed.term, Smooth):
            own = np.flatnonzero(linear[layout.positions[placed.coefficients]].any(axis=0))
            prior.sd[own[prior.scale[own] < 0]] *= case.trend
    return request, formulas, pilot, limits, layout


def _predictions(model, coefficients, scales, frame):
    posterior = Posterior(model, coefficients, scales, Record(rows=frame.height))
    return Predictions(posterior, frame, draws=coefficients[..., 0].size)


def _spreads(y, people):
    """The sd of y, and that between neighbours in each third of the ages."""
    steps = np.diff(y[people["age"].arg_sort()])
    return np.array([y.std(), *(third.std() for third in np.array_split(steps, 3))])


def draw_data(name, rng):
    """Parameters from the prior, and data from those.

    Wide priors sometimes give data that overflow, or that no one would fit. Those are drawn
    again, which leaves the ranks uniform because the choice depends on the data alone.
    """
    request, formulas, pilot, limits, layout = prepare(name)
    for attempts in count(1):
        truth = [each[None] for each in layout.prior_draws(rng, 1)]
        distribution = _predictions(layout.model, *truth, pilot).distribution(
            np.arange(pilot.height)
        )
        with np.errstate(all="ignore"):
            y = distribution.ppf(rng.random((pilot.height, 1)))[:, 0].astype(float)
            ratios = _spreads(y, pilot) / _spreads(pilot["y"].to_numpy(), pilot)
        if ((ratios > 1 / PLAUSIBLE) & (ratios < PLAUSIBLE)).all():
            try:
                return (
                    truth,
                    _observed(pilot.with_columns(y=y), request, formulas, limits),
                    attempts,
                )
            except DataError:
                continue


def rank_once(name, number, seed):
    """Where the truth falls among the draws, from 0 to 1, for each coefficient and scale.

    The log-likelihood is ranked too, since a sampler that ignored the data would pass without it.
    """
    case, rng = CASES[name], np.random.default_rng([seed, list(CASES).index(name), number])
    truth, observations, attempts = draw_data(name, rng)
    layout, start = prepare(name)[-1], time.process_time()
    request = make_request(case.formula, family=case.family, seed=number, **case.options)
    *draws, diagnostics = sample_layout(request, observations, layout, lambda *progress: None)
    coefficients, scales = (
        np.concatenate([true, thinned(drawn, DRAWS).T[None]], axis=1)
        for true, drawn in zip(truth, draws, strict=True)
    )
    predictions = _predictions(layout.model, coefficients, scales, observations.frame)
    fit = log_likelihood(predictions, observations, np.arange(case.rows)).sum(axis=0)
    values = np.column_stack([coefficients[0], scales[0], fit])
    below, tied = (values[1:] < values[0]).sum(axis=0), (values[1:] == values[0]).sum(axis=0)
    ranks = (below + rng.random(len(below)) * (tied + 1)) / (DRAWS + 1)
    return ranks, diagnostics.converged, attempts, time.process_time() - start


def uniformity(ranks):
    """A p-value for each column, from exact tests of bias, of spread and of each 5% tail."""
    tests = [stats.kstest(each, "uniform").pvalue for each in (ranks, abs(2 * ranks - 1))]
    counts = stats.binom(len(ranks), 0.05)
    for outside in (ranks < 0.05).sum(axis=0), (ranks > 0.95).sum(axis=0):
        tests.append(2 * np.minimum(counts.cdf(outside), counts.sf(outside - 1)))
    return np.minimum(1, len(tests) * np.min(tests, axis=0))


def simulate(names, scale=1.0, seed=0, workers=1):
    """A row for each case, and a row for each of its quantities."""
    sizes = {name: max(2, round(scale * CASES[name].replicates)) for name in names}
    tasks = [(name, number, seed) for name in names for number in range(sizes[name])]
    results, cases, quantities = iter(replicate(rank_once, tasks, workers)), [], []
    for name in names:
        own = [next(results) for _ in range(sizes[name])]
        ranks, converged, attempts, seconds = map(np.array, zip(*own, strict=True))
        model = prepare(name)[-1].model
        labels = [*model.coefficient_names, *model.scale_names, "log-likelihood"]
        cases.append(
            {
                "case": name,
                "replicates": len(ranks),
                "prior draws kept %": round(100 / attempts.mean()),
                "not converged": int((~converged).sum()),
                "CPU s": round(seconds.sum()),
            }
        )
        columns = {
            "case": name,
            "quantity": [label.replace("|", r"\|") for label in labels],
            "is scale": [label in model.scale_names for label in labels],
            "p": uniformity(ranks),
            "below 5%": 100 * (ranks < 0.05).mean(axis=0),
            "above 95%": 100 * (ranks > 0.95).mean(axis=0),
        }
        quantities.append(pl.DataFrame(columns))
    return pl.DataFrame(cases), pl.concat(quantities)


def report(options):
    names = [name for name in CASES if options.only.lower() in name.lower()]
    cases, quantities = simulate(names, options.scale, options.seed, options.workers)
    p, tails = pl.col("p"), pl.col("below 5%", "above 95%")
    each = quantities.group_by("case").agg(
        pl.len().alias("quantities"),
        tails.mean().round(1),
        p.min().round_sig_figs(2).alias("least p"),
        pl.col("quantity").get(p.arg_min()).alias("at"),
    )
    scales = quantities.filter("is scale")
    by_parameter = scales.group_by(
        pl.col("quantity").str.extract(r"^(\w+)").alias("scales of")
    ).agg(
        pl.len().alias("quantities"),
        tails.mean().round(1),
        p.min().round_sig_figs(2).alias("least p"),
    )
    threshold = LEVEL / quantities.height
    failures = quantities.filter(p < threshold).drop("is scale")
    sections = [
        f"{failures.height} of {quantities.height:,} quantities have p under {threshold:.1e}, "
        f"which is {LEVEL} over their number. Each tail should hold 5% of the true values.",
        markdown(cases.join(each, on="case", maintain_order="left")),
        markdown(by_parameter.sort("scales of")),
        *([markdown(failures)] if failures.height else []),
    ]
    return "\n\n".join(sections), failures.is_empty()

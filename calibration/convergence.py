"""Whether default fits converge, over families, sizes, formulas and wrong models."""

import time

import numpy as np
import polars as pl

import ogive as og
from calibration.populations import SHAPES, TYPICAL, Population
from calibration.running import markdown, replicate
from ogive.families import FAMILIES

DATA_SETS = 500
FEWEST_ROWS, MOST_ROWS = 50, 20_000
TARGET = 99
FORMULAS = (
    "y ~ age + sex",
    "y ~ s(age)",
    "y ~ s(age) + sex + x",
    "y ~ s(age, by=sex)",
    "y ~ s(age) + (1 | site)",
)
FLAWS = ("none", "none", "other family", "other family", "outliers", "two groups", "rounded")


def data_set(number, seed=0):
    """The arguments of `og.fit` for this data set, and the way in which that model is wrong."""
    rng = np.random.default_rng([seed, number])
    code = sorted(TYPICAL)[number % len(TYPICAL)]
    family = FAMILIES[code]
    rows = round(np.exp(rng.uniform(np.log(FEWEST_ROWS), np.log(MOST_ROWS))))
    formula, flaw = str(rng.choice(FORMULAS)), str(rng.choice(FLAWS))
    source = code
    if flaw == "other family":
        others = [other for other in TYPICAL if other != code and _can_fit(family, FAMILIES[other])]
        source, flaw = (str(rng.choice(others)), flaw) if others else (code, "two groups")
    curves = {
        parameter.name: (str(rng.choice(list(SHAPES))), parameter.effect * rng.normal())
        for parameter in FAMILIES[source].parameters
    }
    data = Population(source, curves, rng.normal(0, 0.2)).sample(rng, rows)
    y = data["y"].to_numpy().astype(float)
    spoilt = _spoil(y, flaw, rng)
    spoilt = np.round(spoilt) if family.support.discrete else spoilt
    trials = data["trials"].to_numpy() if family.has_trials else None
    data = data.with_columns(y=np.where(family.allows(spoilt, trials), spoilt, y))
    arguments = {"formula": formula, "data": data, "family": code, "seed": number}
    return arguments | ({"trials": "trials"} if family.has_trials else {}), flaw, source


def _can_fit(family, source):
    if family.support.discrete != source.support.discrete or family.has_trials > source.has_trials:
        return False
    wide, narrow = family.support.domain, source.support.domain
    zero_is_allowed = bool(family.allows(np.zeros(1))[0]) or not source.support.has_zero
    return wide.lower <= narrow.lower and wide.upper >= narrow.upper and zero_is_allowed


def _spoil(y, flaw, rng):
    if flaw == "outliers":
        return y + (rng.random(len(y)) < 0.02) * rng.uniform(3, 10, len(y)) * y.std()
    if flaw == "two groups":
        return y + (rng.random(len(y)) < 0.3) * 2 * y.std()
    if flaw == "rounded":
        step = y.std() / 3
        return np.round(y / step) * step
    return y


def attempt(number, seed):
    arguments, flaw, source = data_set(number, seed)
    start, outcome, message = time.process_time(), "converged", ""
    try:
        summary = og.fit(**arguments, progress=False).summary()
        if not np.isfinite(summary.select("lower", "upper").to_numpy()).all():
            outcome, message = "other", "An interval is not finite."
    except og.ConvergenceError as error:
        outcome, message = "ConvergenceError", str(error)
    except Exception as error:
        outcome, message = "other", f"{type(error).__name__}: {error}"
    return {
        "number": number,
        "family": arguments["family"],
        "formula": arguments["formula"].replace("|", r"\|"),
        "rows": arguments["data"].height,
        "flaw": flaw,
        "source": source,
        "outcome": outcome,
        "seconds": round(time.process_time() - start, 2),
        "message": " ".join(message.replace("|", r"\|").split())[:160],
    }


def simulate(numbers, seed=0, workers=1):
    return pl.DataFrame(replicate(attempt, [(number, seed) for number in numbers], workers))


def tally(results, by):
    outcome, seconds = pl.col("outcome"), pl.col("seconds")
    return results.group_by(by, maintain_order=True).agg(
        pl.len().alias("data sets"),
        *(
            (outcome == name).sum().alias(name)
            for name in ("converged", "ConvergenceError", "other")
        ),
        seconds.median().round(2).alias("median CPU s"),
        seconds.max().alias("most CPU s"),
    )


def report(options):
    numbers = options.numbers or range(max(1, round(options.scale * DATA_SETS)))
    results = simulate(numbers, options.seed, options.workers).sort("rows")
    failures = results.filter(pl.col("outcome") != "converged").sort("number")
    share = 100 * (1 - failures.height / results.height)
    rows = pl.col("rows")
    size = pl.when(rows < 300).then(pl.lit("under 300")).when(rows < 3000)
    size = size.then(pl.lit("300 to 2,999")).otherwise(pl.lit("3,000 and over"))
    sections = [
        f"{share:.1f}% of {results.height} data sets converged.",
        markdown(tally(results, size.alias("rows"))),
        markdown(tally(results.sort("flaw"), "flaw")),
        *([markdown(failures)] if failures.height else []),
    ]
    return "\n\n".join(sections), share >= TARGET and "other" not in results["outcome"]

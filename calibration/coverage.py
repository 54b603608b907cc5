"""How often the 90% intervals of centiles, under default settings, hold a fixed true curve."""

import numpy as np
import polars as pl

import ogive as og
from calibration.populations import OLDEST, YOUNGEST, Population
from calibration.running import markdown, replicate

CENTILES = (3, 50, 97)
TARGET = (86, 95)
REPLICATES = {120: 30, 1000: 20, 10_000: 12}  # of each scenario, by rows
SCENARIOS = {
    "NO, straight": ("y ~ s(age)", Population("NO", {"mu": ("line", 1)})),
    "NO, spread triples": (
        "y ~ s(age)",
        Population("NO", {"mu": ("wave", 1), "sigma": ("line", np.log(3))}),
    ),
    "GA, plateau": (
        "y ~ s(age)",
        Population("GA", {"mu": ("plateau", 1), "sigma": ("line", -0.5)}),
    ),
    "BCCG, by sex": (
        "y ~ s(age, by=sex)",
        Population("BCCG", {"mu": ("spurt", 1.5), "sigma": ("hump", 0.4), "nu": ("line", -1)}, 0.2),
    ),
    "BCPE, growth": (
        "y ~ s(age)",
        Population("BCPE", {"mu": ("plateau", 1.5), "sigma": ("hump", 0.5), "nu": ("wave", 1)}),
    ),
    "BCT, spurt": (
        "y ~ s(age)",
        Population("BCT", {"mu": ("spurt", 1), "sigma": ("plateau", 0.4)}),
    ),
    "SHASHo, hump": (
        "y ~ s(age)",
        Population("SHASHo", {"mu": ("hump", 1), "sigma": ("line", 0.5), "nu": ("line", 0.3)}),
    ),
}


def cover(scenario, rows, number, seed):
    """One data set: for each centile, the share of a grid of people whose interval holds it."""
    formula, population = SCENARIOS[scenario]
    rng = np.random.default_rng([seed, list(SCENARIOS).index(scenario), rows, number])
    data = population.sample(rng, rows)
    try:
        fit = og.fit(formula, data, family=population.family, seed=number, progress=False)
    except og.ConvergenceError:
        return [{"scenario": scenario, "rows": rows, "number": number, "covered": None}]
    ages = np.linspace(YOUNGEST, OLDEST, 41)[1::2]
    ages = ages[(ages >= data["age"].min()) & (ages <= data["age"].max())]
    grid = pl.DataFrame({"age": ages}).join(pl.DataFrame({"sex": ["F", "M"]}), how="cross")
    curves = fit.centiles(grid, CENTILES)
    truth = population.at(curves).ppf(curves["centile"].to_numpy() / 100)
    held = curves.with_columns(covered=pl.lit(truth).is_between("lower", "upper"))
    shares = held.group_by("centile", maintain_order=True).agg(pl.col("covered").mean() * 100)
    return [{"scenario": scenario, "rows": rows, "number": number} | s for s in shares.to_dicts()]


def simulate(scale=1.0, seed=0, workers=1, scenarios=SCENARIOS, sizes=REPLICATES):
    tasks = [
        (scenario, rows, number, seed)
        for rows in sizes
        for scenario in scenarios
        for number in range(max(2, round(scale * REPLICATES[rows])))
    ]
    results = replicate(cover, tasks, workers)
    return pl.DataFrame([row for result in results for row in result], infer_schema_length=None)


def by_size(results):
    """The standard error is over data sets, since points on one curve hit and miss together."""
    fits = results.group_by("rows", "scenario", "number").agg(pl.col("covered").mean())
    covered = pl.col("covered")
    overall = fits.group_by("rows").agg(
        pl.len().alias("data sets"),
        covered.null_count().alias("not converged"),
        covered.mean().round(1).alias("coverage %"),
        (covered.std() / covered.count().sqrt()).round(1).alias("standard error"),
    )
    each = results.group_by("rows").agg(
        covered.filter(pl.col("centile") == centile).mean().round(1).alias(f"centile {centile}")
        for centile in CENTILES
    )
    return overall.join(each, on="rows").sort("rows")


def report(options):
    scenarios = [name for name in SCENARIOS if options.only.lower() in name.lower()]
    results = simulate(options.scale, options.seed, options.workers, scenarios, options.rows)
    sizes = by_size(results)
    detail = results.pivot("rows", index="scenario", values="covered", aggregate_function="mean")
    detail = detail.with_columns(pl.exclude("scenario").round(1))
    passed = sizes["coverage %"].is_between(*TARGET).all()
    return f"{markdown(sizes)}\n\nCoverage % by scenario and rows:\n\n{markdown(detail)}", passed

"""Coverage of 90% intervals on a population's centile curves, from informative cluster samples.

    python calibration/survey_coverage.py --replicates 400

Each sample has 15 strata of 2 units, so 15 design degrees of freedom. Units differ in level, in
slope with age and in size, and people with high values are likelier to be picked.
"""

import argparse

import numpy as np
import polars as pl
from scipy import stats

import ogive as og
from ogive.threads import in_parallel

STRATA, CENTILES = 15, [3, 50, 97]
AGES = np.linspace(3, 77, 15)
UNIT_SD, UNIT_SLOPE_SD = 0.2, 0.1  # as shares of the spread within a unit
STRATUM_SHIFTS = np.linspace(-0.2, 0.2, STRATA)
DESIGN = og.Survey(weights="weight", strata="stratum", psu="unit")


def value(age, deviation):
    return np.exp(2.5 + 1.8 * (1 - np.exp(-age / 12)) + (0.15 + 0.001 * age) * deviation)


def slope_factor(age):
    return (age - 40) / 23


def true_centiles():
    """(ages, centiles). Over all units, the deviation is a mixture of normals, one a stratum."""
    grid, curves = np.linspace(-5, 5, 4001), []
    for age in AGES:
        sd = np.sqrt(1 + UNIT_SD**2 + (UNIT_SLOPE_SD * slope_factor(age)) ** 2)
        cdf = stats.norm.cdf(grid[:, None], STRATUM_SHIFTS, sd).mean(axis=1)
        curves.append(value(age, np.interp(np.divide(CENTILES, 100), cdf, grid)))
    return np.array(curves)


def draw_sample(rng, rows):
    units = 2 * STRATA
    unit = np.repeat(np.arange(units), rng.poisson(rng.gamma(25, 4 * rows / units / 25, units)))
    age = rng.uniform(0, 80, unit.size)
    level = STRATUM_SHIFTS.repeat(2) + rng.normal(0, UNIT_SD, units)
    slope = rng.normal(0, UNIT_SLOPE_SD, units)
    deviation = level[unit] + slope[unit] * slope_factor(age) + rng.normal(size=unit.size)
    chance = (0.1 + 0.25 * stats.norm.cdf(deviation)) * np.where(age < 20, 1.45, 1)
    people = {"y": value(age, deviation), "age": age, "weight": 1 / chance}
    table = pl.DataFrame(people | {"stratum": unit // 2, "unit": unit % 2})
    return table.filter(rng.random(unit.size) < chance)


def replicate(seed, rows, family, truth):
    sample, found = draw_sample(np.random.default_rng(seed), rows), []
    for name, survey in ("survey", DESIGN), ("unweighted", None):
        try:
            fit = og.fit(
                "y ~ s(age)", sample, family=family, survey=survey, seed=seed, progress=False
            )
        except og.ConvergenceError:
            print(f"The {name} fit of replicate {seed} did not converge, and is left out.")
            continue
        curves = fit.centiles({"age": AGES}, CENTILES).sort("age", "centile")
        found.append(curves.with_columns(truth=truth.ravel(), fit=pl.lit(name), replicate=seed))
    return found


def coverage(replicates, rows, family):
    truth = true_centiles()
    runs = in_parallel(lambda seed: replicate(seed, rows, family, truth), range(replicates))
    each = (
        pl.concat([table for run in runs for table in run])
        .group_by("fit", "centile", "replicate")
        .agg(
            covered=100 * pl.col("truth").is_between("lower", "upper").mean(),
            bias=100 * (pl.col("estimate") / pl.col("truth") - 1).mean(),
            width=100 * ((pl.col("upper") - pl.col("lower")) / pl.col("truth")).mean(),
        )
    )
    return (
        each.group_by("fit", "centile")
        .agg(
            pl.len().alias("replicates"),
            pl.col("covered").mean().alias("coverage %"),
            (pl.col("covered").std() / pl.len().sqrt()).alias("its se"),
            pl.col("bias").mean().alias("bias %"),
            pl.col("width").mean().alias("width %"),
        )
        .sort("fit", "centile")
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=400)
    parser.add_argument("--rows", type=int, default=3000, help="about how many in each sample")
    parser.add_argument("--family", default="BCPE")
    table = coverage(**vars(parser.parse_args()))
    with pl.Config(tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True, float_precision=1):
        print(table)
    raise SystemExit(int(table.filter(fit="survey")["coverage %"].min() < 85))

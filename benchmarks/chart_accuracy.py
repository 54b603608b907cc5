"""Held-out log density of og.chart against the best of gamlss's BCCGo, BCPEo and BCTo.

    python benchmarks/chart_accuracy.py DATA_DIR [--rows 500] [--cases weight bmi] [--cache DIR]

gamlss gets pb() smooths on mu, sigma and nu for each sex, on both x and its cube root. Its best
model is picked on the held-out rows themselves, which favours it.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import ogive as og

NHANES = {
    "weight": "BMXWT",
    "height": "BMXHT",
    "bmi": "BMXBMI",
    "waist": "BMXWAIST",
    "arm": "BMXARMC",
    "leg": "BMXLEG",
    "lead": "LBXBPB",
}


def load(folder, case):
    if case == "dutch":
        return pl.read_csv(folder / "dbbmi.csv").select(y="bmi", x="age", group=pl.lit("boys"))
    people, body, blood = (
        og.read_table(folder / "nhanes" / f"{name}_L.xpt") for name in ("DEMO", "BMX", "PBCD")
    )
    joined = people.join(blood if case == "lead" else body, on="SEQN").sort("SEQN")
    age = pl.coalesce(pl.col("RIDEXAGM") / 12, "RIDAGEYR")
    sex = pl.when(pl.col("RIAGENDR") == 1).then(pl.lit("male")).otherwise(pl.lit("female"))
    return joined.select(y=NHANES[case], x=age, group=sex).drop_nulls()


def split(data, rows, seed):
    """Four fifths to fit, or `rows` if given. Held-out rows lie inside the fitted range."""
    shuffled = data[np.random.default_rng(seed).permutation(data.height)]
    size = rows or data.height * 4 // 5
    train = shuffled[:size]
    return train, shuffled[size:].filter(pl.col("x").is_between(train["x"].min(), train["x"].max()))


def gamlss_densities(train, test, result, rscript):
    if not result.exists():
        with tempfile.TemporaryDirectory() as folder:
            inputs = [Path(folder) / "train.csv", Path(folder) / "test.csv"]
            train.write_csv(inputs[0])
            test.write_csv(inputs[1])
            script = Path(__file__).with_suffix(".R")
            subprocess.run([rscript, script, *inputs, result], check=True)
    table = pl.read_csv(result, null_values="NA", infer_schema=False).cast(pl.Float64)
    name = max(table.columns, key=lambda c: np.nan_to_num(table[c].to_numpy().mean(), nan=-np.inf))
    return name, table[name].to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    cases = ["dutch", *NHANES]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases[:4])
    parser.add_argument("--rows", type=int, default=0, help="rows to fit")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--cache", type=Path, help="a folder that keeps R's results")
    options = parser.parse_args()

    print("| Data | Rows | Ogive | gamlss | Gain per 1,000 rows | Standard error | Seconds |")
    print("|---|---|---|---|---|---|---|")
    gains = []
    for case in options.cases:
        train, test = split(load(options.data, case), options.rows, options.seed)
        with tempfile.TemporaryDirectory() as scratch:
            result = (options.cache or Path(scratch)) / f"{case}-{options.rows}-{options.seed}.csv"
            rival, theirs = gamlss_densities(train, test, result, options.rscript)
        start = time.perf_counter()
        fit = og.chart(train, y="y", x="x", by=None if case == "dutch" else "group", seed=1)
        seconds = time.perf_counter() - start
        gain = 1000 * (fit.log_score(test) - theirs)
        gains.append(gain.mean())
        print(
            f"| {case} | {train.height:,} | {fit.posterior.model.family} | {rival} "
            f"| {gain.mean():+.1f} | {gain.std(ddof=1) / np.sqrt(gain.size):.1f} | {seconds:.1f} |"
        )
    print(f"\nMean gain: {np.mean(gains):+.1f}")


if __name__ == "__main__":
    main()

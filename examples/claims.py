"""Claim counts: one rate worked exactly, then a family and a tariff for real motor policies.

OGIVE_DATA=/path/to/data python examples/claims.py --out claims

The policies are claims/dataCar.parquet in that folder: `dataCar` of R's insuranceData package.
"""

import argparse
import os
import sys
from pathlib import Path

import polars as pl

import ogive as og

FAMILIES = ("PO", "NBI", "ZIP", "ZINBI")
FORMULA = "numclaims ~ veh_value + agecat"


def one_rate(out: Path) -> None:
    """1,000 simulated Poisson(2) counts under a gamma prior, exact beside sampled."""
    claims = og.PO(2).rvs(1000, seed=1)
    prior = og.priors.Gamma(shape=3.5, rate=0.8)
    posterior = prior.update(events=claims)
    posterior.plot(out / "update.png")
    print(f"{prior} and {claims.sum():,} claims in {claims.size:,} years give {posterior}.")

    model = {"family": "PO", "priors": {"mu": prior}, "seed": 1}
    fits = {
        "exact": og.fit("claims ~ 1", {"claims": claims}, **model),
        "sampled": og.fit("claims ~ 1", {"claims": claims}, exact=False, draws=1000, **model),
    }
    summary = pl.concat(
        fit.summary().filter(name="mu").with_columns(name=pl.lit(method))
        for method, fit in fits.items()
    )
    summary.write_csv(out / "rate.csv")
    print(f"Claims a year, with the 90% interval:\n{summary}")


def portfolio(path: Path, out: Path) -> None:
    policies = og.read_table(path)
    fits = {
        family: og.fit(FORMULA, policies, family=family, exposure="exposure", seed=1)
        for family in FAMILIES
    }
    print(f"\nIs a Poisson enough for {len(policies):,} real policies?")
    check = fits["PO"].check()
    check.plot(out / "poisson_check.png")
    print(check.verdict)

    comparison = og.compare(fits)
    print(f"\n{comparison}")
    best = fits[comparison["model"][0]]
    best.plot(out / "effects.png")
    relativities = best.relativities(at={"veh_value": [0.5, 1, 2, 4, 8], "agecat": range(1, 7)})
    relativities.write_csv(out / "relativities.csv")
    print(f"\nRelativities under {best.family}:\n{relativities}")

    next_year = policies.with_columns(exposure=1.0)
    print(f"\nClaims if every policy runs a full year:\n{best.simulate(next_year, total=True)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("claims"), help="folder for the results")
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)
    with pl.Config(tbl_cols=-1, tbl_rows=-1, float_precision=4, tbl_hide_column_data_types=True):
        one_rate(folder)
        if not (data := os.environ.get("OGIVE_DATA")):
            sys.exit("For the real policies, set OGIVE_DATA to the folder that holds claims/.")
        portfolio(Path(data) / "claims" / "dataCar.parquet", folder)

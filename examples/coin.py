"""Is the coin fair? A Beta(7, 7) prior and 15 tails in 50 tosses, exact beside sampled.

python examples/coin.py --out coin
"""

import argparse
from pathlib import Path

import polars as pl

import ogive as og

TAILS, TOSSES, PROB = 15, 50, 0.94


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    prior = og.priors.Beta(7, 7)
    posterior = prior.update(successes=TAILS, trials=TOSSES)
    posterior.plot(out / "update.png")
    print(f"{prior} and {TAILS} tails in {TOSSES} give {posterior}.")
    print(f"P(tails are rarer than heads) = {posterior.prob_below(0.5):.4f}")

    data = {"tails": [TAILS], "tosses": [TOSSES]}
    model = {"family": "BI", "trials": "tosses", "priors": {"mu": prior}, "seed": 1}
    fits = {
        "exact": og.fit("tails ~ 1", data, **model),
        "sampled": og.fit("tails ~ 1", data, exact=False, draws=1000, **model),
    }
    summary = pl.concat(
        fit.summary(PROB, kind="hdi").filter(name="mu").with_columns(name=pl.lit(method))
        for method, fit in fits.items()
    )
    summary.write_csv(out / "summary.csv")
    with pl.Config(tbl_cols=-1, float_precision=4, tbl_hide_column_data_types=True):
        print(f"The probability of tails, with its {PROB:.0%} highest-density interval:\n{summary}")

    fits["sampled"].plot_trace("mu", out / "trace.png")
    fits["sampled"].plot_posterior(
        "mu", out / "posterior.png", prob=PROB, kind="hdi", reference=0.5
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("coin"), help="folder for the results")
    main(parser.parse_args().out)

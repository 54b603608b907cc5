"""The weights of American adults aged 26 to 50, as a Box-Cox power exponential.

This repeats the analysis in Danielle Navarro's "The Box-Cox power exponential distribution"
(2025) as a Bayesian one, twice: with `og.fit`, and with PyMC and nutpie.

    python examples/nhanes_weights.py --out figures

It needs Ogive's pymc extra. The NHANES 2021-2023 files come from $OGIVE_DATA/nhanes if that is
set, and otherwise from CDC. The survey's weights are ignored, so this describes the sample.
"""

import argparse
import os
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import polars as pl
import pymc as pm
from matplotlib.figure import Figure

import ogive as og
from ogive.pymc import BCPE

SEXES = {"Men": 1, "Women": 2}
PARAMETERS = ("mu", "sigma", "nu", "tau")
# Navarro's maximum-likelihood estimates, which leave out two women whose height is missing.
PUBLISHED = {
    "Men": (87.6094265, 0.231932, -0.5234904, 1.6945917),
    "Women": (76.4064873, 0.2699057, -0.5469284, 2.3326601),
}
COLOURS = {"Men": "#0072B2", "Women": "#D55E00", "Ogive": "#009E73", "PyMC": "#CC79A7"}
BINS = np.arange(35, 255, 5)


def read_people():
    folder = Path(os.environ["OGIVE_DATA"], "nhanes") if os.environ.get("OGIVE_DATA") else None
    table = og.datasets.nhanes("2021-2023", ["DEMO", "BMX"], folder=folder)
    table = table.select(sex="RIAGENDR", age="RIDAGEYR", weight="BMXWT").drop_nulls()
    return {sex: table.filter(pl.col("sex") == code) for sex, code in SEXES.items()}


def fit_with_ogive(weights):
    priors = {
        "mu": og.priors.Normal(weights.mean(), 5),
        "sigma": og.priors.HalfNormal(2.5),
        "nu": og.priors.Normal(0, 5),
        "tau": og.priors.HalfNormal(2.5),
    }
    fit = og.fit(
        "weight ~ 1", {"weight": weights}, family="BCPE", priors=priors, draws=1000, seed=1
    )
    return fit.to_arviz(draws=0).posterior


def fit_with_pymc(samples):
    """One model, compiled once, with each sex's data swapped in."""
    with pm.Model() as model:
        weights = pm.Data("weights", samples["Men"])
        # From the priors' own centres, some chains find a false optimum at large sigma, small tau.
        mu = pm.Normal("mu", weights.mean(), 5)
        sigma = pm.HalfNormal("sigma", 2.5, initval=0.25)
        nu = pm.Normal("nu", 0, 5)
        tau = pm.HalfNormal("tau", 2.5, initval=2)
        BCPE("weight", mu=mu, sigma=sigma, nu=nu, tau=tau, observed=weights, shape=weights.shape)
    compiled = nutpie.compile_pymc_model(model)
    return {
        sex: nutpie.sample(
            compiled.with_data(weights=y), chains=4, seed=1, progress_bar=False
        ).posterior
        for sex, y in samples.items()
    }


def summarise(posteriors):
    return pl.DataFrame(
        {
            "sex": sex,
            "name": name,
            "route": route,
            "published": published,
            "mean": draws.mean(),
            "sd": draws.std(),
            "ess_bulk": float(az.ess(draws)),
            "r_hat": float(az.rhat(draws)),
        }
        for sex in SEXES
        for name, published in zip(PARAMETERS, PUBLISHED[sex], strict=True)
        for route, by_sex in posteriors.items()
        for draws in [by_sex[sex][name].to_numpy()]
    )


def panels(title, rows, columns, size, **shared):
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title)
    axes = figure.subplots(rows, columns, **shared)
    for each in axes.flat:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_ages(people):
    figure, axes = panels("Weight by age, with ages 26 to 50 shaded", 1, 2, (10, 4), sharey=True)
    for each, (sex, table) in zip(axes, people.items(), strict=True):
        each.axvspan(25.5, 50.5, color="0.92")
        each.scatter(table["age"], table["weight"], s=4, alpha=0.3, color=COLOURS[sex])
        each.set(title=sex, xlabel="Age in years (80 is 80 or over)")
    axes[0].set_ylabel("Weight (kg)")
    return figure


def plot_histograms(samples, title):
    figure, axes = panels(title, 1, 2, (10, 4), sharey=True)
    for each, (sex, weights) in zip(axes, samples.items(), strict=True):
        each.hist(weights, BINS, density=True, color=COLOURS[sex], alpha=0.35)
        each.set(title=f"{sex} (n = {weights.size:,})", xlabel="Weight (kg)")
    axes[0].set_ylabel("Density")
    return figure


def plot_shapes():
    figure, axes = panels("BCPE at mu = 10, sigma = 0.1", 2, 2, (10, 6), sharex=True, sharey=True)
    y = np.linspace(5, 15, 600)
    for each, tau in zip(axes.flat, (1, 2, 4, 16), strict=True):
        for nu in (-9, -3, 0, 3, 9):
            each.plot(y, og.BCPE(mu=10, sigma=0.1, nu=nu, tau=tau).pdf(y), label=f"nu = {nu}")
        each.set_title(f"tau = {tau}")
    axes[0, 0].legend(frameon=False)
    figure.supxlabel("y")
    figure.supylabel("Density")
    return figure


def plot_posteriors(posteriors):
    figure, axes = panels("Posteriors, and Navarro's estimates", 2, 4, (11, 5), sharex="col")
    for row, sex in zip(axes, SEXES, strict=True):
        for each, name, published in zip(row, PARAMETERS, PUBLISHED[sex], strict=True):
            for route, by_sex in posteriors.items():
                draws = by_sex[sex][name].to_numpy().ravel()
                each.hist(draws, 30, density=True, alpha=0.5, color=COLOURS[route], label=route)
            each.axvline(published, color="black", linestyle="--", label="Published")
            each.set(title=f"{sex}: {name}", yticks=[])
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def plot_densities(samples, posteriors):
    figure = plot_histograms(samples, "The fitted density, with its 90% interval")
    y = np.linspace(BINS[0], BINS[-1], 300)
    for each, sex in zip(figure.axes, SEXES, strict=True):
        draws = [posteriors[sex][name].to_numpy().reshape(-1, 1)[::8] for name in PARAMETERS]
        lower, median, upper = np.quantile(og.BCPE(*draws).pdf(y), [0.05, 0.5, 0.95], axis=0)
        each.fill_between(y, lower, upper, color="0.3", alpha=0.4, linewidth=0)
        each.plot(y, median, color="black")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("nhanes_weights"), help="results folder")
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)

    people = read_people()
    samples = {
        sex: table.filter(pl.col("age").is_between(26, 50))["weight"].to_numpy()
        for sex, table in people.items()
    }
    posteriors = {
        "Ogive": {sex: fit_with_ogive(weights) for sex, weights in samples.items()},
        "PyMC": fit_with_pymc(samples),
    }
    summary = summarise(posteriors)
    summary.write_csv(out / "summary.csv")
    with pl.Config(tbl_rows=-1, float_precision=3):
        print(summary)

    figures = {
        "weight_by_age": plot_ages(people),
        "histograms": plot_histograms(samples, "Weights at ages 26 to 50"),
        "shapes": plot_shapes(),
        "posteriors": plot_posteriors(posteriors),
        "densities": plot_densities(samples, posteriors["Ogive"]),
    }
    for name, figure in figures.items():
        figure.savefig(out / f"{name}.png", dpi=120)
    print(f"The summary and {len(figures)} figures are in {out}.")


if __name__ == "__main__":
    main()

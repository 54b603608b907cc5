"""How well `adapt` centres a shifted site's z-scores, and how near it comes to a full refit."""

import numpy as np
import polars as pl

import ogive as og
from calibration.running import markdown, replicate

FORMULA = "y ~ s(age) + (1 | site)"
SITES, SHIFT_SD, LOG_STRETCH_SD = 12, 0.6, 0.2
NEW_SHIFT, NEW_STRETCH = 1.0, 1.3  # in sds of a typical site
CONTROLS = (5, 20, 100)
REPLICATES = 40


def scan(rng, site, people, shift, stretch, ages=(20, 80)):
    age, truth = rng.uniform(*ages, people), rng.normal(size=people)
    y = 10 + np.sin(age / 15) + shift + stretch * truth
    return pl.DataFrame({"site": site, "age": age, "y": y, "truth": truth})


def adapt_once(number, seed):
    rng = np.random.default_rng([seed, number])
    study = pl.concat(
        scan(rng, f"site {k}", 100, rng.normal(0, SHIFT_SD), rng.lognormal(0, LOG_STRETCH_SD))
        for k in range(SITES)
    )
    controls, people = (
        scan(rng, "new", count, NEW_SHIFT, NEW_STRETCH, (22, 78)) for count in (max(CONTROLS), 300)
    )
    options = {"family": "NO", "seed": number, "progress": False}
    fit = og.fit(FORMULA, study, **options)
    pairs = {0: (fit, fit)}
    for count in CONTROLS:
        own = controls.head(count)
        pairs[count] = (
            fit.adapt(own, seed=number),
            og.fit(FORMULA, pl.concat([study, own]), **options),
        )
    z, truth, width = pl.col("z"), pl.col("truth"), (pl.col("z_upper") - pl.col("z_lower")).mean()
    tables = []
    for count, fits in pairs.items():
        adapted, refitted = (each.score(people) for each in fits)
        measures = {
            "controls": count,
            "mean error in z": (z - truth).mean(),
            "sd of z": z.std() / truth.std(),
            "interval width": width,
            "refit's width": refitted.select(width).item(),
            "mean gap from refit's z": (z - refitted["z"]).abs().mean(),
            "coverage %": truth.is_between("z_lower", "z_upper").mean() * 100,
        }
        tables.append(adapted.select(**measures))
    return pl.concat(tables)


def report(options):
    tasks = [(n, options.seed) for n in range(max(1, round(options.scale * REPLICATES)))]
    results = pl.concat(replicate(adapt_once, tasks, options.workers))
    table = results.group_by("controls", maintain_order=True).agg(pl.all().mean().round(3))
    passed = (
        abs(table["mean error in z"][-1]) < 0.1
        and table["interval width"].is_sorted(descending=True)
        and table["mean gap from refit's z"].max() < 0.1
    )
    return f"Means over {len(tasks)} studies:\n\n{markdown(table)}", passed

"""Save a model with every kind of term, and its answers, for later releases to reproduce.

Run it once for each new version of the file format. Earlier fixtures are never remade.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import ogive as og
from ogive.storage.archive import VERSION

MODEL = Path(__file__).parents[1] / "tests" / "fixtures" / "models" / f"format-{VERSION}.ogive"
if MODEL.exists():
    raise SystemExit(f"{MODEL} exists, and must stay as it is.")

rng, size = np.random.default_rng(1), 900
data = pl.DataFrame(
    {
        "age": rng.uniform(1, 18, size),
        "sex": rng.choice(["F", "M"], size),
        "month": rng.uniform(0, 12, size),
        **{name: rng.uniform(1, 2, size) for name in ("dose", "a", "b", "size")},
        "site": rng.choice(list("pqrstu"), size),
    }
)
trend = 0.3 * data["age"].sqrt() + 0.05 * np.sin(data["month"] * np.pi / 6) + 0.1 * data["dose"]
median = np.exp(trend + 0.05 * data["site"].rank("dense")) * data["size"]
data = data.with_columns(y=og.BCPE(median.to_numpy(), 0.1, -0.5, 1.7).rvs(seed=rng))
fit = og.fit(
    "y ~ s(age, by=sex, k=6, power=0.5, monotone='increasing') + s(month, k=5, cyclic=(0, 12))"
    " + te(a, b, k=4) + sex:log(dose) + I(dose > 1.5) + offset(log(size)) + (dose | site)",
    data,
    family="BCPE",
    sigma="s(age, k=5) + (1 | site)",
    nu="sex",
    tau="1",
    seed=1,
)
whole = fit.posterior  # a few draws keep the file small
few = replace(whole, coefficients=whole.coefficients[:, :25], scales=whole.scales[:, :25])
MODEL.parent.mkdir(exist_ok=True)
og.Fit(few).save(MODEL)
rows = data.head(12)
scored = og.Fit(few).score(rows).drop("note")
upper = og.Fit(few).centiles(rows, 97)["estimate"]
scored.with_columns(centile_97=upper).write_csv(MODEL.with_suffix(".csv"))

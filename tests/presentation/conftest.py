"""Small fits of every shape, shared by the tests of plots and of the report."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import ogive as og


@pytest.fixture(scope="session")
def people():
    """y is normal with mean 10 + age, plus 5 in men, and sd 2."""
    rng = np.random.default_rng(1)
    age, z, male = rng.uniform(0, 20, 800), rng.uniform(0, 4, 800), rng.random(800) < 0.5
    years = rng.uniform(0.5, 3, 800)
    return pl.DataFrame(
        {
            "age": age,
            "z": z,
            "sex": np.where(male, "M", "F"),
            "site": [f"site {i}" for i in rng.integers(30, size=800)],
            "y": rng.normal(10 + age + 5 * male, 2),
            "years": years,
            "claims": rng.poisson(years * np.exp(0.5 + age / 20)),
        }
    )


@pytest.fixture(scope="session")
def chart(people):
    gaps = people.with_columns(y=pl.when(pl.int_range(pl.len()) >= 7).then("y"))
    return og.fit("y ~ s(age, by=sex, k=8)", gaps, family="NO", sigma="1", seed=1)


@pytest.fixture(scope="session")
def loaded(chart, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "chart.ogive"
    chart.save(path)
    return og.load(path)


@pytest.fixture(scope="session")
def rated(people):
    formula = "claims ~ age + z + sex + (1 | site)"
    return og.fit(formula, people, family="PO", exposure="years", seed=1)


@pytest.fixture(scope="session")
def censored(people):
    typed = pl.when(pl.col("y") < 14).then(pl.lit("<14")).otherwise(pl.col("y").cast(pl.String))
    table = people.with_columns(y=typed)
    return og.fit("y ~ age + sex", table, family="NO", sigma="1", seed=1)


@pytest.fixture(scope="session")
def coin():
    priors = {"mu": og.priors.Beta(7, 7)}
    table = {"tails": [15], "tosses": [50]}
    return og.fit("tails ~ 1", table, family="BI", trials="tosses", priors=priors, seed=1)


@pytest.fixture(scope="session")
def hostile(people):
    """A fit whose names and values would be markup or mathtext if they were not kept as text."""
    names = SimpleNamespace(
        y="<script>alert(1)</script> $\\frac{$",
        x='"><img src=x onerror=alert(2)> {{7*7}}',
        by="_$a^b$ &amp;",
        levels={"F": "</title><b>F</b>", "M": "$\\nope$\x07" + "W" * 150},
    )
    table = people.head(300).select(
        pl.col("y").alias(names.y),
        pl.col("age").alias(names.x),
        pl.col("sex").replace(names.levels).alias(names.by),
    )
    formula = f"`{names.y}` ~ `{names.x}` + `{names.by}`"
    names.fit = og.fit(formula, table, family="NO", sigma="1", seed=1)
    return names

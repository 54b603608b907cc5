"""The tables that the benchmarks use: real ones from OGIVE_DATA, and simulated ones of any size."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import ogive as og
from ogive.families import FAMILIES

OUTCOMES, SITES = 200, 20
_SHAPES = {"BCPE": (-0.8, 1.7), "BCT": (-0.8, 8), "BCCG": (-0.8,), "GG": (0.6,), "TF": (6,)}
_SHAPES |= {"PE": (1.5,), "SHASHo": (0.3, 0.9), "ZAGA": (0.2,), "ZINBI": (0.2,), "ZANBI": (0.2,)}


def _real(name):
    if "OGIVE_DATA" not in os.environ:
        raise og.FileError("Set OGIVE_DATA to the folder of third-party data.")
    return og.read_table(Path(os.environ["OGIVE_DATA"]) / name)


def nhanes(rows=None):
    both = _real("nhanes/DEMO_L.xpt").join(_real("nhanes/BMX_L.xpt"), on="SEQN").sort("SEQN")
    sex = pl.col("RIAGENDR").replace_strict({1.0: "M", 2.0: "F"})
    table = both.select(age="RIDAGEYR", sex=sex, weight="BMXWT").drop_nulls()
    return table.filter(pl.col("age").is_between(2, 79))


def men(rows):
    return nhanes().filter(pl.col("age").is_between(26, 50), sex="M")


def claims(rows):
    used = "ClaimNb Exposure DrivAge VehAge BonusMalus Density VehGas VehBrand Region"
    return _real("claims/freMTPL2freq.parquet").select(used.split())


def parameters(rows):
    """A BCPE distribution for each row, a value and a probability."""
    rng = np.random.default_rng(1)
    ranges = {"mu": (10, 90), "sigma": (0.05, 0.3), "nu": (-2, 2), "tau": (1.2, 3), "p": (0, 1)}
    columns = {name: rng.uniform(*ends, rows) for name, ends in ranges.items()}
    y = og.BCPE(*list(columns.values())[:4]).rvs(seed=rng)
    return pl.DataFrame(columns | {"y": y})


def _curve(x):
    return np.sin(x / 3) + x / 10 - 1


def from_family(code, rows):
    """y from one family, with a location and a spread that change with an unrounded x."""
    family, rng = FAMILIES[code], np.random.default_rng(2)
    x = rng.uniform(0, 20, rows)
    mu, *others = family.parameters
    centre = 2.0 * (mu.domain.upper != 1) - family.support.discrete
    values = [mu.domain.link.invert(centre + 0.5 * _curve(x))]
    if others:
        base = 4 if code == "WEI3" else 0.15
        values.append(base * np.exp(x / 40) if others[0].role == "scale" else 0.3)
    trials = {"trials": np.full(rows, 20)} if family.has_trials else {}
    y = family(*values, *_SHAPES.get(code, ()), **trials).rvs(seed=rng)
    return pl.DataFrame({"x": x, "y": y, **trials})


def study(rows, sites=SITES):
    """A normal y, with a column for each kind of term and of study."""
    rng = np.random.default_rng(3)
    x, z = rng.uniform(0, 20, (2, rows))
    male, site, unit = rng.integers([[2], [sites], [30]], size=(3, rows))
    level, slope = rng.normal(0, [[0.3], [0.02]], (2, sites))
    y = np.sqrt(x) + x * _curve(z) / 20 + 0.4 * male + level[site] + slope[site] * x
    y += rng.normal(0, 1, rows)
    table = pl.DataFrame({"x": x, "z": z, "y": y, "limited": np.maximum(y, 2)})
    return table.with_columns(
        side=-(y < 2).astype(float),
        sex=np.where(male, "M", "F"),
        site=site.astype(str),
        weight=rng.uniform(1, 5, rows),
        stratum=unit // 2,
        unit=unit,
    )


def regions(rows):
    """Many skewed outcomes of the same people, with site effects on location and scale."""
    rng = np.random.default_rng(4)
    age, male, site = rng.uniform(5, 85, rows), rng.integers(2, size=rows), np.arange(rows) % SITES
    columns = {"age": age, "sex": np.where(male, "M", "F"), "site": site.astype(str)}
    for outcome in range(OUTCOMES):
        shift, stretch = rng.normal(0, [[0.4], [0.15]], (2, SITES))
        mu = np.sin(age / rng.uniform(12, 30)) + 0.3 * male + shift[site]
        sigma = 0.6 * np.exp(age / 200 + stretch[site])
        distribution = og.SHASHo(mu, sigma, rng.uniform(-0.3, 0.3), rng.uniform(0.8, 1.2))
        columns[f"y{outcome}"] = distribution.rvs(seed=rng)
    return pl.DataFrame(columns)


TABLES = {
    "dutch": lambda rows: _real("dbbmi.csv"),
    "nhanes": nhanes,
    "men": men,
    "claims": claims,
    "parameters": parameters,
    "study": study,
    "groups": lambda rows: study(rows, sites=rows // 10),
    "regions": regions,
} | {code: partial(from_family, code) for code in FAMILIES}


def write(name, rows, folder):
    """The table as Parquet, and beside it as bare doubles, which R reads with no package."""
    path = folder / f"{name}-{rows}.parquet"
    if not path.exists():
        table = TABLES[name](rows)
        table.write_parquet(path)
        factors = [column.name for column in table if not column.dtype.is_numeric()]
        codes = table.with_columns(pl.col(factors).cast(pl.String).rank("dense"))
        codes.cast(pl.Float64).to_numpy().T.tofile(f"{path}.doubles")
        kinds = [str(name in factors).upper() for name in table.columns]
        pl.DataFrame({"name": table.columns, "factor": kinds}).write_csv(f"{path}.columns")
    return path

"""How often `Fit.check()` fails a correct model, and how often a wrong one.

python calibration/check_alarms.py [--replicates 200] [--rows 500]
"""

import argparse

import numpy as np

import ogive as og

CONSTANT = {"family": "NO", "sigma": "1"}


def normal(rng, x):
    return {"y": 20 + x + rng.normal(size=x.size)}


def growing(rng, x):
    return {"y": 20 + np.sin(x / 2) + (1 + x / 10) * rng.normal(size=x.size)}


def skewed(rng, x):
    return {"y": 20 + x + rng.gamma(6, 1, x.size)}


def rounded(rng, x):
    return {"y": normal(rng, x)["y"].round()}


def censored(rng, x):
    y = normal(rng, x)["y"]
    return {"y": np.maximum(y, 23), "side": -(y < 23).astype(int)}


def clustered(rng, x):
    unit = np.arange(x.size) % 16
    y = normal(rng, x)["y"] + 0.3 * rng.normal(size=16)[unit]
    return {"y": y, "unit": unit, "w": rng.lognormal(0, 0.6, x.size)}


def poisson(rng, x):
    return {"y": rng.poisson(np.exp(x / 5 - 0.5))}


def rare(rng, x):
    return {"y": rng.poisson(np.full(x.size, 0.03))}


def overdispersed(rng, x):
    return {"y": rng.poisson(np.exp(x / 5 - 0.5) * rng.gamma(2, 0.5, x.size))}


# Whether the model is right, the data, the formula, and the other arguments of og.fit.
CASES = [
    (True, normal, "y ~ x", CONSTANT),
    (True, growing, "y ~ s(x)", {"family": "NO"}),
    (True, rounded, "y ~ x", CONSTANT),
    (True, censored, "y ~ x", CONSTANT | {"censored": "side"}),
    (True, clustered, "y ~ x", CONSTANT | {"survey": og.Survey("w", psu="unit")}),
    (True, poisson, "y ~ x", {"family": "PO"}),
    (True, rare, "y ~ x", {"family": "PO"}),
    (True, overdispersed, "y ~ x", {"family": "NBI"}),
    (False, skewed, "y ~ x", CONSTANT),
    (False, growing, "y ~ s(x)", CONSTANT),
    (False, overdispersed, "y ~ x", {"family": "PO"}),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--rows", type=int, default=500)
    options = parser.parse_args()

    print("| Data | Family | Model | Failed on its own rows | Failed on new rows |")
    print("|---|---|---|---|---|")
    for is_right, make, formula, keywords in CASES:
        failed = np.zeros(2, dtype=int)
        for seed in range(options.replicates):
            rng = np.random.default_rng(seed)
            own, new = ({"x": x, **make(rng, x)} for x in rng.uniform(0, 10, (2, options.rows)))
            fit = og.fit(formula, own, seed=seed, **keywords)
            failed += [not fit.check().passed, not fit.check(new).passed]
        shares = " | ".join(f"{count} of {options.replicates}" for count in failed)
        kind = "right" if is_right else "wrong"
        print(f"| {make.__name__} | {keywords['family']} | {kind} | {shares} |", flush=True)


if __name__ == "__main__":
    main()

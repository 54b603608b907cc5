"""Known populations, in which a family's parameters follow age and sex."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ogive.families import FAMILIES

YOUNGEST, OLDEST = 0.0, 20.0

TYPICAL = {
    "BB": (0.3, 0.15),
    "BCCG": (20, 0.13, -0.8),
    "BCPE": (20, 0.13, -0.8, 1.6),
    "BCT": (20, 0.13, -0.8, 7),
    "BE": (0.35, 0.25),
    "BI": (0.3,),
    "GA": (20, 0.3),
    "GG": (20, 0.2, 1.5),
    "LOGNO": (1, 0.4),
    "NBI": (3, 0.5),
    "NO": (5, 0.25),
    "PE": (5, 0.25, 1.4),
    "PO": (3,),
    "SHASHo": (5, 0.25, 0.3, 0.85),
    "TF": (5, 0.25, 6),
    "WEI3": (20, 3),
    "ZAGA": (20, 0.5, 0.25),
    "ZANBI": (4, 0.4, 0.3),
    "ZAP": (4, 0.3),
    "ZINBI": (5, 0.3, 0.25),
    "ZIP": (4, 0.3),
}

# Curves on [0, 1], each with a range of about 1. None is a spline or a draw from Ogive's prior.
SHAPES = {
    "flat": lambda t: 0 * t,
    "line": lambda t: t - 0.5,
    "plateau": lambda t: 0.75 - np.exp(-4 * t),
    "spurt": lambda t: 0.6 * t + 0.4 / (1 + np.exp(-14 * (t - 0.65))) - 0.45,
    "hump": lambda t: np.exp(-(((t - 0.6) / 0.28) ** 2)) - 0.5,
    "wave": lambda t: 0.5 * np.sin(2 * np.pi * t),
}


@dataclass(frozen=True)
class Population:
    """`curves` gives a parameter's shape and its size on the link scale; the rest are constant."""

    family: str
    curves: dict[str, tuple[str, float]] = field(default_factory=dict)
    sex_gap: float = 0.0  # how far the two sexes' mu part by the oldest age

    def at(self, people):
        family = FAMILIES[self.family]
        t = (people["age"].to_numpy() - YOUNGEST) / (OLDEST - YOUNGEST)
        arguments = []
        for parameter, typical in zip(family.parameters, TYPICAL[self.family], strict=True):
            shape, size = self.curves.get(parameter.name, ("flat", 0))
            predictor = parameter.domain.link.apply(typical) + size * SHAPES[shape](t)
            if parameter.role == "location":
                predictor = predictor + self.sex_gap * t**2 * (people["sex"] == "M").to_numpy()
            arguments.append(parameter.domain.link.invert(predictor))
        return family(*arguments, *([people["trials"].to_numpy()] if family.has_trials else []))

    def sample(self, rng, rows):
        people = draw_people(rng, rows)
        return people.with_columns(y=self.at(people).rvs(seed=rng))


def draw_people(rng, rows):
    return pl.DataFrame(
        {
            "age": rng.uniform(YOUNGEST, OLDEST, rows),
            "sex": rng.permutation(np.resize(["F", "M"], rows)),
            "site": rng.permutation(np.resize([f"site {k}" for k in range(8)], rows)),
            "x": rng.normal(size=rows),
            "trials": rng.integers(5, 40, rows),
        }
    )

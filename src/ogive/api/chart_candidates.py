"""The models that `og.chart` may try: families that suit the response, and their formulas."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ogive.families import FAMILIES
from ogive.formula import quote
from ogive.model.observations import Observations
from ogive.model.request import Request

# Whole numbers are counts if this share of them is so small that rounding would be gross.
_SMALL_SHARE, _SMALL_COUNT = 0.02, 5
_LEAST_DISPERSION = 0.5  # variance over mean; without zeros, less than this is a rounded measure
_MASS_SHARE, _MASS_ROWS = 0.01, 5  # this many exact zeros are a mass of their own


@dataclass(frozen=True)
class Candidate:
    """A family and its smooths. An unstated `k` or `power` is left to the smooth."""

    family: str
    y: str
    x: str
    by: tuple[str, ...] = ()
    site: str | None = None
    monotone: str | None = None
    k: int | None = None  # of the location
    scale_k: int | None = None
    power: float | None = None

    def request(self, base: Request) -> Request:
        family = FAMILIES[self.family]
        sites = f" + (1 | {quote(self.site)})" if self.site else ""
        by_role = {
            "scale": self._smooth(self.scale_k) + sites,
            "skewness": self._smooth(None),
        }
        formulas = {p.name: by_role[p.role] for p in family.parameters if p.role in by_role}
        if family.support.has_zero and not family.support.discrete:
            formulas[family.parameters[-1].name] = self._smooth(None)
        formula = f"{quote(self.y)} ~ {self._smooth(self.k, self.monotone)}{sites}"
        return replace(base, formula=formula, family=family, formulas=formulas)

    def _smooth(self, k: int | None, monotone: str | None = None) -> str:
        options = {"k": k, "power": self.power, "monotone": monotone and f'"{monotone}"'}
        stated = "".join(f", {key}={value}" for key, value in options.items() if value is not None)
        groups = [f", by={quote(name)}" for name in self.by] or [""]
        terms = [f"s({quote(self.x)}{group}{stated})" for group in groups]
        terms += [f"C({quote(a)}):C({quote(b)})" for a, b in combinations(self.by, 2)]
        return " + ".join(terms)


def suitable_families(observations: Observations, has_exposure: bool) -> tuple[list[str], str]:
    """The families to try, simplest first, and the reason for them."""
    y, weights = observations.y, observations.counts
    if observations.trials is not None:
        return ["BI", "BB"], "The values are successes in a number of trials."
    is_whole = bool(FAMILIES["PO"].allows(y).all()) and not observations.side.any()
    if is_whole and y.max() <= 1 and not has_exposure:
        return ["BI"], "The values are all 0 or 1."
    if is_whole and (has_exposure or _are_counts(y, weights)):
        zero_inflated = ["ZIP", "ZINBI"] if (y == 0).any() else []
        return ["PO", "NBI", *zero_inflated], "The values are counts."
    rounded = " They are whole numbers, but are taken as rounded measurements." * is_whole
    if y.min() > 0:
        return ["BCCG", "BCPE", "BCT"], f"The values are all above 0.{rounded}"
    zeros = weights[(y == 0) & (observations.side == 0)].sum()
    if y.min() == 0 and zeros >= max(_MASS_ROWS, _MASS_SHARE * weights.sum()):
        return ["ZAGA"], (
            "Many values are exactly 0, and none is below. If 0 stands for a value below a "
            "detection limit, write it as <limit."
        )
    below = int(weights[y <= 0].sum())
    reason = f"{below:,} {'value is' if below == 1 else 'values are'} 0 or less.{rounded}"
    return ["NO", "SHASHo"], reason


def _are_counts(y: np.ndarray, weights: np.ndarray) -> bool:
    if np.average(y <= _SMALL_COUNT, weights=weights) < _SMALL_SHARE:
        return False
    mean = np.average(y, weights=weights)
    return y.min() == 0 or np.average((y - mean) ** 2, weights=weights) > _LEAST_DISPERSION * mean

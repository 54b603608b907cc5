"""What the user asks for, checked as far as it can be without the data."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

import msgspec
import numpy as np

from ogive.errors import ModelError, listing
from ogive.families import FAMILIES, find_family
from ogive.families.base import Family
from ogive.families.parameters import POSITIVE, Parameter
from ogive.priors import Prior

MOST_CHAINS = 64
MOST_DRAWS = 100_000


class Survey(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The columns that describe a survey's design.

    Args:
        weights: Sampling weights, on any scale.
        strata: Each row's stratum.
        psu: Each row's primary sampling unit. Labels may repeat from one stratum to the next.
    """

    weights: str
    strata: str | None = None
    psu: str | None = None

    def __post_init__(self) -> None:
        _require_column("weights", "" if self.weights is None else self.weights)
        _require_column("strata", self.strata)
        _require_column("psu", self.psu)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.weights, self.strata, self.psu) if name)


@dataclass(frozen=True)
class Request:
    """The arguments of `og.fit`, less the data."""

    formula: str
    family: type[Family]
    formulas: Mapping[str, str] = field(default_factory=dict)  # of the parameters after mu
    links: Mapping[str, str] = field(default_factory=dict)
    priors: Mapping[str, Prior] = field(default_factory=dict)
    exposure: str | None = None
    trials: str | int | None = None
    frequency: str | None = None
    censored: str | None = None
    survey: Survey | None = None
    where: str | None = None
    draws: int | None = None
    chains: int = 4
    seed: int = field(default_factory=lambda: choose_seed(None))
    progress: bool | None = None
    exact: bool = True
    notes: tuple[str, ...] = ()  # choices made on the user's behalf

    def __post_init__(self) -> None:
        self._check_formulas()
        self._check_links()
        self._check_priors()
        self._check_columns()
        require_whole("chains", self.chains, 1, MOST_CHAINS)
        if self.draws is not None:
            require_whole("draws", self.draws, 1, MOST_DRAWS)
        for name, value in (("exact", self.exact), ("progress", self.progress)):
            if not isinstance(value, bool | np.bool_) and (name, value) != ("progress", None):
                raise ModelError(f"{name}= must be True or False, not {_brief(value)}.")

    def _parameter(self, name: str, asked: str) -> Parameter:
        known = {parameter.name: parameter for parameter in self.family.parameters}
        if name not in known:
            raise ModelError(
                f"{self.family.__name__} has no parameter {name!r}, only {', '.join(known)}. "
                f"Leave out its {asked}, or choose another family."
            )
        return known[name]

    def _check_formulas(self) -> None:
        if not isinstance(self.formula, str):
            raise ModelError(
                "The first argument is a formula such as 'weight ~ s(age)' and the second is the "
                f"table, but the first is {_brief(self.formula)}."
            )
        if self.where is not None and not isinstance(self.where, str):
            raise ModelError(
                f"where= takes a condition such as 'age >= 20', not {_brief(self.where)}."
            )
        for name, text in self.formulas.items():
            self._parameter(name, "formula")
            if not isinstance(text, str):
                raise ModelError(
                    f"{name}= takes a formula in quotes, such as 's(age)', or '1' for a constant, "
                    f"not {_brief(text)}."
                )

    def _check_links(self) -> None:
        _require_mapping("links", self.links, "{'mu': 'identity'}")
        for name, link in self.links.items():
            allowed = self._parameter(name, "link").domain.links
            if not isinstance(link, str) or link not in allowed:
                raise ModelError(
                    f"{self.family.__name__}'s {name} cannot have the link {_brief(link)}. "
                    f"Choose from {', '.join(allowed)}."
                )

    def _check_priors(self) -> None:
        _require_mapping("priors", self.priors, "{'mu.age': og.priors.Normal(0, 1)}")
        for name, prior in self.priors.items():
            if not isinstance(prior, Prior):
                raise ModelError(
                    f"The prior on {name!r} must come from og.priors, such as "
                    f"og.priors.Normal(0, 1), but it is {_brief(prior)}."
                )

    def _check_columns(self) -> None:
        code = self.family.__name__
        for option in ("exposure", "frequency", "censored"):
            _require_column(option, getattr(self, option))
        if self.survey is not None and not isinstance(self.survey, Survey):
            raise ModelError(
                "survey= takes og.Survey(weights=..., strata=..., psu=...), "
                f"not {_brief(self.survey)}."
            )
        if self.exposure is not None and self.family.parameters[0].domain is not POSITIVE:
            remedy = "Give trials=" if self.family.has_trials else "Add an offset() to the formula"
            raise ModelError(
                f"exposure= multiplies mu, which is not a rate or an amount in {code}. "
                f"{remedy} instead, or choose a family such as PO, NBI or GA."
            )
        if self.trials is None:
            return
        if not self.family.has_trials:
            takers = listing(name for name, family in FAMILIES.items() if family.has_trials)
            raise ModelError(f"{code} takes no trials=. The families that do are {takers}.")
        if not isinstance(self.trials, Integral):
            _require_column("trials", self.trials)
        else:
            require_whole("trials", self.trials, 1, 2**53)


def make_request(
    formula: str,
    *,
    family: str | type[Family] | None = None,
    sigma: str | None = None,
    nu: str | None = None,
    tau: str | None = None,
    seed: int | None = None,
    **options: Any,
) -> Request:
    """The request that these keywords of `og.fit` make. An option of None takes its default."""
    if unknown := set(options) - {each.name for each in fields(Request)}:
        raise ModelError(f"There is no option {min(unknown)}=. See help(og.fit) for the options.")
    given = {name: _plain(value) for name, value in options.items() if value is not None}
    if family is None:
        family = "BI" if "trials" in given else "NBI" if "exposure" in given else "NO"
        given["notes"] = (
            f"No family was given, so it is {family} ({FAMILIES[family].aliases[0]}). "
            "fit.check() shows whether that suits the data.",
        )
    others = {"sigma": sigma, "nu": nu, "tau": tau}
    formulas = {name: text for name, text in others.items() if text is not None}
    return Request(formula, find_family(family), formulas, seed=choose_seed(seed), **given)


def choose_seed(seed: int | None) -> int:
    """The seed, or a fresh one that can be recorded and given again."""
    return secrets.randbits(32) if seed is None else require_whole("seed", seed, 0)


def require_whole(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ModelError(
            f"{name}= must be a whole number from {least} to {most:,}, not {_brief(value)}."
        )
    return int(value)


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's, and 50.0 as 50, so that they can be saved."""
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _brief(value: object) -> str:
    simple = value is None or isinstance(value, str | int | float)
    return repr(value)[:60] if simple else f"a {type(value).__name__}"


def _require_column(option: str, value: object) -> None:
    if value is not None and not (isinstance(value, str) and value):
        raise ModelError(
            f"{option}= takes the name of a column, not {_brief(value)}. "
            "Put the values in the table and give that column's name."
        )


def _require_mapping(option: str, value: object, example: str) -> None:
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise ModelError(f"{option}= takes a dict such as {example}, not {_brief(value)}.")

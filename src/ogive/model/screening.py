"""Refuse responses that a family cannot give, or that hold too little to fit."""

from typing import TYPE_CHECKING

import numpy as np

from ogive.errors import DataError, listing, name_rows
from ogive.families import FAMILIES
from ogive.families.base import Family
from ogive.model.columns import refuse_huge

if TYPE_CHECKING:
    from ogive.model.observations import Observations

_SUGGESTED = ("NBI", "ZINBI", "BCPE", "ZAGA", "SHASHo", "NO")
_TELLING_ROWS = 5  # fewer than this could all be the smallest by chance


def require_exposure(observations: Observations, response: str, exposure: str | None) -> None:
    if observations.exposure is None:
        return
    if (wrong := observations.rows[(observations.exposure == 0) & (observations.y > 0)]).size:
        raise DataError(
            f"{response!r} is above 0 where the exposure {exposure!r} is 0, in {name_rows(wrong)}. "
            "Nothing can happen without exposure: correct those rows or leave them out."
        )


def require_support(observations: Observations, response: str, *, has_trials: bool) -> None:
    """`has_trials` is whether the user stated them."""
    family, y, rows = observations.family, observations.y, observations.rows
    code = family.__name__
    refuse_huge(y, response, rows, whole=family.support.discrete)
    if family.support.discrete and observations.side.any():
        raise DataError(
            f"{response!r} is censored in {name_rows(rows[observations.side != 0])}, but {code} is "
            "a family of counts, and only continuous families take censored values. Give exact "
            "counts, or choose a continuous family."
        )
    if (wrong := np.flatnonzero(~family.allows(y))).size:
        detection = y[wrong[0]] == 0 and not family.support.discrete and y.min() == 0
        values = listing((f"{value:g}" for value in dict.fromkeys(y[wrong[:3]])), 3)
        raise DataError(
            f"{code} takes {family.support.text}, but {response!r} is {values} in "
            f"{name_rows(rows[wrong])}. Correct those rows, or choose a family that allows them: "
            f"{_alternatives(family, y)}."
            + " If 0 stands for a value below a detection limit, write it as <limit."
            * int(detection)
        )
    if observations.trials is not None and (over := rows[y > observations.trials]).size:
        remedy = (
            "Correct those rows."
            if has_trials
            else "Without trials= each row is one trial: give a column's name or a number."
        )
        raise DataError(f"{response!r} exceeds the trials in {name_rows(over)}. {remedy}")


def _alternatives(refused: type[Family], y: np.ndarray) -> str:
    allowing = [FAMILIES[code] for code in _SUGGESTED if FAMILIES[code].allows(y).all()]
    allowing.sort(key=lambda family: family.support.discrete != refused.support.discrete)
    return " or ".join(family.__name__ for family in allowing[:2])


def require_information(observations: Observations, response: str) -> None:
    """Counts always have a posterior; a continuous family needs values that differ."""
    design = observations.design
    if design is not None and design.units_present(observations.counts).sum() < 2:
        raise DataError(
            "All the rows come from one sampling unit, so the survey's sampling error cannot be "
            "estimated. Give rows from at least two units, or leave out psu=."
        )
    family = observations.family
    if family.support.discrete:
        return
    if (count := int(observations.counts.sum())) <= len(family.parameters):
        raise DataError(
            f"{family.__name__} has {len(family.parameters)} parameters, so it needs at least "
            f"{len(family.parameters) + 1} rows, but only {count} can be used."
        )
    measured = observations.y[observations.side == 0]
    if measured.size == 0:
        raise DataError(
            f"Every value of {response!r} is censored, so its distribution cannot be fitted. "
            "At least two different values must be measured."
        )
    if family.support.has_zero and measured.any():
        measured = measured[measured > 0]
    if np.ptp(measured) <= 1e-13 * np.abs(measured).max():
        which = "" if measured.size == observations.y.size else " that is not 0 or censored"
        raise DataError(
            f"{response!r} is constant: every value{which} is {measured[0]:g}, so it has no "
            "spread to fit. Check that this is the right column."
        )
    above = observations.side > 0
    if above.sum() >= _TELLING_ROWS and observations.y[above].max() <= measured.min():
        raise DataError(
            f"The values of {response!r} that are marked as right-censored "
            f"({name_rows(observations.rows[above])}) are all among its smallest, as values below "
            "a detection limit are. 1 means that the truth lies above the value: mark a value "
            "below a limit with -1 or 'left'."
        )

"""`og.chart`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from msgspec import structs

from ogive.api.chart_candidates import Candidate, suitable_families
from ogive.api.chart_search import Search
from ogive.api.fitted import Fit
from ogive.errors import ModelError
from ogive.families import find_family
from ogive.families.base import Family
from ogive.model.learning import resolve_formulas
from ogive.model.observations import observe
from ogive.model.request import Survey, make_request
from ogive.model.structure import Model
from ogive.progress import progress_bar
from ogive.results.grids import main_input
from ogive.tables import as_polars, is_pandas

_DIRECTIONS: dict[object, str | None] = {
    None: None,
    False: None,
    True: "increasing",
    "increasing": "increasing",
    "decreasing": "decreasing",
}


def chart(
    data: Any,
    y: str,
    x: str,
    *,
    by: str | Sequence[str] | None = None,
    family: str | type[Family] | None = None,
    site: str | None = None,
    monotone: bool | str | None = None,
    power: float | None = None,
    exposure: str | None = None,
    trials: str | int | None = None,
    frequency: str | None = None,
    censored: str | None = None,
    survey: Survey | None = None,
    where: str | None = None,
    draws: int | None = None,
    chains: int = 4,
    seed: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Fit centile curves of `y` against `x`, choosing the family, power of x and smoothness.

    Printing the fit shows what was tried, and why one model was chosen.

    Args:
        data: A pandas, Polars or Arrow table, a dict of columns, or the path of a file.
        y: The column of measurements.
        x: The column that they change with, such as age.
        by: A column whose levels each get their own curves, such as sex. The curves of several
            columns add up.
        family: Pins the family. Otherwise leave-one-out prediction chooses among those that suit
            the values, and prefers the simpler on a tie.
        site: A column of sites or scanners, with random effects on location and scale.
        monotone: True or "increasing" if the location never falls, or else "decreasing".
        power: Pins the power of x on which the curves are smooth; 0 takes the log.

    The other arguments are those of `og.fit`.
    """
    first = first_candidate(y, x, by, site, monotone, power)
    pinned = None if family is None else find_family(family).__name__
    # Rows are read under the pinned family, or else under one that takes any suitable value.
    reader = pinned or ("BI" if trials is not None else "NO")
    base = make_request(
        "", family=reader, trials=trials, frequency=frequency, censored=censored, survey=survey,
        where=where, draws=draws, chains=chains, seed=seed, progress=progress,
    )  # fmt: skip
    reading = replace(first, family=reader).request(base)
    formulas = resolve_formulas(reading.family, reading.formula, reading.formulas)
    frame = as_polars(data)
    observations = observe(reading, formulas, frame, informative=False)
    families, notes = [reader], []
    if pinned is None:
        families, reason = suitable_families(observations, exposure is not None)
        notes.append(reason)
    base = replace(base, family=find_family(families[0]), exposure=exposure)
    with progress_bar(progress) as advance:
        search = Search(base, frame, advance)
        chosen = search.run(first, families)
    posterior = chosen.fit.posterior
    notes += _power_notes(posterior.model) if power is None else []
    record = structs.replace(
        posterior.record, choices=search.choices(chosen), notes=(*notes, *posterior.record.notes)
    )
    return replace(chosen.fit, posterior=replace(posterior, record=record), pandas=is_pandas(data))


def first_candidate(y: Any, x: Any, by: Any, site: Any, monotone: Any, power: Any) -> Candidate:
    groups = () if by is None else tuple(by) if isinstance(by, list | tuple) else (by,)
    roles = [("y", y), ("x", x), *(("by", name) for name in groups)]
    roles += [] if site is None else [("site", site)]
    seen: dict[str, str] = {}
    for role, name in roles:
        if not (isinstance(name, str) and name):
            raise ModelError(
                f"{role}= takes the name of a column, as in og.chart(data, y='weight', x='age'), "
                f"not {repr(name)[:40]}."
            )
        if name in seen:
            raise ModelError(f"{name!r} is given as both {seen[name]}= and {role}=. Choose one.")
        seen[name] = role
    if not isinstance(monotone, str | bool | np.bool_ | None) or monotone not in _DIRECTIONS:
        raise ModelError("monotone= takes True, 'increasing' or 'decreasing'.")
    if power is not None and not (isinstance(power, Real) and abs(float(power)) <= 5):
        raise ModelError("power= takes a number from -5 to 5; 0 takes the log.")
    power = None if power is None else float(power)
    return Candidate("NO", y, x, groups, site, _DIRECTIONS[monotone], power=power)


def _power_notes(model: Model) -> list[str]:
    along = main_input(model)
    assert along is not None
    if along.power == 1:
        return [f"The curves are smooth in {along.name} itself: no power of it does better."]
    return [f"The curves are smooth in {along.name} to the power {along.power:g}."]

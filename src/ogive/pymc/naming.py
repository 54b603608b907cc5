"""The names of variables in PyMC and ArviZ, which follow the summary's."""

from typing import NamedTuple

from ogive.model.posterior import quantity_names
from ogive.model.structure import Model

ROW = "row"
_MOST_SCALARS = 200  # a term with more coefficients is one vector, or PyMC takes minutes to compile


class Named(NamedTuple):
    name: str
    place: int | slice  # among the summary's rows
    coords: dict[str, list[str]]  # empty for a scalar


def _allowed(name: str) -> str:
    """PyMC and xarray read a slash as a path, and PyMC reads two colons as a nested model."""
    return name.replace("/", "\N{DIVISION SLASH}").replace("::", "\N{PROPORTION}")


def named_quantities(model: Model) -> list[Named]:
    names = quantity_names(model)
    found = {k: Named(_allowed(name), k, {}) for k, name in enumerate(names)}
    for placed in model.placed():
        own = placed.coefficients
        if own.stop - own.start > _MOST_SCALARS:
            name = _allowed(f"{placed.parameter}.{placed.term.label}")
            found[own.start] = Named(name, own, {f"{name} coefficient": list(names[own])})
            for k in range(own.start + 1, own.stop):
                del found[k]
    return list(found.values())


def response_name(model: Model) -> str:
    name = _allowed(model.response.column or model.response.text).strip(":")
    taken = {"chain", "draw", ROW, "standardised", "hyperparameters", "stated", "restraint"}
    return f"{name}_observed" if name in {*taken, *quantity_names(model)} else name

"""Match the names in `priors=` to a model's coefficients and scales."""

import difflib
from collections.abc import Mapping

from ogive.errors import ModelError, listing
from ogive.model.structure import Model
from ogive.priors import Prior
from ogive.terms import Grouped, Linear


def assign_priors(model: Model, priors: Mapping[str, Prior]) -> dict[str, Prior]:
    """The user's priors by full name. A term's label covers whatever has no prior of its own."""
    covers = {each.parameter: [each.parameter] for each in model.predictors if each.is_constant}
    singles: dict[str, list[str]] = {}
    for placed in model.placed():
        term, prefix = placed.term, f"{placed.parameter}."
        linear = isinstance(term, Linear)
        names = term.names if linear else [n for n in term.scale_names if n.startswith("sd(")]
        if not isinstance(term, Grouped):
            label = term.label if linear else f"sd({term.label})"
            covers.setdefault(prefix + label, []).extend(prefix + name for name in names)
        singles |= {prefix + name: [prefix + name] for name in names}
    known = covers | singles
    unspaced = {_unspaced(name): name for name in known}
    assigned: dict[str, Prior] = {}
    found = {}
    for name, prior in priors.items():
        match = name if name in known else unspaced.get(_unspaced(str(name)))
        if match is None:
            raise _unknown(str(name), model, [*(n for n in covers if "." not in n), *singles])
        found[match] = prior
    for name in sorted(found, key=lambda name: name in singles):
        assigned |= dict.fromkeys(known[name], found[name])
    for predictor in model.predictors:
        if {predictor.parameter, f"{predictor.parameter}.Intercept"} <= assigned.keys():
            raise ModelError(
                f"{predictor.parameter} and {predictor.parameter}.Intercept are one quantity on "
                "two scales. Give a prior to only one of them."
            )
    return assigned


def _unspaced(name: str) -> str:
    return name.replace(" ", "").replace("`", "")


def _unknown(name: str, model: Model, names: list[str]) -> ModelError:
    close = difflib.get_close_matches(name, names, 1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    if any(name == predictor.parameter for predictor in model.predictors):
        hint = f" {name} varies between rows: make it constant, or name its coefficients."
    return ModelError(
        f"Nothing named {name!r} can take a prior.{hint} The names are {listing(names, 30)}."
    )

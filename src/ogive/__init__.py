"""Bayesian distributional regression: centiles and z-scores with credible intervals.

Names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ogive import forks as forks  # must watch from the first import
from ogive.errors import (
    ConvergenceError,
    DataError,
    FileError,
    FormulaError,
    ModelError,
    OgiveError,
)

if TYPE_CHECKING:  # for editors; families register themselves, so they are not listed
    from ogive import datasets as datasets
    from ogive import priors as priors
    from ogive.api.charting import chart as chart
    from ogive.api.comparison import compare as compare
    from ogive.api.fitted import Fit as Fit
    from ogive.api.fitted import load as load
    from ogive.api.fitting import fit as fit
    from ogive.api.fitting import prior_predictive as prior_predictive
    from ogive.api.reference import Reference as Reference
    from ogive.many.collection import Fits as Fits
    from ogive.many.collection import load_many as load_many
    from ogive.many.fitting import chart_many as chart_many
    from ogive.many.fitting import fit_many as fit_many
    from ogive.model.request import Survey as Survey
    from ogive.results.simulation import Total as Total
    from ogive.tables import read_table as read_table

__version__ = "0.1.0"

_HOMES = {
    "fit": "api.fitting",
    "prior_predictive": "api.fitting",
    "chart": "api.charting",
    "compare": "api.comparison",
    "Fit": "api.fitted",
    "load": "api.fitted",
    "Reference": "api.reference",
    "fit_many": "many.fitting",
    "chart_many": "many.fitting",
    "Fits": "many.collection",
    "load_many": "many.collection",
    "Survey": "model.request",
    "Total": "results.simulation",
    "read_table": "tables",
}
_PACKAGES = ("datasets", "priors")
_ERRORS = (ConvergenceError, DataError, FileError, FormulaError, ModelError, OgiveError)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"ogive.{name}")
    if name in _HOMES:
        return getattr(import_module(f"ogive.{_HOMES[name]}"), name)
    if name == "__all__":
        return __dir__()
    if name[:1].isupper() and name in (families := import_module("ogive.families").FAMILIES):
        return families[name]
    raise AttributeError(f"module 'ogive' has no attribute {name!r}")


def __dir__() -> list[str]:
    errors = [error.__name__ for error in _ERRORS]
    return sorted([*_HOMES, *_PACKAGES, *errors, *import_module("ogive.families").FAMILIES])

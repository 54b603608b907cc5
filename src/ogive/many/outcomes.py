"""Which columns are outcomes, and how each takes its place in a request."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

import polars as pl

from ogive.errors import DataError, FormulaError, ModelError, listing
from ogive.formula import quote
from ogive.model.request import choose_seed
from ogive.tables import find_column, has_column
from ogive.tables.names import folded

PLACEHOLDER = "{y}"
_SIDES = re.compile(r"((?:`[^`]*`|[^`~])*)~(.*)", re.DOTALL)
_NAME = re.compile(r"(?:`[^`]*`)+|(?:\{y\}|[\w.])+")


def select_outcomes(
    frame: pl.DataFrame, outcomes: str | Iterable[str], covariates: Collection[str] = ()
) -> list[str]:
    """The columns that these names and glob patterns mean. A pattern skips the covariates."""
    if not isinstance(outcomes, Iterable):
        raise ModelError(f"outcomes takes column names or a pattern, not {outcomes!r}.")
    chosen: list[str] = []
    for wanted in [outcomes] if isinstance(outcomes, str) else map(str, outcomes):
        if has_column(frame, wanted) or not set(wanted) & set("*?["):
            chosen.append(find_column(frame, wanted))
            continue
        candidates = (column for column in frame.columns if column not in covariates)
        matches = [column for column in candidates if fnmatchcase(folded(column), folded(wanted))]
        if not matches:
            raise DataError(
                f"No outcome column matches {wanted!r}. "
                f"The columns are {listing(map(repr, frame.columns), 30)}."
            )
        chosen += matches
    if not chosen:
        raise ModelError("outcomes is empty. Give column names, or a pattern such as 'lh_*'.")
    return list(dict.fromkeys(chosen))


def split_formula(formula: str) -> tuple[str, str]:
    """The response, with the placeholder where each outcome goes, and the right-hand side."""
    if not isinstance(formula, str):
        raise FormulaError(f"A formula is text, such as 'y ~ s(age)', not {formula!r}.")
    sides = _SIDES.fullmatch(formula)
    response, terms = sides.groups() if sides else ("", formula)
    response = response.strip()
    if PLACEHOLDER in response:
        return response, terms.strip()
    if response and not _NAME.fullmatch(response):
        raise FormulaError(
            f"Mark the outcome's place in {response!r} with {PLACEHOLDER}, "
            f"as in 'log({PLACEHOLDER}) ~ s(age)'."
        )
    return PLACEHOLDER, terms.strip()


def fill_expression(text: str, outcome: str) -> str:
    """The expression with the outcome's name for each placeholder, in backticks if need be."""

    def fill(name: re.Match[str]) -> str:
        if PLACEHOLDER not in name[0]:
            return name[0]
        plain = name[0][1:-1].replace("``", "`") if name[0].startswith("`") else name[0]
        return quote(plain.replace(PLACEHOLDER, outcome))

    return _NAME.sub(fill, text)


def options_for(outcome: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of one outcome's fit, whose columns may be its own, as in `{y}_flag`."""
    own: dict[str, Any] = dict(options, seed=seed_for(outcome, options.get("seed")), progress=False)
    for name in ("censored", "exposure", "trials", "frequency"):
        if isinstance(own.get(name), str):
            own[name] = own[name].replace(PLACEHOLDER, outcome)
    if isinstance(own.get("where"), str):
        own["where"] = fill_expression(own["where"], outcome)
    return own


def seed_for(outcome: str, seed: int | None) -> int | None:
    """An outcome's own seed, which does not depend on the other outcomes or on their order."""
    if seed is None:
        return None
    return int.from_bytes(hashlib.sha256(f"{choose_seed(seed)} {outcome}".encode()).digest()[:4])

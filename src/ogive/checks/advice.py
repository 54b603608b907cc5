"""Misfit in plain words, with what to try next."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from ogive.checks.cells import Cells
from ogive.checks.moments import NORMAL, TOLERANCES, Moments
from ogive.formula import quote
from ogive.model.structure import Model

type Cell = dict[str, Any]


def _parameter(model: Model, role: str) -> str | None:
    return next((p.name for p in model.distribution.parameters if p.role == role), None)


def _where(cell: Cell) -> str:
    return f"at {cell['label']}" if cell["covariate"] else "overall"


def _free_it(model: Model, parameter: str, cell: Cell) -> str:
    """How to let a parameter follow the covariate of a cell."""
    inputs = {each.name: each for each in model.inputs}
    covariate = inputs.get(cell["covariate"])
    if covariate is None and cell["covariate"]:
        return f"Try an interaction of {cell['covariate']} in the formula for {parameter}."
    if covariate is None:
        return (
            f"Look for wrong values, a prior on {parameter} that is too tight, or a missing term."
        )
    name = quote(covariate.name)
    terms = [
        placed.term
        for placed in model.placed()
        if placed.parameter == parameter and covariate.name in placed.term.columns
    ]
    if covariate.levels:
        term = f"(1 | {name})" if covariate.grouping else name
        if terms:
            return f"Try an interaction with {name} in the formula for {parameter}."
    elif any(term.scale_names for term in terms):
        groups = ", a curve for each group (by=)" if cell["group"] else ""
        return f"Try a larger k= or another power= in {parameter}'s s({name}){groups}."
    else:
        term = f"s({name})"
    if parameter == "mu":
        return f"Try adding {term} to the formula."
    return f"Try adding {term} to the formula for {parameter}, as in {parameter}={term!r}."


def _worst(cells: Cells, flagged: np.ndarray, z: np.ndarray, overall: bool) -> tuple[int, Cell]:
    """The surest flagged cell; or that of all rows, if it is flagged and `overall` is wanted."""
    rank = np.where(flagged, np.abs(z), -1)
    rank[0] = (np.inf if overall else 0) if flagged[0] else -1
    position = int(rank.argmax())
    return position, cells.table.row(position, named=True)


def continuous_findings(
    model: Model, cells: Cells, moments: Moments, coverage: pl.DataFrame, is_positive: bool
) -> list[str]:
    findings, flagged = list[str](), moments.flagged
    skewed = "BCCG or BCPE" if is_positive else "SHASHo"
    for moment in np.flatnonzero(flagged.any(axis=0)).tolist():
        # A wrong centre, spread or skewness distorts the tails too, and must be mended first.
        if moment == 3 and findings:
            break
        parameter = _parameter(model, ("location", "scale", "skewness", "shape")[moment])
        is_shared = moment >= 2 and parameter is None
        position, cell = _worst(cells, flagged[:, moment], moments.z[:, moment], is_shared)
        value, where = moments.values[position, moment], _where(cell)
        is_high = value > NORMAL[moment]
        if moment == 0:
            fault = f"The centre is too {'low' if is_high else 'high'} {where}"
            fault += f": z-scores average {value:+.2f}."
        elif moment == 1:
            fault = f"The spread is too {'narrow' if is_high else 'wide'} {where}"
            fault += f": z-scores have an sd of {value:.2f}."
        elif moment == 2:
            fault = f"The data are more skewed to the {'right' if is_high else 'left'} than the "
            fault += f"model {where}: z-scores have a skewness of {value:+.2f}."
        else:
            fault = f"The data have {'heavier' if is_high else 'lighter'} tails than the model "
            fault += f"{where}: z-scores have an excess kurtosis of {value:+.2f}."
        if (
            parameter is not None
            and (cell["covariate"] or moment < 2)
            and not _is_mass(model, moment)
        ):
            remedy = _free_it(model, parameter, cell)
        elif moment == 2 and parameter is None:
            remedy = f"Try a family with skewness, such as {skewed}."
        else:
            remedy = _other_tails(model, is_positive, moment == 2 or is_high)
        findings.append(f"{fault} {remedy}")
    if not findings and (wrong := coverage.filter("flagged")).height:
        cell = wrong.row(0, named=True)
        findings.append(
            f"{cell['observed']:.1f}% of values lie below centile {cell['centile']:g} "
            f"{_where(cell)}. {_other_tails(model, is_positive, True)}"
        )
    return findings


def _is_mass(model: Model, moment: int) -> bool:
    """Whether the shape parameter is a share of zeros, which does nothing for the tails."""
    return moment == 3 and model.distribution.support.has_zero


def _other_tails(model: Model, is_positive: bool, heavier: bool) -> str:
    able = ["BCT", "BCPE", "SHASHo"] if is_positive else ["SHASHo", "TF", "PE"]
    others = [f for f in able if f != model.family and (heavier or f not in ("BCT", "TF"))]
    look = "look for wrong values and for subgroups that the model leaves out"
    if model.distribution.support.has_zero:
        return f"Model the values above zero by themselves with BCPE or BCT, and {look}."
    return f"Try {' or '.join(others[:2])}, and {look}."


def count_findings(
    model: Model,
    cells: Cells,
    moments: Moments,
    tables: dict[str, pl.DataFrame],
    best_family: Callable[[], str],
) -> list[str]:
    findings, flagged = [], moments.flagged
    dispersion, zeros = tables["statistics"].to_dicts()
    faults = []
    if dispersion["flagged"]:
        kind = "over" if dispersion["observed"] > dispersion["expected"] else "under"
        faults.append(
            f"The counts are {kind}dispersed: their variance is {dispersion['observed']:.2f} "
            "times the model's."
        )
    if zeros["flagged"]:
        kind = "excess" if zeros["observed"] > zeros["expected"] else "too few"
        faults.append(
            f"There are {kind} zeros: {zeros['observed']:,.0f}, where the model expects "
            f"{zeros['lower']:,.0f} to {zeros['upper']:,.0f}."
        )
    if not faults and flagged[0, 1:].any():
        faults.append("The counts' distribution has another shape than the model's.")
    totals = tables["totals"]
    if (wrong := totals["flagged"].to_numpy()).any():
        distance = (totals["ratio"] - 1) / (totals["upper"] - totals["lower"])
        _, cell = _worst(cells, wrong, distance.to_numpy(), False)
        total = totals.filter(pl.col("label") == cell["label"]).row(0, named=True)
        findings.append(
            f"The mean is wrong {_where(cell)}: the counts total {total['observed']:,.0f}, where "
            f"the model expects {total['expected']:,.0f}. {_free_it(model, 'mu', cell)}"
        )
    if faults:
        findings.append(" ".join([*faults, _next_family(model, dispersion, zeros, best_family)]))
    elif not findings and flagged.any():
        errors = np.where(flagged, np.abs(moments.values - NORMAL) / TOLERANCES, 0).max(axis=1)
        _, cell = _worst(cells, flagged.any(axis=1), errors, False)
        if (parameter := _parameter(model, "shape")) is None:
            remedy = f"Try {'BB' if model.distribution.has_trials else 'NBI'}."
        else:
            remedy = _free_it(model, parameter, cell)
        findings.append(f"The counts' spread differs from the model's {_where(cell)}. {remedy}")
    return findings


def _next_family(model: Model, dispersion: Cell, zeros: Cell, best: Callable[[], str]) -> str:
    further = "Try more covariates or a random effect, or give the other parameters a formula."
    is_under = dispersion["flagged"] and dispersion["observed"] < dispersion["expected"]
    lacks_zeros = zeros["flagged"] and zeros["observed"] < zeros["expected"]
    if model.distribution.has_trials:
        name = model.family if is_under else "BB"
    elif lacks_zeros and (not is_under or zeros["observed"] == 0):
        name = "ZAP" if model.family == "PO" and is_under else "ZANBI"
    else:
        name = best()
        if name == "PO" and is_under:
            return (
                "If they are successes out of a known number, try BI with trials=; if they are "
                "rounded measurements, try a continuous family such as BCCG or NO."
            )
    return further if name == model.family else f"Try {name}."

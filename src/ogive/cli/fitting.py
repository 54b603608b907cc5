"""The commands that fit: `demo`, `chart` and `fit`."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import polars as pl

import ogive as og
from ogive.api.fitted import Fit
from ogive.cli.inputs import condition, read_joined
from ogive.cli.outputs import MODEL_FILE, guard, presentation, write_files, write_out
from ogive.errors import ModelError, listing
from ogive.many.folder import INDEX
from ogive.many.outcomes import fill_expression, select_outcomes, split_formula
from ogive.results.centiles import Curves
from ogive.storage import model_bytes
from ogive.tables import csv_bytes, has_column

_FILES = (MODEL_FILE, "centiles.csv", "chart.png", "report.html")
_SHARED = ("family", "exposure", "frequency", "censored", "seed")


def demo(options: Namespace) -> None:
    sample = og.datasets.growth().filter(pl.col("age") < 80)  # 80 stands for 80 or over
    _run_one(
        partial(og.fit, "weight ~ s(age, by=sex)", sample, family="BCPE", seed=options.seed),
        options,
    )


def chart(options: Namespace) -> None:
    by = options.by if options.by is None or len(options.by) > 1 else options.by[0]
    keywords = _keywords(options, "x", "site", "monotone", "power") | {"by": by}
    frame = read_joined(options)
    if (outcome := _only_outcome(frame, options)) is None:
        _run_many(partial(og.chart_many, frame, **keywords), options)
    else:
        _run_one(partial(og.chart, frame, y=outcome, **keywords), options)


def fit(options: Namespace) -> None:
    keywords = _keywords(options, "sigma", "nu", "tau", "draws", "chains")
    frame, formula = read_joined(options), options.formula
    if options.y is not None:
        if (outcome := _only_outcome(frame, options)) is None:
            return _run_many(partial(og.fit_many, formula, frame, **keywords), options)
        response, terms = split_formula(formula)
        formula = f"{fill_expression(response, outcome)} ~ {terms}"
    elif options.scheduler:
        raise ModelError("--scheduler shares out several outcomes. Name them with --y.")
    _run_one(partial(og.fit, formula, frame, **keywords), options)


def _keywords(options: Namespace, *own: str) -> dict[str, Any]:
    keywords = {name: getattr(options, name) for name in (*_SHARED, *own)}
    trials = options.trials
    keywords["trials"] = int(trials) if trials and trials.isdecimal() else trials
    keywords["where"] = condition(options)
    if options.weights is not None:
        keywords["survey"] = og.Survey(options.weights, options.strata, options.psu)
    elif options.strata or options.psu:
        raise ModelError("--strata and --psu describe a survey, which also needs --weights.")
    return {name: value for name, value in keywords.items() if value is not None}


def _only_outcome(frame: pl.DataFrame, options: Namespace) -> str | None:
    """The column, if --y names just one. A pattern means many, however few it matches."""
    if len(options.y) > 1 or options.scheduler:
        return None
    outcomes = select_outcomes(frame, options.y)
    return outcomes[0] if has_column(frame, options.y[0]) else None


def _run_one(run: Callable[[], Fit], options: Namespace) -> None:
    guard([options.out / name for name in _FILES], options)
    Curves.of(options.centiles, None)  # a wrong percentage should not cost a whole fit
    _publish(run(), options)


def _publish(fitted: Fit, options: Namespace) -> None:
    from ogive.drawing import figure_bytes

    check, shown = fitted.check(), presentation(options)
    contents = (
        model_bytes(fitted.posterior),
        csv_bytes(fitted.centiles(centiles=options.centiles)),
        figure_bytes(fitted.plot(**shown), "png"),
        fitted.report(check=check, **shown).encode(),
    )
    files = {options.out / name: content for name, content in zip(_FILES, contents, strict=True)}
    write_files(files, options)
    model = fitted.posterior.model
    summary = {
        "family": model.family,
        "response": model.response.text,
        "formulas": fitted.formulas,
        "priors": model.priors,
        **msgspec.structs.asdict(fitted.posterior.record),
        "check": {"passed": check.passed, "verdict": check.verdict, "findings": check.findings},
        "files": [str(path) for path in files],
    }
    if options.json:
        _write_json(summary | {"summary": fitted.summary().to_dicts()})
    else:
        write_out(f"{fitted}\n\n{check.verdict}\n".encode())


def _run_many(run: Callable[..., Any], options: Namespace) -> None:
    guard([options.out / INDEX], Namespace(**vars(options) | {"force": True}))  # a rerun resumes
    fits = run(outcomes=options.y, out=options.out, client=options.scheduler, replace=options.force)
    if options.json:
        _write_json({"folder": str(fits.folder), "outcomes": fits.status.to_dicts()})
    else:
        write_out(csv_bytes(fits.status))
    if fits.failures:
        raise ModelError(
            f"There is no model for {listing(map(repr, fits.failures))}; the table gives the "
            f"reasons. The other {len(fits):,} are saved in {options.out}."
        )


def _write_json(summary: dict[str, Any]) -> None:
    write_out(msgspec.json.format(msgspec.json.encode(summary)) + b"\n")

"""A fit as text for a terminal, and as HTML for a notebook."""

from dataclasses import dataclass
from html import escape

import numpy as np
import polars as pl

from ogive.model.posterior import Posterior
from ogive.results.ranks import available_draws
from ogive.results.summary import main_names, summary
from ogive.wording import to_precision

_MOST_ROWS = 40
_ESTIMATES = ("mean", "sd", "lower", "upper")


@dataclass(frozen=True)
class _Section:
    title: str
    rows: list[tuple[str, ...]]
    header: tuple[str, ...] = ()
    figures: range = range(0)  # the columns that align to the right


def _title(posterior: Posterior) -> str:
    model = posterior.model
    return f"Fit of {model.response.text}: {model.family} ({model.distribution.aliases[0]})"


def _sections(posterior: Posterior) -> list[_Section]:
    model, record, table = posterior.model, posterior.record, summary(posterior)
    formulas: list[tuple[str, ...]] = [
        (each.parameter, f"{each.link} link", each.formula) for each in model.predictors
    ]
    choices: list[tuple[str, ...]] = [
        (
            "*" * each.chosen,
            each.candidate,
            *("" if value is None else f"{value:,.1f}" for value in (each.elpd, each.se)),
            each.outcome,
        )
        for each in record.choices
    ]
    sections = [
        _Section("Formulas", formulas),
        _Section("Data", _data(posterior)),
        _Section("Posterior", [(_convergence(posterior, table),)]),
        _estimates(posterior, table),
        _Section("Priors", list(model.priors.items())),
        _Section("Tried (* chosen)", choices, ("", "model", "elpd", "se", ""), range(2, 4)),
        _Section("Notes", [(note,) for note in record.notes]),
    ]
    return [section for section in sections if section.rows]


def _data(posterior: Posterior) -> list[tuple[str, ...]]:
    model, record = posterior.model, posterior.record
    rows: list[tuple[str, ...]] = [("rows used", f"{record.rows:,}")]
    rows += [("dropped", f"{count:,} ({reason})") for reason, count in record.dropped.items()]
    if any(record.censored):
        rows.append(("censored", "{:,} below a limit, {:,} above".format(*record.censored)))
    roles = {"exposure": model.exposure, "trials": model.trials, "frequency": model.frequency}
    rows += [(role, str(column)) for role, column in roles.items() if column is not None]
    if survey := record.survey:
        parts = {"weights": survey.weights, "strata": survey.strata, "units": survey.psu}
        design = ", ".join(f"{role} {column}" for role, column in parts.items() if column)
        freedom = "" if record.design_df is None else f"; {record.design_df:,} degrees of freedom"
        rows.append(("survey", design + freedom))
    return rows


def _convergence(posterior: Posterior, table: pl.DataFrame) -> str:
    if posterior.exact is not None:
        return f"Exact, by conjugacy: mu is {posterior.exact!r}."
    ess = np.min(table.select("ess_bulk", "ess_tail").to_numpy())
    return (
        f"{'Converged' if posterior.record.converged else 'NOT CONVERGED, so do not use it'}: "
        f"least ESS {ess:,.0f}, greatest R-hat {table['r_hat'].to_numpy().max():.3f} "
        f"({available_draws(posterior):,} draws, {len(posterior.coefficients)} chains, "
        f"seed {posterior.record.seed})."
    )


def _estimates(posterior: Posterior, table: pl.DataFrame) -> _Section:
    position = {name: row for row, name in enumerate(table["name"])}
    shown = table[[position[name] for name in main_names(posterior.model)[:_MOST_ROWS]]]
    rows = [
        (row["name"], *(to_precision(row[name], row["sd"]) for name in _ESTIMATES))
        for row in shown.rows(named=True)
    ]
    title = "Estimates, with 90% intervals"
    if shown.height < table.height:
        title += f" (summary() has all {table.height:,})"
    return _Section(title, rows, ("", *_ESTIMATES), range(1, 5))


def as_text(posterior: Posterior) -> str:
    lines = [_title(posterior)]
    for section in _sections(posterior):
        rows = [section.header, *section.rows] if section.header else section.rows
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", section.title]
        for row in rows:
            cells = (
                cell.rjust(width) if column in section.figures else cell.ljust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            lines.append(("  " + "  ".join(cells)).rstrip())
    # A label from a file could hold a terminal's control codes.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def as_html(posterior: Posterior) -> str:
    parts = [f"<p><strong>{escape(_title(posterior))}</strong></p>"]
    for section in _sections(posterior):
        rows = [_html_row(section, section.header, "th")] if section.header else []
        rows += [_html_row(section, row, "td") for row in section.rows]
        parts.append(
            f"<details open><summary>{escape(section.title)}</summary>"
            f'<table style="margin: 0.3em 0 0.8em 1em">{"".join(rows)}</table></details>'
        )
    # These classes stop a notebook from reading dollar signs in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_row(section: _Section, row: tuple[str, ...], tag: str) -> str:
    cells = (
        f'<{tag} style="padding: 0.1em 0.6em; text-align: '
        f'{"right" if column in section.figures else "left"}">{escape(cell)}</{tag}>'
        for column, cell in enumerate(row)
    )
    return f"<tr>{''.join(cells)}</tr>"

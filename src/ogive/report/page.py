"""Gather what the report shows, and fill in its template."""

from base64 import b64encode
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2

from ogive import checks
from ogive.drawing import Sheet, figure_bytes
from ogive.errors import ModelError
from ogive.model.observations import Observations
from ogive.model.posterior import Posterior
from ogive.plots.checks import check_sheets
from ogive.plots.fitted import fit_sheet
from ogive.plots.layout import ChartLayout
from ogive.report import contents
from ogive.report.methods import family_name, methods
from ogive.results.summary import summary
from ogive.wording import counted, in_words, percentage

if TYPE_CHECKING:
    from ogive.checks.outcome import Check


def render_report(
    posterior: Posterior,
    observations: Observations | None,
    *,
    title: str | None = None,
    centiles: Any = None,
    prob: float = 0.9,
    check: Check | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    **unknown: Any,
) -> str:
    """The page. `check` is a check that has been run already, perhaps on held-out rows."""
    if unknown:
        raise ModelError(
            f"A report has no option {next(iter(unknown))}=. It takes data, title, centiles, prob, "
            "check, xlabel and ylabel."
        )
    model, record = posterior.model, posterior.record
    layout = ChartLayout.of(model, points=contents.MOST_TABLE_ROWS, rounded=True)
    # Centiles for a single trial or unit of exposure are rarely of use, unless they are asked for.
    tabled = centiles is not None or not layout.unit
    charted = {"centiles": centiles} if layout.is_complete else {}
    chart = fit_sheet(posterior, observations, prob=prob, xlabel=xlabel, ylabel=ylabel, **charted)
    tables = contents.centile_tables if tabled else contents.mean_tables
    if check is None and observations is not None:
        is_new = observations.fingerprint != record.fingerprint
        check = checks.check(posterior, observations, held_out=is_new)
    described = summary(posterior, prob)
    shown = [each.name for each in sorted(model.inputs, key=lambda each: bool(each.levels))]
    return _template().render(
        title=title or (f"{layout.response} by {in_words(shown)}" if shown else layout.response),
        model=model,
        record=record,
        family=family_name(model),
        rows=counted(record.rows, "row"),
        interval=percentage(prob),
        check=check,
        chart=chart,
        layout=layout,
        tabled=tabled,
        tables=tables(posterior, layout, centiles, prob),
        check_sheets=[] if check is None else check_sheets(check),
        check_tables=[] if check is None else contents.check_tables(check),
        choices=contents.choice_table(record),
        convergence=contents.convergence_table(posterior, described),
        estimates=contents.estimate_table(posterior, described),
        exclusions=contents.exclusion_table(record),
        methods=methods(posterior, described, check, prob),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files(__package__) / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["images"] = _images
    return environment.get_template("page.html")


def _images(sheet: Sheet) -> list[str]:
    """An image for each panel, so that they can stack on a narrow screen. No script runs in one."""
    figures = (replace(sheet, panels=[panel], caption="").draw() for panel in sheet.panels)
    drawn = (b64encode(figure_bytes(figure, "svg")).decode() for figure in figures)
    return [f"data:image/svg+xml;base64,{each}" for each in drawn]

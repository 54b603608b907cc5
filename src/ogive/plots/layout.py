"""Which covariate runs along a fit's chart, which groups get a panel, and what is held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from ogive.model.structure import Input, Model
from ogive.plots.points import Group, Points
from ogive.results.grids import grid, numeric_input
from ogive.wording import in_words, sentences, settings

MOST_PANELS = 12


@dataclass(frozen=True)
class ChartLayout:
    model: Model
    along: Input | None
    panels: Sequence[tuple[Group, pl.DataFrame]]  # each group, and the covariates to draw it at
    groups: int  # including those with no panel

    @classmethod
    def of(
        cls,
        model: Model,
        x: str | None = None,
        patient: Points | None = None,
        *,
        points: int = 120,
        rounded: bool = False,
    ) -> Self:
        table, along = grid(model, x, points, rounded=rounded), numeric_input(model, x)
        by = [each.name for each in model.inputs if each.panels and each is not along]
        parts = table.partition_by(by) if by else [table]
        panels = [({name: part[name][0] for name in by}, part) for part in parts]
        if patient is not None and len(panels) > MOST_PANELS:
            panels = [each for each in panels if patient.within(each[0]).size] or panels
        return cls(model, along, panels[:MOST_PANELS], len(parts))

    @property
    def response(self) -> str:
        return self.model.response.column or self.model.response.text

    @property
    def held(self) -> dict[str, float | str]:
        """The other numeric covariates, at their typical values."""
        measures = (each for each in self.model.inputs if not (each.levels or each.binary))
        return {each.name: each.typical for each in measures if each != self.along}

    @property
    def unit(self) -> str | None:
        """What the response is counted per, if a rate says more than its centiles."""
        if self.model.exposure is not None:
            return f"unit of {self.model.exposure}"
        fixed = isinstance(self.model.trials, int) and self.model.trials > 1
        return "trial" if self.model.distribution.has_trials and not fixed else None

    @property
    def is_complete(self) -> bool:
        """Whether the panels show how the response depends on every covariate but offsets."""
        modelled = {name for placed in self.model.placed() for name in placed.term.columns}
        return not modelled & self.held.keys() and len(self.panels) == self.groups

    @property
    def conditions(self) -> str:
        """What a reader must know of the rows that the chart is for."""
        new = [each.name for each in self.model.inputs if each.grouping]
        return sentences(
            self.held and f"At {settings(self.held)}.",
            new and f"For a new {in_words(new)}, so the intervals include the spread among them.",
            len(self.panels) < self.groups and f"Only {len(self.panels)} of the groups are shown.",
        )

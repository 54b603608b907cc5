"""The outcome of checking a model against data."""

from dataclasses import dataclass
from html import escape

import polars as pl

from ogive.wording import counted


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """A verdict and the tables behind it, which are attributes too: `check.coverage`."""

    response: str
    family: str
    x: str | None
    rows: int
    held_out: bool
    findings: tuple[str, ...]  # each misfit, with what to try
    notes: tuple[str, ...]  # worth knowing, but no fault of the model
    tables: dict[str, pl.DataFrame]

    @property
    def passed(self) -> bool:
        return not self.findings

    @property
    def is_count(self) -> bool:
        return "rootogram" in self.tables

    @property
    def headline(self) -> str:
        rows = counted(self.rows, "held-out row" if self.held_out else "row")
        if self.passed:
            return f"Passed: the {self.family} model shows no misfit that matters in {rows}."
        return f"Failed: the {self.family} model does not fit these {rows}."

    @property
    def verdict(self) -> str:
        return " ".join([self.headline, *self.findings])

    def __getattr__(self, name: str) -> pl.DataFrame:
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"This check has no {name!r}. Its tables: {', '.join(tables)}.")
        return tables[name]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        points = [f"- {text}" for text in self.findings] + [f"Note: {text}" for text in self.notes]
        return "\n".join([self.headline, *points, f"Tables: {', '.join(self.tables)}"])

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'

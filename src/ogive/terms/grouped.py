"""Random effects: coefficients for each level of a group, from one normal distribution."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from msgspec import Struct, structs

from ogive import tables
from ogive.formula import Expression
from ogive.maths.design import Design
from ogive.tables.codes import label_codes
from ogive.terms import algebra
from ogive.terms.covariates import Covariates, Flag
from ogive.terms.linear import Linear, check_levels


class Grouped(Struct, frozen=True, tag="grouped"):
    """Its coefficients run level by level.

    Its scales are each effect's sd, and then each later effect's correlation with the first.
    Given the first, the later effects are independent.
    """

    group: str
    levels: tuple[str, ...]
    varying: tuple[Linear, ...]
    centres: tuple[float, ...]  # subtracted from each of those, so that an intercept is at the mean

    def __post_init__(self) -> None:
        check_levels(self.levels, least=1)
        if not 0 < len(self.varying) == len(self.centres):
            raise ValueError("a random effect needs a centre for each of its terms")

    @property
    def effects(self) -> tuple[str, ...]:
        return tuple(n for term in self.varying for n in (term.names if term.variables else ("1",)))

    @property
    def label(self) -> str:
        shown = [term.label for term in self.varying if term.variables]
        if self.varying[0].variables:
            shown.insert(0, "0")
        return f"({' + '.join(shown) or 1} | {self.group})"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(c for t in self.varying for c in t.columns), self.group]))

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(x for term in self.varying for x in term.expressions)

    @property
    def width(self) -> int:
        """The number of effects."""
        return sum(term.size for term in self.varying)

    @property
    def size(self) -> int:
        return len(self.levels) * self.width

    @property
    def names(self) -> tuple[str, ...]:
        effects = self.effects
        return tuple(f"({e}|{self.group})[{level}]" for level in self.levels for e in effects)

    @property
    def scale_names(self) -> tuple[str, ...]:
        first, *later = self.effects
        sds = [f"sd({effect}|{self.group})" for effect in (first, *later)]
        return (*sds, *(f"cor({first},{effect}|{self.group})" for effect in later))

    def covariance(self, scales: np.ndarray) -> np.ndarray:
        """Of one level's effects, for each set of scales along the last axis."""
        sds, later = np.split(scales, [self.width], axis=-1)
        loadings = np.concatenate([np.ones_like(sds[..., :1]), later], axis=-1)
        shared = loadings[..., :, None] * loadings[..., None, :]
        correlations = np.where(np.eye(self.width, dtype=bool), 1.0, shared)
        return correlations * sds[..., :, None] * sds[..., None, :]

    def with_levels(self, more: Iterable[str]) -> Grouped:
        return structs.replace(self, levels=tuple(dict.fromkeys([*self.levels, *more])))

    def within(self, covariates: Covariates) -> Design:
        """What one level's effects multiply."""
        design, columns = None, 0
        for term, centre in zip(self.varying, self.centres, strict=True):
            part = term.design(covariates)
            part = replace(part, values=part.values - centre)
            design = part if design is None else algebra.beside(design, part, columns)
            columns += term.size
        assert design is not None
        return design

    def _spread(self, covariates: Covariates, codes: np.ndarray, count: int) -> Design:
        levels = algebra.indicators(codes, count)
        return algebra.crossed(levels, self.within(covariates), self.width)

    def _codes(self, covariates: Covariates) -> np.ndarray:
        if not tables.has_column(covariates.frame, self.group):
            return np.full(covariates.size, -1)
        return covariates.codes(self.group, self.levels)

    def design(self, covariates: Covariates) -> Design:
        """Zero in the rows of a new or unnamed group."""
        return self._spread(covariates, self._codes(covariates), len(self.levels))

    def unseen(self, covariates: Covariates) -> tuple[tuple[str, ...], Design] | None:
        """The new groups' labels and their design. Rows that name no group share the label ""."""
        new = self._codes(covariates) < 0
        if not new.any():
            return None
        labels, codes = ("",), np.zeros(covariates.size, dtype=np.intp)
        if tables.has_column(covariates.frame, self.group):
            given = covariates.labels(self.group).fill_null("")
            labels = tuple(given.filter(new).unique().sort())
            tables.refuse_respellings(given, labels, self.levels)
            codes = label_codes(given, labels)
        return labels, self._spread(covariates, np.where(new, codes, -1), len(labels))

    def flags(self, covariates: Covariates) -> Iterator[Flag]:
        for term in self.varying:
            yield from term.flags(covariates)
        text = f"{self.group} is new or not given, so this is for a new {self.group}"
        yield Flag(self.group, self._codes(covariates) < 0, text, usable=True)

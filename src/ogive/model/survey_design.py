"""Which stratum and which sampling unit each row of a survey belongs to."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ogive.maths.design import joint_index
from ogive.model.request import Survey
from ogive.tables import labels, levels
from ogive.tables.codes import label_codes


@dataclass(frozen=True, eq=False)
class SurveyDesign:
    """Taking rows keeps `unit_counts`, so a unit with no rows left counts as a total of 0."""

    strata: np.ndarray  # each row's stratum, from 0; -1 if it is missing
    psu: np.ndarray | None  # each row's unit, numbered across strata; None if rows are the units
    unit_counts: np.ndarray  # the units in each stratum of the full design

    def take(self, rows: np.ndarray) -> SurveyDesign:
        psu = None if self.psu is None else self.psu[rows]
        return replace(self, strata=self.strata[rows], psu=psu)

    @property
    def paired_counts(self) -> np.ndarray:
        """For variances: a stratum's only unit gets an empty partner, so is set against 0."""
        return np.maximum(self.unit_counts, 2)

    def units_present(self, counts: np.ndarray) -> np.ndarray:
        """How many units still have rows, in each stratum that has any."""
        present = _count_units(self.strata, self.psu, counts)
        return present[present > 0]

    def degrees_of_freedom(self, counts: np.ndarray) -> int:
        """Units less strata. A unit alone in its stratum is set against 0, and so gives one."""
        present = self.units_present(counts)
        return int(min(np.maximum(present - 1, 1).sum(), present.sum() - 1))


def read_design(survey: Survey, frame: pl.DataFrame, counts: np.ndarray) -> SurveyDesign:
    """From the whole table, before any row is dropped. `counts` are the rows' frequencies."""
    strata = np.zeros(frame.height, dtype=np.int64)
    if survey.strata is not None:
        strata = _codes(frame, survey.strata)
    psu = None
    if survey.psu is not None:
        within = _codes(frame, survey.psu)
        nested = joint_index(strata + 1, within + 1)
        psu = np.where(within < 0, -1, nested)
    return SurveyDesign(strata, psu, _count_units(strata, psu, counts))


def _codes(frame: pl.DataFrame, name: str) -> np.ndarray:
    return label_codes(labels(frame, name), levels(frame, name))


def _count_units(strata: np.ndarray, psu: np.ndarray | None, counts: np.ndarray) -> np.ndarray:
    if psu is None:
        return np.bincount(strata[strata >= 0], counts[strata >= 0])
    known = (strata >= 0) & (psu >= 0)
    return np.bincount(strata[known][np.unique(psu[known], return_index=True)[1]])

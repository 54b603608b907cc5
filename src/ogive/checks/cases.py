"""The rows under check, each standing for one person where memory allows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse, special

from ogive.maths.design import joint_index, representatives
from ogive.model.observations import Observations

_MOST_COPIES = 200_000


@dataclass(frozen=True)
class Cases:
    """Positions in `observations`. A row with a frequency is repeated, so that each copy gets
    its own random residual; beyond `_MOST_COPIES`, a copy stands for several people."""

    observations: Observations
    rows: np.ndarray
    weights: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, observations: Observations, usable: np.ndarray, *, repeat: bool = True) -> Self:
        if (design := observations.design) is not None:
            usable = usable & (design.strata >= 0) & (design.psu is None or design.psu >= 0)
        rows = np.flatnonzero(usable & (observations.weights > 0))
        counts, weights = observations.counts[rows], observations.weights[rows]
        if not repeat or not rows.size:
            return cls(observations, rows, weights, counts)
        copies = np.ceil(counts * min(1, _MOST_COPIES / counts.sum())).astype(int)
        shared = (np.repeat(each, copies) for each in (rows, weights / copies, counts / copies))
        return cls(observations, *shared)

    @cached_property
    def y(self) -> np.ndarray:
        return self.observations.y[self.rows]

    @cached_property
    def side(self) -> np.ndarray:
        return self.observations.side[self.rows]

    @cached_property
    def squared_weights(self) -> np.ndarray:
        """The sum of the squared weights of the people for whom each case stands."""
        return self.weights**2 / self.counts

    def variances(self, deviations: sparse.csr_array) -> np.ndarray:
        """The sampling variance of each row's total, from weighted deviations by case."""
        design = self.observations.design
        by_case = deviations.power(2)
        if design is None:
            people = self.counts.sum()
            return by_case @ (1 / self.counts) * people / max(people - 1, 1)
        units, strata = design.paired_counts, design.strata[self.rows]
        stretch = units / (units - 1)
        if design.psu is None:
            squares = by_case @ (stretch[strata] / self.counts)
        else:
            psu = joint_index(design.psu[self.rows])
            squares = _sums(deviations, psu).power(2) @ stretch[strata[representatives(psu)]]
        by_stratum = _sums(deviations, strata).power(2)
        return np.maximum(squares - by_stratum @ (stretch / units)[: by_stratum.shape[1]], 0)

    def as_normal(self, statistic: np.ndarray) -> np.ndarray:
        """A statistic divided by its standard error, allowing for few degrees of freedom."""
        design = self.observations.design
        if design is None:
            return statistic
        tail = special.stdtr(
            max(design.degrees_of_freedom(self.observations.counts), 1), -np.abs(statistic)
        )
        return np.sign(statistic) * np.minimum(-special.ndtri(tail), np.abs(statistic))


def _sums(values: sparse.csr_array, owners: np.ndarray) -> sparse.csr_array:
    """The columns of `values` added up by owner."""
    return values @ sparse.csr_array((np.ones(owners.size), (np.arange(owners.size), owners)))

"""How the weighted score would vary from one run of a survey to the next.

The score is the slope of the log-likelihood in the coefficients. Everything here is averaged over
posterior draws, which makes up for residuals being too small where the fit follows few rows.
"""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np
from scipy import sparse, special

from ogive.kernels.parts import Part
from ogive.maths.derivatives import gradient
from ogive.maths.design import Design
from ogive.maths.evaluate import Function
from ogive.model.observations import Observations

_CHUNK = 2**18  # rows times draws at a time
_MATCHED_TAIL = 0.95  # the usual 90% interval gets Student's width


class ScoreVariance:
    """Two estimates: one as if rows were independent, and one from the totals of sampling units."""

    def __init__(
        self,
        parts: Sequence[tuple[np.ndarray, Part]],
        observations: Observations,
        betas: np.ndarray,
    ) -> None:
        design = observations.design
        assert design is not None
        self.df = design.degrees_of_freedom(observations.counts)
        self._draws, size = betas.shape
        self._clustered = design.psu is not None
        units = design.paired_counts
        stretch = np.sqrt(units / (units - 1))[design.strata]
        owners = design.strata if design.psu is None else design.psu
        _, first, owners = np.unique(owners, return_index=True, return_inverse=True)
        alone = 1 / np.sqrt(observations.counts) * (1 if self._clustered else stretch)

        self.by_row = sparse.csr_array((size, size))
        self._totals = sparse.csr_array((first.size * self._draws, size))
        for rows, matrices, scores in _row_scores(parts, betas):
            where = self._slots(owners[rows]), np.repeat(np.arange(rows.size), self._draws)
            for k, (matrix, score) in enumerate(zip(matrices, scores, strict=True)):
                shares = (score * stretch[rows, None]).ravel()
                shape = self._totals.shape[0], rows.size
                self._totals += sparse.csr_array((shares, where), shape) @ matrix
                for j in range(k + 1):
                    product = (score * scores[j]).mean(axis=1) * alone[rows] ** 2
                    block = matrix.T @ (sparse.diags_array(product) @ matrices[j])
                    self.by_row += block if j == k else block + block.T

        strata = design.strata[first]
        shares = np.repeat(units[strata] ** -0.5, self._draws)
        where = self._slots(strata), np.arange(shares.size)
        self._stratum_totals = sparse.csr_array((shares, where)) @ self._totals

    def _slots(self, owners: np.ndarray) -> np.ndarray:
        """Each owner has a row of totals for each draw."""
        return (owners[:, None] * self._draws + np.arange(self._draws)).ravel()

    @property
    def _student(self) -> float:
        return (special.stdtrit(self.df, _MATCHED_TAIL) / NormalDist().inv_cdf(_MATCHED_TAIL)) ** 2

    def along(self, directions: np.ndarray) -> np.ndarray:
        """The covariance of the scores along these columns, which come in order of importance."""
        by_row = directions.T @ (self.by_row @ directions)

        def square(totals: sparse.csr_array) -> np.ndarray:
            step = max(1, _CHUNK // directions.shape[1])
            pieces = (totals[i : i + step] @ directions for i in range(0, totals.shape[0], step))
            return sum((piece.T @ piece for piece in pieces), 0 * by_row) / self._draws

        between = square(self._totals) if self._clustered else by_row
        return self._student * _steadied(between - square(self._stratum_totals), by_row, self.df)

    def design_effect(self, first: int) -> float:
        """One ratio to `by_row` for all the coefficients from `first` on, and at least 1."""
        by_row = self.by_row.diagonal()[first:].sum()
        if not (self._clustered and by_row):
            return self._student
        between = self._totals[:, first:].power(2).sum()
        between -= self._stratum_totals[:, first:].power(2).sum()
        return self._student * max(1.0, between / self._draws / by_row)


def _steadied(by_design: np.ndarray, by_row: np.ndarray, df: int) -> np.ndarray:
    """`by_design` has a rank of at most `df`, so it is drawn towards a matrix of full rank.

    That target has the rows' correlations and each direction's own design effect, held to at least
    1. Its share grows with the number of directions for each degree of freedom.
    """
    size = len(by_row)
    ridge = np.diag(1e-9 * by_row.diagonal() + 1e-12)  # collinear terms have no score of their own
    root = np.linalg.cholesky(by_row + ridge)
    inverse = np.linalg.inv(root)
    effects = np.maximum(((inverse @ by_design) * inverse).sum(axis=1), 1)
    share = size / (size + 2 * df)
    return (1 - share) * by_design + share * (root * effects) @ root.T


def _row_scores(
    parts: Sequence[tuple[np.ndarray, Part]], betas: np.ndarray
) -> Iterator[tuple[np.ndarray, list[sparse.csr_array], list[np.ndarray]]]:
    """Chunks of rows, with each predictor's design matrix and its (rows, draws) weighted scores."""
    draws, size = betas.shape
    for rows, part in parts:
        etas = list(part.predictors)
        slopes = Function([*etas, *part.data], gradient(part.log_density, etas))
        for start in range(0, rows.size, _CHUNK // draws):
            chunk = slice(start, start + _CHUNK // draws)
            matrices = [
                _matrix(each, chunk, rows[chunk].size, size) for each in part.predictors.values()
            ]
            data = [values[chunk, None] for values in part.data.values()]
            scores = slopes(*(matrix @ betas.T for matrix in matrices), *data)
            yield rows[chunk], matrices, [part.weights[chunk, None] * each for each in scores]


def _matrix(designs: Sequence[Design], chunk: slice, height: int, width: int) -> sparse.csr_array:
    total = sparse.csr_array((height, width))
    for design in designs:
        columns, values = design.columns[design.index[chunk]], design.values[design.index[chunk]]
        rows = np.repeat(np.arange(height), columns.shape[1])
        total += sparse.csr_array((values.ravel(), (rows, columns.ravel())), total.shape)
    return total

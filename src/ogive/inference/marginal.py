"""The hyperparameters' marginal density under a surrogate: its peak, and proposals from it."""

import numpy as np

from ogive.inference.factor import Surrogate, factorise, link_lapack, new_factor, place
from ogive.inference.moves import Grids
from ogive.inference.target import Target

_EDGES = np.sinh(np.linspace(-3.3, 3.3, 21))  # in sds: fine near the peak, and reaching far
_TEMPER = 0.75  # a proposal is wider than the conditional density, since the others move too


class Marginal:
    def __init__(self, target: Target, surrogate: Surrogate) -> None:
        link_lapack()
        self._surrogate, self._prior = surrogate, target.new_prior()
        self._target, self._factor = target, new_factor(surrogate)

    def __call__(self, hypers: np.ndarray) -> float:
        return factorise(self._surrogate, self._prior, hypers, self._factor)

    def theta_at(self, hypers: np.ndarray, z: np.ndarray) -> np.ndarray:
        theta = np.empty_like(z)
        self(hypers)
        place(self._surrogate, self._factor, z, theta)
        return theta

    def heights(self, hypers: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The exact log posterior at these values of z."""
        thetas, target = [self.theta_at(hypers, z) for z in points], self._target
        logs = np.array([target.value(theta) + target.log_prior(hypers, theta) for theta in thetas])
        return np.fmax(logs - self._factor.logs[0], -1e300)

    def _along(self, hypers: np.ndarray, k: int, values: np.ndarray) -> np.ndarray:
        points = np.tile(hypers, (values.size, 1))
        points[:, k] = values
        return np.array([self(point) for point in points])

    def climb(self, hypers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One Newton step in each hyperparameter in turn, and the conditional sds."""
        hypers, sds, here, gap = hypers.copy(), np.ones(hypers.size), self(hypers), 0.05
        for k in range(hypers.size):
            below, above = self._along(hypers, k, hypers[k] + np.array([-gap, gap])).tolist()
            if not np.isfinite(below + here + above):
                continue
            curvature = max((2 * here - below - above) / gap**2, 1.0)
            sds[k] = curvature**-0.5
            step = min(max((above - below) / (2 * gap * curvature), -1.5), 1.5)
            for value in hypers[k] + step * np.array([1, 0.25]):
                if (there := self._along(hypers, k, value[None])[0]) > here:
                    hypers[k], here = value, there
                    break
        return hypers, sds

    def grids(self, hypers: np.ndarray, stride: float) -> Grids:
        """A `stride` below 1 turns the proposals into random walks of that many sds."""
        hypers, sds = self.climb(hypers)
        edges = hypers[:, None] + sds[:, None] * _EDGES
        cumulative = np.zeros(edges.shape)
        for k, edge in enumerate(edges):
            logs = np.maximum(self._along(hypers, k, (edge[1:] + edge[:-1]) / 2), -1e300)
            totals = np.cumsum(np.diff(edge) * (np.exp(_TEMPER * (logs - logs.max())) + 1e-5))
            cumulative[k, 1:] = totals / totals[-1]
        return Grids(
            edges, cumulative, stride * sds, np.full(sds.size, 0.1 if stride >= 1 else 0.7)
        )

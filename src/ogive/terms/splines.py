"""A cubic B-spline basis along one variable, and the prior shapes of its weights."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec import Struct, structs

from ogive.formula import Expression
from ogive.maths.design import Design
from ogive.terms import algebra
from ogive.threads import in_parallel

# A curve continues past its data for this share of their range, or less where a power is steep.
MARGIN, BENT_MARGIN = 0.05, 0.1
LONGEST_TAIL = 0.25  # as a share of the core
_ROWS_IN_CACHE = 12_000


class Axis(Struct, frozen=True):
    """Maps low..high to 0..1 through (x - origin)^power. A cyclic axis wraps from high to low.

    The core is the range without the few most extreme rows, which may lie far from the rest. A
    squeezed axis shortens the tails beyond it, so that a curve cannot swing out to meet one row.
    """

    low: float
    high: float
    power: float = 1.0
    origin: float = 0.0
    cyclic: bool = False
    core: tuple[float, float] | None = None
    squeezed: bool = False

    def __post_init__(self) -> None:
        with np.errstate(all="ignore"):
            valid = self.power == 1 or self.low >= self.origin
            if not (valid and self.low < self.high and 0 < abs(np.ptp(self._ends)) < math.inf):
                raise ValueError("an axis needs a finite range, on which its power is defined")
        if self.core and not self.low <= self.core[0] < self.core[1] <= self.high:
            raise ValueError("an axis must contain its core")

    def _bend(self, x: np.ndarray) -> np.ndarray:
        if self.power == 1:
            return x - self.low
        relative = (x - self.origin) / (self.high - self.origin)
        return np.log(relative) if self.power == 0 else relative**self.power

    @property
    def _ends(self) -> np.ndarray:
        return self._bend(np.array([self.low, self.high]))

    def _inside(self, x: np.ndarray) -> np.ndarray:
        start, end = self._ends
        positions = (self._bend(x) - start) / (end - start)
        return np.interp(positions, *self.corners()) if self.squeezed else positions

    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the ends and of the core's ends, before and after squeezing."""
        bent = self._bend(np.array([self.low, *(self.core or (self.low, self.high)), self.high]))
        before = (bent - bent[0]) / (bent[-1] - bent[0])
        lengths = np.diff(before)
        lengths[[0, 2]] = np.minimum(lengths[[0, 2]], LONGEST_TAIL * lengths[1])
        after = np.cumsum([0, *lengths])
        return before, after / after[-1]

    def span(self) -> np.ndarray:
        """The positions of the core and its tails, cut short: 0 and 1 unless x lies far out."""
        _, start, end, _ = self.corners()[self.squeezed]
        reach = LONGEST_TAIL * (end - start)
        return np.clip([start - reach, end + reach], 0, 1)

    def margins(self) -> tuple[float, float]:
        """How far the curve continues below and above."""
        start, end = self.core or (self.low, self.high)
        width = min(self.high - self.low, (1 + 2 * LONGEST_TAIL) * (end - start))
        steps, plain = MARGIN * width * 0.9 ** np.arange(400), structs.replace(self, squeezed=False)
        below = plain._inside(self.low + steps) <= BENT_MARGIN
        above = plain._inside(self.high - steps) >= 1 - BENT_MARGIN
        return float(steps[below.argmax()]), float(steps[above.argmax()])

    def position(self, x: np.ndarray) -> np.ndarray:
        """Linear in x within the margins, and constant beyond them."""
        if self.cyclic:
            return (x - self.low) % (self.high - self.low) / (self.high - self.low)
        below, above = self.margins()
        first, last = self._inside(np.array([self.low + below, self.high - above]))
        under = np.clip(x - self.low, -below, 0) / below
        over = np.clip(x - self.high, 0, above) / above
        return self._inside(np.clip(x, self.low, self.high)) + under * first + over * (1 - last)


@dataclass(frozen=True)
class Shapes:
    """Spline weights for each of some standard normal variables, a column each.

    Over the axis's span, `trend` is a line with sd 1 (no column if cyclic), and `wiggles` sum to
    a curve with no mean or trend whose variance averages 1.
    """

    trend: np.ndarray
    wiggles: np.ndarray


class Spline(Struct, frozen=True):
    expression: Expression
    axis: Axis
    knots: tuple[float, ...]  # positions on the axis, from 0 to 1

    def __post_init__(self) -> None:
        rising = all(b - a > 1e-300 for a, b in pairwise(self.knots))
        if not (rising and self.size >= 4 and (self.knots[0], self.knots[-1]) == (0, 1)):
            raise ValueError("knots must rise from 0 to 1")

    @classmethod
    def placed(cls, expression: Expression, axis: Axis, distinct: np.ndarray, k: int) -> Spline:
        """Knots at the quantiles of an even mixture of the range and the distinct values."""
        if axis.cyclic:
            return cls(expression, axis, tuple(np.linspace(0, 1, k + 1).tolist()))
        start, end = axis.span()
        even, positions = np.linspace(0, 1, k - 2), axis.position(distinct)
        shares = np.clip((positions - start) / (end - start), 0, 1)
        mixed = np.interp(even, (shares + np.linspace(0, 1, len(shares))) / 2, positions)
        # A little of even spacing keeps tight clusters from making knots coincide.
        knots = 0.98 * mixed + 0.02 * (start + (end - start) * even)
        return cls(expression, axis, (0.0, *knots[1:-1].tolist(), 1.0))

    @property
    def size(self) -> int:
        return len(self.knots) + (-1 if self.axis.cyclic else 2)

    @property
    def _padded(self) -> np.ndarray:
        knots, steps = np.array(self.knots), np.arange(1, 4)
        return np.concatenate([-knots[1] * steps[::-1], knots, 1 + (1 - knots[-2]) * steps])

    @property
    def sites(self) -> np.ndarray:
        """The Greville abscissae: weights equal to these give the line f(position) = position."""
        knots = self._padded
        return (knots[1:-3] + knots[2:-2] + knots[3:-1]) / 3

    def at(self, positions: np.ndarray) -> Design:
        """By de Boor's recursion, continued along the tangent outside 0..1."""
        columns = np.empty((positions.size, 4), dtype=np.intp)
        values = np.empty(columns.shape)

        def fill(start: int) -> None:
            rows = slice(start, start + _ROWS_IN_CACHE)
            first, found = self._basis(positions[rows])
            for place, value in enumerate(found):
                columns[rows, place], values[rows, place] = first + place, value

        in_parallel(fill, range(0, positions.size, _ROWS_IN_CACHE))
        if self.axis.cyclic:
            columns %= self.size
        return Design(np.arange(positions.size), columns, values)

    def _basis(self, positions: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The first of the four B-splines that reach each position, and their values."""
        knots, inside = self._padded, np.clip(positions, 0, 1)
        first = np.searchsorted(np.array(self.knots[1:-1]), inside, side="right")
        near = [knots[step:].take(first) for step in range(1, 7)]
        values = [np.ones_like(inside)]
        for degree in (1, 2, 3):
            beyond = 3 * (positions - inside) if degree == 3 else 0
            raised = [np.zeros_like(inside)]
            for place, value in enumerate(values):
                left, right = near[3 + place - degree], near[3 + place]
                share = value * (inside + beyond - left) / (right - left)
                raised[-1] += value - share
                raised.append(share)
            values = raised
        return first, values

    def shapes(self) -> Shapes:
        points, knots = 8 * (len(self.knots) - 1), np.clip(self.knots, *self.axis.span())
        grid = np.interp((np.arange(points) + 0.5) / 8, np.arange(len(knots)), knots)
        basis = algebra.dense(self.at(grid), self.size)
        if self.axis.cyclic:
            trend, wiggles = np.empty((self.size, 0)), self._periodic_walk()
        else:
            trend, wiggles = (self.sites[:, None] - grid.mean()) / grid.std(), self._slope_walk()
        plain = np.hstack([np.ones((self.size, 1)), trend])
        wiggles -= plain @ (basis @ plain).T @ (basis @ wiggles) / points
        return Shapes(trend, wiggles * math.sqrt(points) / np.linalg.norm(basis @ wiggles))

    def _slope_walk(self) -> np.ndarray:
        """The slope between weights changes at each site, by a variance of the knots' gap."""
        sites, knots = self.sites, self._padded
        return np.maximum(sites[:, None] - sites[1:-1], 0) * np.sqrt(knots[4:-2] - knots[2:-4])

    def _periodic_walk(self) -> np.ndarray:
        """Independent second differences round the circle, with the first weight held at 0."""
        same = np.eye(self.size)
        differences = (np.roll(same, 1, axis=0) - 2 * same + np.roll(same, -1, axis=0))[:, 1:]
        return same[:, 1:] @ np.linalg.inv(np.linalg.cholesky(differences.T @ differences)).T

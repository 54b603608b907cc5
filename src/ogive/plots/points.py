"""Measurements to draw under or over a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ogive.drawing import GREY, ORANGE, RED
from ogive.tables import labels, numbers

MOST_DRAWN = 20_000  # in a panel; more would only blacken it

type Look = dict[str, Any]  # Matplotlib's keywords
type Group = Mapping[str, str | float]
_LIMITS = {-1: ("v", "below a limit"), 1: ("^", "above a limit")}


@dataclass(frozen=True)
class Points:
    frame: pl.DataFrame  # the covariates
    y: np.ndarray
    side: np.ndarray

    def within(self, group: Group) -> np.ndarray:
        """The positions of the group's measured rows."""
        inside = ~np.isnan(self.y)
        for name, level in group.items():
            if isinstance(level, str):
                inside &= (labels(self.frame, name) == level).fill_null(False).to_numpy()
            else:
                inside &= numbers(self.frame, name) == level
        return np.flatnonzero(inside)

    def cloud(self, x: str, group: Group) -> Cloud:
        rows = self.within(group)
        size = rows.size
        if size > MOST_DRAWN:
            rows = np.random.default_rng(0).choice(rows, MOST_DRAWN, replace=False)
        along = numbers(self.frame, x)[rows]
        rows, along = rows[~np.isnan(along)], along[~np.isnan(along)]
        return Cloud(along, self.y[rows], self.side[rows], size)


@dataclass(frozen=True)
class Cloud:
    """The points of one panel, which stand for `size` rows."""

    x: np.ndarray
    y: np.ndarray
    side: np.ndarray
    size: int

    def jittered(self, reach: float) -> Cloud:
        return replace(
            self, x=self.x + reach * np.random.default_rng(0).uniform(-1, 1, self.x.size)
        )

    def draw_behind(self, axes: Axes) -> None:
        crowding = np.log10(max(self.x.size, 1))
        look: Look = {
            "markersize": np.interp(crowding, [1.5, 4], [5, 2]),
            "alpha": np.interp(crowding, [1.5, 4.3], [0.8, 0.25]),
            "markeredgewidth": 0,
            "rasterized": self.x.size > 300,  # keeps a vector file small
        }
        exact = self.side == 0
        axes.plot(self.x[exact], self.y[exact], "o", color=GREY, zorder=1, **look)
        look |= {"markersize": 4.5, "alpha": 0.7, "color": ORANGE, "zorder": 1.5}
        for side, (marker, label) in _LIMITS.items():
            if (rows := self.side == side).any():
                axes.plot(self.x[rows], self.y[rows], marker, label=label, **look)

    def draw_on_top(self, axes: Axes) -> None:
        look: Look = {"color": RED, "markersize": 7.5, "markeredgecolor": "white", "zorder": 5}
        for side in np.unique(self.side):
            marker, label = _LIMITS.get(side, ("o", None))
            rows = self.side == side
            axes.plot(self.x[rows], self.y[rows], marker, label=label, clip_on=False, **look)

"""A centile chart, from a long table of curves: a panel for each group, on shared axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ogive.drawing import BLUE, Sheet, plain
from ogive.plots.points import MOST_DRAWN, Cloud, Group, Look, Points
from ogive.wording import counted, ordinal, sentences, settings

FEW_CENTILES = (3, 50, 97)
_LABEL_GAP = 0.038  # of the panel's height
_REACH = 0.75  # how far beyond the curves the axis follows the data, in spans of the curves


@dataclass(frozen=True)
class Curve:
    x: np.ndarray
    estimate: np.ndarray
    band: np.ndarray | None  # (2, points)

    def draw(self, axes: Axes, width: float = 2, colour: str = BLUE, **look: Any) -> None:
        marker = "o" if self.x.size == 1 else None
        axes.plot(self.x, self.estimate, color=colour, linewidth=width, marker=marker, **look)
        if self.band is not None:
            axes.fill_between(self.x, *self.band, color=colour, alpha=0.18, linewidth=0, zorder=1.8)

    def draw_apart(self, axes: Axes, label: str) -> None:
        """As separate points, since there is nothing between counts."""
        axes.plot(self.x, self.estimate, "o", color=BLUE, markersize=4, label=label)
        if self.band is not None:
            axes.vlines(self.x, *self.band, color=BLUE, alpha=0.45, linewidth=3)


def curve_of(table: pl.DataFrame, x: str) -> Curve:
    band = table["lower", "upper"].to_numpy().T if "lower" in table.columns else None
    return Curve(table[x].to_numpy(), table["estimate"].to_numpy(), band)


def centile_sheet(
    tables: Sequence[tuple[Group, pl.DataFrame]],
    x: str,
    axis_labels: tuple[str, str],
    data: Points | None,
    patient: Points | None,
    caption: str,
) -> Sheet:
    """Each table has "x", "centile" and "estimate", and may have "lower" and "upper"."""
    groups = [group for group, _ in tables]
    behind, on_top = ([p.cloud(x, g) for g in groups] if p else [] for p in (data, patient))
    jitter = _jitter(behind)
    behind = [cloud.jittered(jitter) for cloud in behind]
    everything = pl.concat(table for _, table in tables)
    x_limits = padded(np.concatenate([everything["x"], *(c.x for c in behind + on_top)]), 0.015)
    y_limits = _y_limits(everything["estimate"].to_numpy(), behind, on_top)

    def panel(axes: Axes, position: int) -> None:
        group, table = tables[position]
        by_centile = table.sort("centile", "x").partition_by("centile")
        curves = {part["centile"][0]: curve_of(part, "x") for part in by_centile}
        for centile, curve in curves.items():
            curve.draw(axes, 2 if centile == 50 else 1)
        if behind:
            behind[position].draw_behind(axes)
        if on_top:
            on_top[position].draw_on_top(axes)
        axes.set(xlim=x_limits, ylim=y_limits)
        axes.locator_params(steps=[1, 2, 5, 10])
        name_axes(axes, group, *axis_labels)
        _label_ends(axes, curves)

    hidden = sum(int(np.sum(c.y != c.y.clip(*y_limits))) for c in behind)
    caption = sentences(
        caption,
        jitter and f"Points with the same {x} are spread sideways a little.",
        any(c.size > MOST_DRAWN for c in behind)
        and f"A panel shows a random {MOST_DRAWN:,} of its rows at most.",
        hidden and f"Off the scale: {counted(hidden, 'point')}.",
    )
    size = (7.0, 4.8) if len(tables) == 1 else (5.2, 4.4)
    return Sheet([partial(panel, position=i) for i in range(len(tables))], caption, size)


def name_axes(axes: Axes, group: Group, xlabel: str, ylabel: str, pad: float = 6) -> None:
    axes.set_title(plain(settings(group)), pad=pad)
    axes.set(xlabel=plain(xlabel), ylabel=plain(ylabel))
    handles, names = axes.get_legend_handles_labels()
    if by_name := dict(zip(names, handles, strict=True)):
        axes.legend(by_name.values(), by_name, loc="best")


def _jitter(clouds: list[Cloud]) -> float:
    """How far to move points sideways, if x is so rounded that they would hide each other."""
    x = np.concatenate([[], *(cloud.x for cloud in clouds)])
    distinct = np.unique(x)
    if not 1 < distinct.size < min(x.size / (10 * len(clouds) or 1), 120):
        return 0
    return min(0.35 * np.median(np.diff(distinct)), 0.012 * np.ptp(distinct))


def padded(values: np.ndarray, share: float) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    margin = share * (high - low) or max(0.05 * abs(high), 0.5)
    return low - margin, high + margin


def _y_limits(curves: np.ndarray, behind: list[Cloud], on_top: list[Cloud]) -> tuple[float, float]:
    """One wild value among the data must not flatten the chart, but a patient always shows."""
    shown = [curves, *(cloud.y for cloud in on_top)]
    if behind and (y := np.concatenate([cloud.y for cloud in behind])).size:
        low, high = padded(np.append(curves, np.quantile(y, [0.005, 0.995])), _REACH)
        shown.append(y[(y >= low) & (y <= high)])
    return padded(np.concatenate(shown), 0.03)


def _label_ends(axes: Axes, curves: Mapping[float, Curve]) -> None:
    """Name each curve in the right margin. Curves that end together share a label."""
    together: dict[float, list[float]] = {}
    for centile, curve in curves.items():
        if (drawn := curve.estimate[np.isfinite(curve.estimate)]).size:
            together.setdefault(drawn[-1], []).append(centile)
    low, high = axes.get_ylim()
    heights = spaced((np.array(list(together)) - low) / (high - low), _LABEL_GAP)
    for height, centiles in zip(heights, together.values(), strict=True):
        text = "\N{EN DASH}".join(dict.fromkeys(map(ordinal, (centiles[0], centiles[-1]))))
        look: Look = {"color": BLUE, "size": 8.5, "weight": "bold" if 50 in centiles else "normal"}
        axes.text(1.005, height, text, transform=axes.transAxes, va="center", **look)


def spaced(wanted: np.ndarray, gap: float) -> np.ndarray:
    """Increasing positions from 0 to 1, moved apart until they are `gap` from each other."""
    gap = min(gap, 1 / max(wanted.size, 1))
    steps = gap * np.arange(wanted.size)
    up, down = np.maximum.accumulate(wanted - steps), np.minimum.accumulate((wanted - steps)[::-1])
    return ((up + down[::-1]) / 2).clip(0, 1 - gap * (wanted.size - 1)) + steps

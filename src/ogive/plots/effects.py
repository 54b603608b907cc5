"""Each term's effect, for a model with too many covariates for one chart."""

from functools import partial
from itertools import cycle, islice

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ogive.drawing import BLUE, GREY, INK, PALETTE, Sheet, plain
from ogive.errors import ModelError
from ogive.model.posterior import Posterior
from ogive.plots.curves import curve_of
from ogive.plots.points import Look
from ogive.results.effects import term_effects
from ogive.wording import percentage, sentences, settings

_MOST_PANELS, _MOST_CURVES, _MOST_NAMED = 24, 12, 25


def effect_sheet(posterior: Posterior, prob: float) -> Sheet:
    links = {each.parameter: each.link for each in posterior.model.predictors}
    effects = term_effects(posterior, prob)
    if not effects:
        raise ModelError("The model has no covariates, so it has no effects to show.")
    panels = [
        partial(_effect, title=f"{name}: {label}", scale=_scale(name, links[name]), table=table)
        for name, label, table in effects[:_MOST_PANELS]
    ]
    caption = sentences(
        f"What each term adds to its parameter, with {percentage(prob)} credible intervals.",
        len(effects) > _MOST_PANELS and f"Only {_MOST_PANELS} of {len(effects)} terms are shown.",
    )
    return Sheet(panels, caption, (4.2, 3.1))


def _scale(parameter: str, link: str) -> str:
    return f"Effect on {parameter if link == 'identity' else f'{link}({parameter})'}"


def _effect(axes: Axes, title: str, scale: str, table: pl.DataFrame) -> None:
    covariates = list(table)[:-3]
    factors = [each.name for each in covariates if not each.dtype.is_numeric()]
    along = [each.name for each in covariates if each.dtype.is_numeric()]
    parts = table.partition_by(factors) if factors and along else [table]
    if not along:
        _levels(axes, table, factors, scale)
    elif len(along) == 1:
        _curves(axes, parts, along[0], factors, scale)
    elif len(along) == 2 and not factors:
        _surface(axes, table, *along, scale=scale)
    else:
        others = [*factors, *along[1:]]
        ends = [pl.col(name).is_in([table[name].min(), table[name].max()]) for name in along[1:]]
        _curves(axes, table.filter(*ends).partition_by(others), along[0], others, scale)
    axes.set_title(plain(title, 38), size=10)


def _name(part: pl.DataFrame, columns: list[str]) -> str:
    return plain(settings({name: part[name][0] for name in columns}), 36, lines=1)


def _curves(axes: Axes, parts: list[pl.DataFrame], x: str, by: list[str], scale: str) -> None:
    axes.axhline(0, color=GREY, linewidth=0.8)
    looks = ((colour, dash) for dash in cycle(("-", "--")) for colour in PALETTE)
    for part, (colour, dash) in islice(zip(parts, looks, strict=False), _MOST_CURVES):
        curve_of(part, x).draw(axes, 1.8, colour, linestyle=dash, label=_name(part, by))
    if by:
        cut = f"{_MOST_CURVES} of {len(parts)}" if len(parts) > _MOST_CURVES else None
        lines = axes.get_lines()[1:]
        axes.legend(lines, [str(line.get_label()) for line in lines], title=cut, fontsize=7.5)
    axes.set(xlabel=plain(x, 38), ylabel=scale)


def _surface(axes: Axes, table: pl.DataFrame, x: str, z: str, *, scale: str) -> None:
    across, up = table[x].unique().sort().to_numpy(), table[z].unique().sort().to_numpy()
    values = table.sort(z, x)["estimate"].to_numpy().reshape(up.size, across.size)
    reach = np.abs(values).max() or 1
    filled = axes.contourf(across, up, values, 12, cmap="RdBu_r", vmin=-reach, vmax=reach)
    axes.contour(filled, colors=INK, linewidths=0.3)
    axes.figure.colorbar(filled, ax=axes, label=f"{scale} (median)")
    axes.set(xlabel=plain(x, 30), ylabel=plain(z, 30))
    axes.grid(False)


def _levels(axes: Axes, table: pl.DataFrame, factors: list[str], scale: str) -> None:
    axes.axvline(0, color=GREY, linewidth=0.8)
    named = len(table) <= _MOST_NAMED
    table = table.reverse() if named else table.sort("estimate")
    place = np.arange(len(table))
    look: Look = {"color": BLUE, "rasterized": len(table) > 300}
    axes.hlines(place, table["lower"], table["upper"], linewidth=1.5, alpha=0.5, **look)
    axes.plot(table["estimate"], place, "o", markersize=4 if named else 1.5, **look)
    if named:
        names = [plain(", ".join(row), 22, lines=1) for row in table.select(factors).rows()]
        axes.set_yticks(place, names, size=9 if len(table) <= 12 else 6.5)
        axes.set_ylim(-0.6, len(table) - 0.4)
    else:
        axes.set(yticks=[], ylabel=f"{len(table):,} levels, in order")
    axes.locator_params("x", nbins=6)
    axes.set_xlabel(scale)

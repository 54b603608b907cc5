"""Plots of the draws themselves: traces, and each quantity's posterior."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ogive.drawing import BLUE, INK, PALETTE, RED, Destination, Figure, Sheet, plain
from ogive.errors import ModelError, listing
from ogive.maths.convergence import diagnose
from ogive.model.posterior import Posterior
from ogive.results.summary import main_names, summary
from ogive.wording import percentage, sentences, to_precision

type Names = str | Sequence[str] | None

_MOST_SHOWN, _MOST_CHOSEN = 12, 48


def plot_trace(posterior: Posterior, names: Names = None, path: Destination = None) -> Figure:
    """For each quantity, the density of each chain beside its draws in order."""
    chosen, caption = _choose(posterior, names)
    every, draws = posterior.quantities()
    panels = []
    for name in chosen:
        own = draws[..., every.index(name)]
        panels += [partial(_chain_densities, name=name, draws=own), partial(_trace, draws=own)]
    caption = sentences("One colour for each chain; they should be alike.", caption)
    return Sheet(panels, caption, (4.6, 1.8), columns=2).draw(path)


def plot_posterior(
    posterior: Posterior,
    names: Names = None,
    path: Destination = None,
    *,
    prob: float = 0.9,
    kind: str = "eti",
    reference: float | Mapping[str, float] | None = None,
) -> Figure:
    """Each quantity's density and interval, and its chance of lying on each side of a reference."""
    if names is None and isinstance(reference, Mapping):
        names = list(reference) or None
    chosen, caption = _choose(posterior, names)
    references = _references(reference, chosen)
    every, draws = posterior.quantities()
    described = summary(posterior, prob, kind)

    def panel(axes: Axes, name: str) -> None:
        row, own = described.row(every.index(name), named=True), draws[..., every.index(name)]
        exact = posterior.exact if name == "mu" else None
        x, density = _smoothed(own.ravel())
        density = density if exact is None else exact.pdf(x)
        top = density[np.isfinite(density)].max()
        axes.plot(x, density, color=BLUE, linewidth=2)
        inside = (x >= row["lower"]) & (x <= row["upper"])
        axes.fill_between(x, density, where=inside, color=BLUE, alpha=0.18, linewidth=0)
        axes.plot([row["lower"], row["upper"]], [0, 0], color=INK, linewidth=4, clip_on=False)
        mean, lower, upper = (to_precision(row[k], row["sd"]) for k in ("mean", "lower", "upper"))
        lines = [(f"mean {mean}, interval {lower} to {upper}", INK)]
        if (value := references.get(name)) is not None:
            below = np.mean(own < value) if exact is None else exact.prob_below(value)
            axes.vlines(value, 0, top, color=RED, linestyle="--")
            lines.append((f"{below:.1%} below {value:g}, {1 - below:.1%} above", RED))
        for height, (text, colour) in zip((0.98, 0.89), lines, strict=False):
            axes.text(0.02, height, text, transform=axes.transAxes, va="top", size=9, color=colour)
        _bare_density(axes, name)
        axes.set_ylim(0, 1.3 * top)

    interval = "highest-density" if kind.lower() == "hdi" else "equal-tailed"
    caption = sentences(f"Posteriors, with {percentage(prob)} {interval} intervals.", caption)
    return Sheet([partial(panel, name=name) for name in chosen], caption, (4.2, 2.7)).draw(path)


def _choose(posterior: Posterior, names: Names) -> tuple[list[str], str]:
    """The quantities named or matched by `*`, or else the first main ones; and a caption."""
    usual = main_names(posterior.model)
    if names is None:
        more = len(usual) - _MOST_SHOWN
        return usual[:_MOST_SHOWN], f"Name any of the other {more:,} to see it." * (more > 0)
    every, chosen = posterior.quantities()[0], list[str]()
    for name in names if isinstance(names, list | tuple) else [names]:
        pattern = str(name).replace("[", "[[]")
        if not (
            found := [name] if name in every else [n for n in every if fnmatchcase(n, pattern)]
        ):
            raise ModelError(
                f"The fit has no quantity {name!r}. Use names from summary(), such as "
                f"{listing(map(repr, usual), 12)}. To save the plot, give path=."
            )
        chosen += found
    if not 0 < len(chosen) <= _MOST_CHOSEN:
        raise ModelError(f"A plot shows 1 to {_MOST_CHOSEN} quantities, not {len(chosen):,}.")
    return list(dict.fromkeys(chosen)), ""


def _references(reference: Any, chosen: list[str]) -> dict[str, Any]:
    if reference is None:
        return {}
    values = dict(reference) if isinstance(reference, Mapping) else dict.fromkeys(chosen, reference)
    for name, value in values.items():
        if name not in chosen or not isinstance(value, Real) or not np.isfinite(float(value)):
            raise ModelError(
                f"reference= takes a number, or a dict of numbers for the quantities shown "
                f"({listing(map(repr, chosen))}), not {value!r} for {name!r}."
            )
    return values


def _smoothed(draws: np.ndarray, bins: int = 256) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian kernel density, reflected at the extreme draws so that it respects any bound."""
    low, first, third, high = np.quantile(draws, [0, 0.25, 0.75, 1])
    spread = third - first
    ends = max(low, first - 8 * spread), min(high, third + 8 * spread)
    counts, edges = np.histogram(draws, bins, ends)
    step = edges[1] - edges[0]
    width = max(0.8 * spread * draws.size**-0.2 / step, 0.5)
    kernel = np.exp(-0.5 * (np.arange(-bins, bins + 1) / width) ** 2)
    smooth = np.convolve(np.pad(counts, bins, mode="symmetric"), kernel / kernel.sum(), "valid")
    return edges[:-1] + step / 2, smooth / (draws.size * step)


def _bare_density(axes: Axes, name: str) -> None:
    axes.set_title(plain(name, 42), size=10)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.locator_params("x", nbins=5)
    axes.grid(False)


def _chain_densities(axes: Axes, name: str, draws: np.ndarray) -> None:
    axes.set_prop_cycle(color=PALETTE)
    for chain in draws:
        axes.plot(*_smoothed(chain), linewidth=1.2)
    _bare_density(axes, name)
    axes.set_ylim(bottom=0)


def _trace(axes: Axes, draws: np.ndarray) -> None:
    axes.set_prop_cycle(color=PALETTE)
    axes.plot(draws.T, linewidth=0.5, alpha=0.7)
    bulk, tail, r_hat = (each[0] for each in diagnose(draws[..., None]))
    text = f"R-hat {r_hat:.3f}, ESS {bulk:,.0f} (bulk), {tail:,.0f} (tail)"
    axes.set_title(text, size=9, weight="normal")
    axes.margins(x=0)

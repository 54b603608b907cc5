"""Figures in one style, apart from pyplot's global state, on which a user's text stays text."""

import io
import math
import os
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes

from ogive.errors import FileError, listing
from ogive.tables import write_atomically

type Destination = str | os.PathLike[str] | None
type Panel = Callable[[Axes], None]

# Okabe and Ito's colours, which stay distinct under every common kind of colour blindness.
BLUE, ORANGE, GREEN, RED, PINK, SKY = PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
)  # fmt: skip
INK, GREY = "#1F2933", "#7B8794"
FORMATS = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}  # undated, so repeatable

_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E9ECEF",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.fontsize": 8.5,
    "legend.edgecolor": "none",
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "ogive",
}
_WIDE_FONTS = {"Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_STYLE_LOCK = threading.RLock()  # Matplotlib's settings are global


@cache
def _fonts() -> list[str]:
    installed = _WIDE_FONTS.intersection(font_manager.get_font_names())
    return ["DejaVu Sans", *sorted(installed), "sans-serif"]


@contextmanager
def _styled() -> Iterator[None]:
    with _STYLE_LOCK, style.context(["default", _STYLE | {"font.family": _fonts()}]):
        yield


class Figure(matplotlib.figure.Figure):
    """A Matplotlib figure that shows in a notebook although pyplot does not know it."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=110)


def plain(text: object, width: int = 44, lines: int = 2) -> str:
    """A user's text as a label: printable, wrapped, and cut short if it would crowd the plot."""
    return textwrap.fill(_UNPRINTABLE.sub(" ", str(text)), width, max_lines=lines, placeholder="…")


@dataclass(frozen=True)
class Sheet:
    """Panels that belong together, not yet laid out: a page arranges them to suit its width."""

    panels: Sequence[Panel]
    caption: str = ""
    size: tuple[float, float] = (5.2, 4.2)  # of one panel, in inches
    columns: int = 3  # at most
    margins: Mapping[str, float] | None = None  # if known; measuring the labels doubles the time

    def draw(self, path: Destination = None, title: str | None = None) -> Figure:
        """The panels as one figure, saved if there is a path."""
        rows = math.ceil(len(self.panels) / self.columns)
        columns = math.ceil(len(self.panels) / rows)
        width = self.size[0] * columns
        with _styled():
            size = width, self.size[1] * rows + 0.3
            figure = Figure(size, layout=None if self.margins else "constrained")
            grid = figure.add_gridspec(rows, columns, **self.margins or {})
            for position, panel in enumerate(self.panels):
                panel(figure.add_subplot(grid[position]))
            if title:
                heading = plain(title, int(8 * width))
                figure.suptitle(heading, x=0.01, ha="left", size=13, weight="bold")
            if self.caption:
                note = plain(self.caption, int(15 * width), lines=8)
                figure.supxlabel(note, x=0.01, ha="left", size=8.5, color="#52606D")
        if path is not None:
            write_atomically(path, figure_bytes(figure, Path(path).suffix))
        return figure


def figure_bytes(figure: matplotlib.figure.Figure, format: str, dpi: int = 200) -> bytes:
    """The figure as a PNG, SVG or PDF file."""
    kind = format.removeprefix(".").lower()
    if kind not in FORMATS:
        raise FileError(
            f"Cannot draw a plot as {format!r}. End the file's name with one of "
            f"{listing(f'.{each}' for each in FORMATS)}."
        )
    buffer = io.BytesIO()
    with _styled(), warnings.catch_warnings():
        if kind == "svg":  # its text is drawn by the viewer, with the viewer's fonts
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=FORMATS[kind])
    return buffer.getvalue()


def draw_densities(
    x: np.ndarray, densities: Mapping[str, np.ndarray], label: str, path: Destination = None
) -> Figure:
    """Named curves over x. The last is the subject, and the others are its context."""

    def panel(axes: Axes) -> None:
        *context, (name, density) = densities.items()
        for (other, values), colour, dash in zip(
            context, (GREY, ORANGE), ("--", "-."), strict=False
        ):
            axes.plot(x, values, dash, color=colour, label=plain(other))
        axes.plot(x, density, color=BLUE, linewidth=2, label=plain(name))
        axes.fill_between(x, density, color=BLUE, alpha=0.15, linewidth=0)
        # A density with a pole at one end would otherwise flatten all the others.
        inner = np.abs(x - (x[0] + x[-1]) / 2) < 0.499 * (x[-1] - x[0])
        top = max(values[inner].max() for values in densities.values())
        axes.set(xlabel=plain(label), ylabel="Density", ylim=(0, 1.08 * top))
        axes.legend()

    return Sheet([panel], size=(6.4, 3.8)).draw(path)

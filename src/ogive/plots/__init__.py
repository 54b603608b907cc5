"""Plots of a fit, its draws, its checks and a published reference."""

from ogive.plots.chains import plot_posterior, plot_trace
from ogive.plots.checks import plot_check
from ogive.plots.fitted import plot_fit
from ogive.plots.reference import plot_reference

__all__ = ["plot_check", "plot_fit", "plot_posterior", "plot_reference", "plot_trace"]

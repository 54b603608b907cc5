"""A fit as one self-contained HTML page."""

from ogive.report.page import render_report

__all__ = ["render_report"]

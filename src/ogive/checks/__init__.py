"""Does a model fit its data, and which of several models predicts best?"""

from ogive.checks.outcome import Check
from ogive.checks.running import check

__all__ = ["Check", "check"]

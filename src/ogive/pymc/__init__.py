"""Every family as a PyMC distribution, as in `from ogive.pymc import BCPE`."""

from typing import Any

from ogive.families import FAMILIES

__all__ = sorted(FAMILIES)


def __getattr__(name: str) -> Any:
    if name not in FAMILIES:
        raise AttributeError(f"module 'ogive.pymc' has no attribute {name!r}")
    from ogive.pymc.extra import require

    require("pymc")
    from ogive.pymc import distributions

    return getattr(distributions, name)


def __dir__() -> list[str]:
    return __all__

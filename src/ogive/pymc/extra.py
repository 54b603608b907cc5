"""The optional packages that this one builds on."""

from importlib.util import find_spec

from ogive.errors import OgiveError


class MissingExtraError(OgiveError, ImportError):
    """An optional package is not installed."""


def require(package: str) -> None:
    if find_spec(package) is None:
        raise MissingExtraError(
            f"This needs {package}, which is not installed. Install Ogive's pymc extra: "
            "pip install 'ogive[pymc]'."
        )

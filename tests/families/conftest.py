import json
from pathlib import Path

import polars as pl
import pytest

from ogive.families import FAMILIES

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=sorted(FAMILIES))
def family(request):
    return FAMILIES[request.param]


@pytest.fixture(scope="session")
def reference_rows():
    """logpdf, logcdf and logsf from mpmath at 100 digits."""
    return pl.read_csv(FIXTURES / "distributions.csv", infer_schema_length=None)


@pytest.fixture(scope="session")
def reference_fits():
    return json.loads((FIXTURES / "fits.json").read_text())
